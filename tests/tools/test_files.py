import asyncio
import contextlib
import os
import re
import stat

import pytest

from jupyter_agent._cards.html.diffs import draw_diff
from jupyter_agent._core.errors import ConfigError
from jupyter_agent._core.tool import RESULT_CHARACTERS, ToolError
from jupyter_agent.tools import files
from jupyter_agent.tools._files import reading, walk, writing
from tests.cards.fakes import parsed


class Tools:
    """One run's tools, called as the runtime calls them."""

    def __init__(self, root, **options):
        self.all = {tool.name: tool for tool in asyncio.run(files(root, **options).list_tools())}

    def __getattr__(self, name):
        tool = self.all[name]
        return lambda **arguments: tool.function(**tool.validate(arguments))

    def diff(self, **arguments):
        (diff,) = self.all["write_file"].preview(arguments).parts
        return parsed(draw_diff(diff)).pre.text

    def pages(self, name, **arguments):
        pages = [getattr(self, name)(**arguments)]
        while more := re.search(r"cursor=(\d+)", pages[-1]):
            pages.append(getattr(self, name)(**arguments, cursor=int(more[1])))
        return pages


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "shared"
    for name, text in {
        "a.txt": "alpha\nthe Needle is here\n",
        "B.MD": "beta",
        "sub/c.txt": "needle\n",
        "sub/deep/d.txt": "needle too deep",
        ".env": "needle hidden",
        ".git/config": "needle hidden",
        "~$lock.docx": "needle hidden",
        "../shared-not/private.txt": "needle outside",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "out.txt").symlink_to(tmp_path / "shared-not/private.txt")
    (root / "outdir").symlink_to(tmp_path / "shared-not")
    (root / "env.txt").symlink_to(root / ".env")
    (root / "deep.txt").symlink_to(root / "sub/deep/d.txt")
    (root / "dangling.txt").symlink_to(tmp_path / "new.txt")
    (root / "loop.txt").symlink_to(root / "loop.txt")
    os.mkfifo(root / "pipe.txt")
    return root


def names(listing):
    return [line.split(" (")[0] for line in listing.splitlines() if not line.startswith("[")]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["a.txt", "B.MD", "sub/", "sub/c.txt"]),
        ({"depth": 1}, ["a.txt", "B.MD"]),
        ({"patterns": "*.md"}, ["B.MD", "sub/"]),
        (
            {"patterns": ["sub/*"], "depth": None},
            ["sub/", "sub/c.txt", "sub/deep/", "sub/deep/d.txt"],
        ),
        ({"patterns": ["**/*.txt"]}, ["a.txt", "sub/", "sub/c.txt"]),
    ],
)
def test_the_listing_holds_what_is_shared_and_nothing_else(root, options, expected):
    assert names(Tools(root, **options).list_files()) == expected


def test_the_model_can_narrow_a_listing_but_not_widen_it(root):
    tools = Tools(root, patterns="*.txt")
    assert tools.list_files(folder="sub") == "sub/c.txt (7 B)"
    assert tools.list_files(pattern="*.md") == "No files found."
    with pytest.raises(ToolError, match=r"only \*.txt"):
        tools.read_file(path="B.MD")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../shared-not/private.txt", "'..'"),
        ("sub/../a.txt", "'..'"),
        ("{root}-not/private.txt", "outside"),
        ("out.txt", "outside"),
        ("dangling.txt", "outside"),
        ("outdir/private.txt", "outside"),
        (".env", "hidden"),
        (".git/config", "hidden"),
        ("env.txt", "hidden"),
        ("sub/deep/d.txt", "depth=2"),
        ("deep.txt", "depth=2"),
        ("a\0.txt", "not a valid path"),
        ("pipe.txt", "not a regular file"),
        ("loop.txt", "symbolic links"),
        ("a.txt/b", "Not a directory"),
        ("n" * 300, "too long"),
        ("sub", "folder|not a regular file"),
    ],
)
def test_a_path_out_of_bounds_is_refused_with_its_cause(root, path, cause):
    tools, path = Tools(root, write=True), path.format(root=root)
    with pytest.raises(ToolError, match=cause):
        tools.read_file(path=path)
    with pytest.raises(ToolError, match=cause):
        tools.write_file(path=path, content="x")


