"""The editor, driven by the commands that its page sends."""

import contextlib
import json
import random

import pytest

from jupyter_agent import ConfigError, Workflow
from jupyter_agent._cards.views.editor_view import show_editor
from jupyter_agent._cards.widget.static import asset
from jupyter_agent._workflows.editor.editor import Editor
from tests.cards.fakes import Frontend
from tests.workflows.helpers import echo, flow_of, node

CHAIN = """\
nodes:
- {id: a, agent: echo, input: {colour: "#fff", big: 12345678901234567890, code: "007"}}
- {id: b, agent: echo, input: {x: "{{a.output.colour}}"}}
- {id: c, agent: echo, idempotent: true}
"""


def load(path):
    return Workflow.load(path, agents={"echo": echo})


def needs(flow):
    return {step.id: list(step.needs) for step in flow._flow.graph.steps}


def editor_of(flow):
    flow._editor = flow._editor or Editor(flow._latest)
    flow._editor.open()
    return flow._editor


class Page(Frontend):
    def __init__(self, flow):
        super().__init__()
        self.flow, self.editor = flow, editor_of(flow)
        show_editor(self.editor, self, interactive=True)

    def edit(self, action, node="", other="", text=""):
        command = {"type": "edit", "action": action, "node": node, "other": other, "text": text}
        assert self.request(command) == ""
        return self.page.text


@pytest.fixture
def path(tmp_path):
    (tmp_path / "chain.yaml").write_text(CHAIN)
    return tmp_path / "chain.yaml"


def test_a_key_is_not_shown_and_is_never_saved_as_its_mark(path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "w4x9-k2m7-q5z1-r8v3")
    path.write_text(CHAIN.replace('"007"', key))
    page = Page(load(path))
    assert "code: <hidden>" in page.edit("select", "0") and key not in page.page.text
    assert "left as it was" in page.edit("set", "0", "input", "other: <hidden>")
    assert "Not saved" in page.edit("save")
    page.edit("set", "0", "input", "code: <hidden>\ncolour: red")
    assert "Saved" in page.edit("save") and key not in page.page.text
    assert load(path).run().output["a"] == {"code": key, "colour": "red"}


def test_edits_are_saved_and_the_workflow_runs_as_edited(path):
    page = Page(load(path))
    page.click("Add echo")
    page.edit("set", "3", "input", 'got: "{{b.output.x}}"')
    page.edit("delete", "2")
    assert "not saved" in page.page.text
    assert "c" in needs(page.flow)
    assert "Saved chain.yaml" in page.edit("save")
    assert "not saved" not in page.page.text
    for flow in (page.flow, load(path)):
        assert needs(flow) == {"a": [], "b": ["a"], "echo": ["b"]}
        output = flow.run().output
        assert output["echo"] == {"got": "#fff"}
        assert output["a"] == {"colour": "#fff", "big": 12345678901234567890, "code": "007"}
    assert "needs" not in path.read_text()
    page.wait_for(lambda: "echo: echo (after b)" in page.bundles[-1]["text/plain"])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("disconnect", "0", "1"), "b does not wait for a"),
        (("set", "1", "input", "x: {{a.output}}"), "in quotes"),
        (("set", "1", "input", "x: no"), "An unquoted no"),
        (("set", "1", "input", "[1]"), "name: value"),
        (("set", "1", "id", "a"), "a is taken"),
        (("set", "1", "id", "<b>"), "An id takes"),
        (("set", "1", "timeout", "soon"), "is not valid"),
        (("set", "1", "more", "idempotnt: true"), "Did you mean idempotent"),
        (("set", "1", "more", "needs: []"), "its own place"),
        (("set", "1", "onError", "compensate"), "There is no node"),
        (("set", "", "more", "quota: {usd: -1}"), "quota.usd"),
    ],
)
def test_a_problem_shows_at_once_blocks_saving_and_can_be_undone(path, edit, message):
    editor = editor_of(load(path))
    getattr(editor, edit[0])(*edit[1:])
    (fault,) = editor.look().faults
    assert message in fault.message.replace("`", "")
    if edit[0] == "set" and edit[2] != "onError":
        (field,) = (each for each in editor.fields(edit[1]) if each.problem)
        assert field.key == edit[2]
        assert field.text.replace("\n", "").replace(" ", "") in edit[3].replace(" ", "").replace(
            "{usd:-1}", "usd:-1"
        )
    with pytest.raises(ConfigError, match="would not load"):
        editor.save("", keep=False)
    assert path.read_text() == CHAIN
    editor.undo()
    assert editor.look().is_saved
    editor.redo()
    assert editor.look().faults == (fault,)


def test_a_cycle_is_refused_and_a_problem_marks_its_node(path):
    page = Page(load(path))
    assert "That would be a cycle: c waits for a" in page.edit("connect", "2", "0")
    assert "no longer there" in page.edit("delete", "99")
    page.edit("set", "2", "if", "<img src=x>")
    assert [each.strong.text for each in page.page.select("[aria-invalid]")] == ["c"]
    page.edit("select", "2")
    assert page.page.select_one("[aria-label='Only if']")["value"] == "<img src=x>"
    assert not page.page.select("img")