@pytest.mark.parametrize("folder", ["..", "outdir", ".git", "sub/deep", "a.txt", "nowhere"])
def test_a_folder_out_of_bounds_is_refused(root, folder):
    with pytest.raises(ToolError, match=re.escape(folder)):
        Tools(root).search_files(text="needle", folder=folder)


def test_links_and_absolute_paths_that_stay_inside_work(root, tmp_path):
    (root / "alias.txt").symlink_to("B.MD")
    (tmp_path / "shortcut").symlink_to(root)
    tools = Tools(tmp_path / "shortcut")
    for path in ("alias.txt", "./B.MD", str(root / "B.MD"), str(tmp_path / "shortcut/B.MD")):
        assert tools.read_file(path=path) == "beta"
    assert "alias.txt (4 B)" in tools.list_files()


@pytest.mark.parametrize(
    "options",
    [
        {"depth": 0},
        {"patterns": []},
        {"patterns": ".pdf"},
        {"patterns": 3},
        {"write": "no"},
        {"name": "my notes"},
    ],
)
def test_a_wrong_option_is_named(root, options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        files(root, **options)


def test_the_root_must_be_a_folder(root):
    with pytest.raises(ConfigError, match=r"a\.txt is not a folder"):
        files(root / "a.txt")


def test_pages_of_a_large_folder_are_complete_and_read_little_of_it(tmp_path, monkeypatch):
    expected = [f"{n:04}.txt" for n in range(2500)]
    for name in expected:
        (tmp_path / name).touch()
    seen, scandir = [], os.scandir

    @contextlib.contextmanager
    def counting(path):
        with scandir(path) as entries:
            yield (seen.append(entry) or entry for entry in entries)

    tools = Tools(tmp_path)
    assert sorted(names("\n".join(tools.pages("list_files")))) == expected
    monkeypatch.setattr(os, "scandir", counting)
    monkeypatch.setattr(walk, "MAX_ENTRIES_PER_PAGE", 900)
    for call in (
        tools.list_files,
        lambda: tools.list_files(pattern="*.none"),
        lambda: tools.search_files(text="absent"),
    ):
        seen.clear()
        assert "cursor=" in call()
        assert len(seen) <= 1000


@pytest.mark.parametrize("text", ["a line of text\n" * 2000, "x" * 20_000], ids=["lines", "one"])
def test_the_parts_of_a_long_file_add_up_to_it(tmp_path, text):
    (tmp_path / "long.txt").write_text(text)
    tools = Tools(tmp_path)
    count = int(re.search(r"Part 1 of (\d+)", tools.read_file(path="long.txt"))[1])
    parts = [tools.read_file(path="long.txt", part=n + 1) for n in range(count)]
    assert max(map(len, parts)) <= RESULT_CHARACTERS
    assert "".join(part.rpartition("\n[Part")[0] for part in parts) == text
    with pytest.raises(ToolError, match=f"from 1 to {count}"):
        tools.read_file(path="long.txt", part=count + 1)


def test_search_finds_only_what_is_shared_and_says_what_it_skipped(root):
    (root / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n needle")
    first, second, skipped = Tools(root).search_files(text="NEEDLE").splitlines()
    assert (first, second) == ("a.txt (line 2): the Needle is here", "sub/c.txt (line 1): needle")
    assert "Skipped 1" in skipped and "photo.png" in skipped


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("net\n  profit", "net profit"),
        ("pro\ufb01t", "profit"),
        ("cafe\u0301", "Café"),
        ("Ana\u2019s\u00a0plan", "ana's plan"),
        ("cost (a+b)*", "(a+b)*"),
    ],
)
def test_search_finds_a_phrase_however_it_was_typeset_and_names_its_part(tmp_path, written, query):
    (tmp_path / "a.txt").write_text("\ufb03 filler\n" * 3000 + written, encoding="utf-8")
    tools = Tools(tmp_path)
    part = re.match(r"a.txt \(part (\d+), line 3001\)", tools.search_files(text=query))[1]
    assert written in tools.read_file(path="a.txt", part=int(part))


def test_search_pages_are_bounded_and_miss_no_file(tmp_path):
    for n in range(25):
        (tmp_path / f"{n:02}.txt").write_text(("y" * 300 + " needle ") * 20)
    pages = Tools(tmp_path).pages("search_files", text="needle")
    assert max(map(len, pages)) <= RESULT_CHARACTERS
    found = names("\n".join(pages))
    assert found == [f"{n:02}.txt" for n in range(25) for _ in range(reading.MAX_MATCHES_PER_FILE)]
    assert "00.txt has more matches" in pages[0]


def test_a_name_that_is_not_unicode_does_not_spoil_the_listing(tmp_path):
    try:
        (tmp_path / os.fsdecode(b"caf\xe9.txt")).touch()
    except OSError:
        pytest.skip("this file system takes only Unicode names")
    assert Tools(tmp_path).list_files().encode() == b"caf?.txt (0 B)"


def test_writing_is_off_unless_asked_for(root):
    assert list(Tools(root).all) == ["list_files", "search_files", "read_file"]


def test_a_write_shows_its_diff_and_is_read_back(root):
    tools = Tools(root, write=True)
    assert tools.read_file(path="sub/c.txt") == "needle\n"
    assert tools.diff(path="sub/c.txt", content="needle\nthread") == (
        " needle\n+thread\n+\\ No newline at end of file\n"
    )
    assert (root / "sub/c.txt").read_text() == "needle\n"
    tools.write_file(path="sub/c.txt", content="needle\nthread")
    assert tools.read_file(path="sub/c.txt") == "needle\nthread"
    assert tools.write_file(path="new/é.md", content="é").model == "Created new/é.md (2 B)."


def test_the_diff_of_a_long_file_holds_only_the_change(tmp_path):
    lines = [f"{n % 200}\n" for n in range(50_000)]
    (tmp_path / "a.txt").write_text("".join(lines))
    lines[30_000] = "changed\n"
    diff = Tools(tmp_path, write=True).diff(path="a.txt", content="".join(lines))
    assert diff.splitlines() == [
        *("… 29,997 unchanged lines", " 197", " 198", " 199", "-0", "+changed"),
        *(" 1", " 2", " 3", "… 19,996 unchanged lines"),
    ]


def test_a_replaced_file_keeps_its_line_ends_mark_and_mode(root):
    path = root / "table.csv"
    path.write_bytes(b"\xef\xbb\xbfa\r\nb\r\n")
    path.chmod(0o600)
    tools = Tools(root, write=True)
    content = tools.read_file(path="table.csv") + "c\n"
    assert tools.diff(path="table.csv", content=content) == " a\n b\n+c\n"
    tools.write_file(path="table.csv", content=content)
    assert path.read_bytes() == b"\xef\xbb\xbfa\r\nb\r\nc\r\n"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["a.txt", "new.txt"])