def test_what_names_a_node_follows_its_new_id():
    untouched = {"literal": "{{'{{'}}a.output}}", "longer": "{{aa.output}}", "word": "a.output"}
    flow = flow_of(
        node("aa", "echo"),
        node("a", "echo", onError={"compensate": "u"}),
        node("u", "echo"),
        node(
            "b",
            "echo",
            needs=["a"],
            input={"deep": ["{{ a.output }} {{a.error}}"], **untouched},
            if_="a.error == null and 'a.output' != {{a.output}}",
            onError={"fallback": "{{a.output}}"},
        ),
    )
    editor = editor_of(flow)
    editor.set("1", "id", "new-a")
    editor.set("2", "id", "undo")
    sketch = editor.look()
    assert not sketch.faults
    assert sketch.graph.steps[1].compensate == "undo"
    assert sketch.graph.steps[3].source == node(
        "b",
        "echo",
        needs=["new-a"],
        input={"deep": ["{{ new-a.output }} {{new-a.error}}"], **untouched},
        if_="{{new-a.error}} == null and 'a.output' != {{new-a.output}}",
        onError={"fallback": "{{new-a.output}}"},
    )


@pytest.mark.parametrize("suffix", ["yaml", "json"])
@pytest.mark.parametrize("seed", range(6))
def test_any_edits_save_a_file_that_loads_to_what_was_shown(path, seed, suffix):
    chance, flow = random.Random(seed), load(path)
    editor = editor_of(flow)
    editor.name_file(f"other.{suffix}")
    for _ in range(40):
        before = editor.look()
        one, other = chance.choices(before.keys, k=2)
        other_id = before.graph.steps[before.keys.index(other)].id
        edits = [
            [("add", "echo", chance.choice(["", one]))],
            [("add", "echo", one)],
            [("delete", one)],
            [("connect", one, other)],
            [("disconnect", one, other)],
            [("set", one, "id", f"名-{chance.randrange(99)}")],
            [("set", one, "when", chance.choice(["in its turn", "last, whatever happens"]))],
            [("set", one, "onError", "compensate"), ("set", one, "compensate", other_id)],
            [("set", one, "description", chance.choice(["no", "1e3", "a: b # c", " x\n"]))],
        ]
        with contextlib.suppress(ConfigError):
            for name, *arguments in chance.choice(edits):
                getattr(editor, name)(*arguments)
        while editor.look().faults:
            editor.undo()
    shown = editor.look().graph
    assert editor.save("", keep=False).startswith(f"Saved `other.{suffix}`. Load that file")
    loaded = load(path.with_name(f"other.{suffix}"))
    assert loaded._flow.graph == shown
    assert loaded._flow.definition.document == flow._flow.definition.document
    assert editor.look().is_saved


@pytest.mark.parametrize(
    ("first", "then", "why"),
    [
        (CHAIN.replace("- {id: c", "# Ask first\n- {id: c"), None, "1 comment on what you removed"),
        (CHAIN + "? finally\n: []\n? name\n: x\n", None, "which the editor cannot follow"),
        (CHAIN, CHAIN + "description: Theirs\n", "has changed on disk"),
        (CHAIN, "nodes: [", "has changed on disk"),
    ],
)
def test_saving_loses_nothing_unasked(path, first, then, why):
    path.write_bytes(first if isinstance(first, bytes) else first.encode())
    path.with_suffix(".yaml.bak").write_text("An older copy")
    page = Page(load(path))
    page.edit("delete", "2")
    if then:
        path.write_text(then)
    before = path.read_bytes()
    assert why in page.edit("save")
    assert path.read_bytes() == before
    page.click("Save and keep a copy")
    assert path.with_suffix(".yaml.2.bak").read_bytes() == before
    assert path.with_suffix(".yaml.bak").read_text() == "An older copy"
    assert list(needs(load(path))) == ["a", "b"]


def test_agreeing_covers_only_the_content_that_was_asked_about(path):
    page = Page(load(path))
    path.write_text("one")
    page.edit("save")
    path.write_text("two")
    page.click("Overwrite")
    assert path.read_text() == "two"
    page.click("Overwrite")
    assert list(needs(load(path))) == ["a", "b", "c"]
    assert [each.name for each in path.parent.iterdir()] == ["chain.yaml"]


def test_a_workflow_from_a_dict_is_saved_by_name_in_its_folder_only(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "test.yaml").write_text("Something else")
    page = Page(flow_of(node("echo")))
    assert "test.yaml already exists" in page.edit("save")
    for name in ("../up.yaml", "notes.txt", ""):
        page.edit("name_file", text=name)
        assert "Not saved" in page.edit("save")
    page.edit("name_file", text="mine.json")
    page.edit("save")
    assert json.loads((tmp_path / "mine.json").read_text())["nodes"] == [node("echo")]
    assert (tmp_path / "test.yaml").read_text() == "Something else"


def test_it_says_where_and_how_much_it_cannot_edit():
    with pytest.raises(ConfigError, match="needs a notebook"):
        flow_of(node("echo")).edit()
    with pytest.raises(ConfigError, match="up to 500 nodes"):
        flow_of(*(node(f"n{number}", "echo") for number in range(501)), name="long").edit()


def test_its_code_is_not_in_the_bundle_of_runs():
    for mark, own, shared in [
        ("pointermove", "editor.js", "widget.js"),
        ("ja-bin", "editor.css", "live.css"),
    ]:
        assert mark in asset(own)
        assert mark not in asset(shared)