def test_an_edit_made_after_the_diff_is_not_overwritten(root, name):
    tools = Tools(root, write=True)
    tools.diff(path=name, content="the model's")
    (root / name).write_text("mine")
    with pytest.raises(ToolError, match="changed while"):
        tools.write_file(path=name, content="the model's, as the person amended it")
    assert (root / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left"), ToolError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_write_that_breaks_off_leaves_nothing_behind(root, monkeypatch, failure, raised):
    def fail(descriptor):
        raise failure

    before = set(root.iterdir())
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        Tools(root, write=True).write_file(path="B.MD", content="new")
    assert (root / "B.MD").read_text() == "beta" and set(root.iterdir()) == before


@pytest.mark.parametrize(
    ("name", "content", "mode", "cause"),
    [
        ("x.png", b"\x89PNG\r\n\x1a\n", 0o644, "not text"),
        ("x.pdf", b"%PDF", 0o644, "Only text"),
        ("x.txt", b"keep", 0o444, "read-only"),
        ("x.txt", b"x" * (writing.MAX_FILE_BYTES + 1), 0o644, "limit"),
    ],
    ids=["binary", "pdf", "read-only", "large"],
)
def test_some_files_are_never_replaced(tmp_path, name, content, mode, cause):
    (tmp_path / name).write_bytes(content)
    (tmp_path / name).chmod(mode)
    with pytest.raises(ToolError, match=cause):
        Tools(tmp_path, write=True).write_file(path=name, content="new")
    assert (tmp_path / name).read_bytes() == content


def test_writes_count_in_bytes_against_the_file_s_limit_and_the_run_s(tmp_path):
    tools, full = Tools(tmp_path, write=True), "é" * (writing.MAX_FILE_BYTES // 2)
    with pytest.raises(ToolError, match="limit for one file"):
        tools.write_file(path="a.txt", content=full + "x")
    for _ in range(writing.MAX_RUN_BYTES // writing.MAX_FILE_BYTES):
        tools.write_file(path="a.txt", content=full)
    with pytest.raises(ToolError, match="limit of 10,000,000"):
        tools.write_file(path="b.txt", content="x")
    assert not (tmp_path / "b.txt").exists()


def test_a_name_from_a_mac_is_found_as_it_is_typed(tmp_path):
    (tmp_path / "cafe\u0301.txt").write_text("old")
    tools = Tools(tmp_path, patterns="caf\xe9*", write=True)
    assert tools.read_file(path="caf\xe9.txt") == "old"
    tools.write_file(path="caf\xe9.txt", content="new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["new"]


def test_files_that_are_not_text_count_toward_a_search_s_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_SEARCHED_BYTES", 200)
    for number in range(5):
        (tmp_path / f"{number}.png").write_bytes(b"\xff" * 100)
    assert "cursor=2" in Tools(tmp_path).search_files(text="absent")


def test_a_cursor_past_the_end_gives_an_empty_page(root):
    assert Tools(root).list_files(cursor=10**30) == "No files found."


def test_a_folder_s_name_is_not_written_as_a_file(tmp_path):
    with pytest.raises(ToolError, match="names a folder"):
        Tools(tmp_path, write=True).write_file(path="reports/", content="")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs root")
def test_a_replaced_file_keeps_its_owner_and_group(root):
    os.chown(root / "a.txt", 1234, 1235)
    Tools(root, write=True).write_file(path="a.txt", content="new")
    status = (root / "a.txt").stat()
    assert (status.st_uid, status.st_gid) == (1234, 1235)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_windows_file_is_searched_and_edited_in_its_own_encoding(root, encoding):
    path, tools = root / "sales.csv", Tools(root, write=True)
    path.write_bytes("Café;£5\r\n1½ m²;10\r\n".encode(encoding))
    assert "(line 2): 1½ m²;10" in tools.search_files(text="m²")
    content = tools.read_file(path="sales.csv").replace("£5", "€6")
    assert "Café;€6" in tools.diff(path="sales.csv", content=content)
    tools.write_file(path="sales.csv", content=content)
    assert path.read_bytes() == "Café;€6\r\n1½ m²;10\r\n".encode(encoding)


def test_what_a_files_encoding_lacks_is_not_written(root):
    (root / "a.txt").write_bytes(b"Caf\xe9")
    with pytest.raises(ToolError, match="saved as cp1252, which has no '→'"):
        Tools(root, write=True).write_file(path="a.txt", content="Café → 5")
    assert (root / "a.txt").read_bytes() == b"Caf\xe9"


def test_a_listing_says_that_workbooks_are_read(root):
    assert "Workbooks" not in Tools(root).list_files()
    (root / "a.XLSX").touch()
    assert "Workbooks can be read" in Tools(root).list_files()
