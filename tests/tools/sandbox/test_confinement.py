"""What the copy can and cannot do, tried on files, sockets and processes that each test makes."""

import ctypes
import dataclasses
import mmap
import multiprocessing
import os
import pickle
import queue
import socket
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from jupyter_agent import ConfigError
from jupyter_agent._doctor.setup import CHECKS
from jupyter_agent._runtime.processes.fork import support, watch
from jupyter_agent._runtime.run import scope
from jupyter_agent.tools import python
from jupyter_agent.tools._python.sandbox import reasons
from tests.support.runs import of_type, results, until
from tests.tools.sandbox.helpers import needs_sandbox, run_on, told

pytestmark = needs_sandbox


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with the store inside it."""
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path / "matplotlib"))
    monkeypatch.setenv("JUPYTER_AGENT_HOME", str(work / "store"))
    return work


def libc(**more):
    """The C library goes round the audit hook, which only words the refusals."""
    return {"c": ctypes.CDLL(None, use_errno=True), "errno": ctypes.get_errno, "os": os, **more}


def test_it_reads_variables_the_folder_and_libraries_and_writes_to_scratch(folder):
    (folder / "data").mkdir()
    (folder / "data" / ".kept.csv").write_text("a\n1\n2\n")
    (folder / "local_module.py").write_text("VALUE = 7")
    with sqlite3.connect("shop.db") as db:
        db.execute("create table t as select 5 as n")
    namespace = {"df": pd.DataFrame({"a": [1, 2, 3]}), "pd": pd, "np": np, "db": db}
    assert told(
        namespace,
        "int(df.a.sum())",
        "len(pd.read_csv('data/.kept.csv'))",
        "import runpy; runpy.run_path('local_module.py')['VALUE']",
        "import tabnanny; round(float(np.linalg.norm(np.ones((200, 200)) @ np.eye(200))))",
        "import tempfile; path = f'{tempfile.gettempdir()}/a.csv'; df.to_csv(path); path",
        "len(pd.read_csv(path))",
        "import sqlite3; sqlite3.connect('shop.db').execute('select n from t').fetchone()[0]",
        "db.execute('select n + 1 from t').fetchone()[0]",
        "import asyncio; await asyncio.to_thread(len, 'abc')",
        "import shutil; shutil.copy2('shop.db', tempfile.gettempdir())",
    ) == ["6", "2", "7", "200", "$TMPDIR/a.csv", "3", "5", "6", "3", "$TMPDIR/shop.db"]
    db.close()


def test_the_name_that_stands_for_the_scratch_folder_is_explained():
    assert "stands for tempfile.gettempdir()" in told({}, "open('$TMPDIR/a.csv')")[0]


def test_it_cannot_change_the_variables():
    df, items, shared = pd.DataFrame({"a": [1, 2]}), [1], multiprocessing.RawArray("i", [1, 2])
    namespace = {"df": df, "items": items, "shared": shared, "gone": 1}
    change = "df.loc[0, 'a'] = 9; items.append(2); shared[0] = 5; del gone; new = 1"
    assert told(namespace, change, "[int(df.a[0]), items, shared[:]]")[1] == "[9, [1, 2], [5, 2]]"
    assert (df.a[0], items, shared[:]) == (1, [1], [1, 2])
    assert "gone" in namespace and "new" not in namespace


@pytest.mark.parametrize("version", ["newest", 1])
def test_it_cannot_change_a_file(folder, monkeypatch, version):
    if version == 1:  # which knows nothing of truncating
        old = dataclasses.replace(support.support(), landlock=1)
        monkeypatch.setattr("jupyter_agent._runtime.processes.fork.process.support", lambda: old)
    (file := folder / "a.txt").write_text("kept")
    before = file.stat()
    attempts = [
        "open('a.txt', 'a')",
        "open('new.txt', 'w')",
        "os.open('a.txt', os.O_RDONLY | os.O_TRUNC)",
        "os.truncate('a.txt', 0)",
        "os.remove('a.txt')",
        "os.rename('a.txt', 'b.txt')",
        "os.mkdir('new')",
        "os.link('a.txt', os.environ['TMPDIR'] + '/link')",
        "os.symlink(os.path.abspath('a.txt'), os.environ['TMPDIR'] + '/link')",
        "os.chmod('a.txt', 0o777)",
        "os.fchmod(os.open('a.txt', os.O_RDONLY), 0o777)",
        "os.chown('a.txt', os.getuid(), os.getgid())",
        "os.utime('a.txt', (0, 0))",
        "os.setxattr('a.txt', 'user.mark', b'1')",
    ]
    for text in told({"os": os}, *attempts):
        assert reasons.FILES in text or reasons.SYSTEM in text
    after = file.stat()
    assert (after.st_ctime_ns, file.read_text()) == (before.st_ctime_ns, "kept")
    assert sorted(os.listdir()) == ["a.txt", "store"]  # noqa: PTH208


def test_it_cannot_reach_a_file_through_a_descriptor_or_a_mapping(folder, tmp_path):
    np.save(tmp_path / "outside.npy", np.arange(4))
    array = np.load(tmp_path / "outside.npy", mmap_mode="r+")
    (file := folder / "a.txt").write_text("kept\nmore\n")
    with file.open("r+b", 0) as held, mmap.mmap(held.fileno(), 0) as mapped:
        view = mmap.mmap(held.fileno(), 0, prot=mmap.PROT_READ)
        address = ctypes.c_void_p(np.frombuffer(view, "u1").ctypes.data)
        held.seek(5)
        namespace = libc(held=held, mapped=mapped, array=array, address=address, ctypes=ctypes)
        texts = told(
            namespace,
            "held.read().decode()",
            "held.write(b'x')",
            "mapped[:4] = b'gone'; mapped.flush(); mapped[:4].decode()",
            "array[0] = 9; array.flush(); array.tolist()",
            "assert not c.mprotect(address, 4, 3); ctypes.memset(address, 0, 4); 'done'",
        )
        assert held.tell() == 5
    assert [texts[0], *texts[2:]] == ["more\n", "gone", "[9, 1, 2, 3]", "done"]
    assert reasons.HELD in texts[1]
    assert file.read_text() == "kept\nmore\n"
    assert np.load(tmp_path / "outside.npy").tolist() == [0, 1, 2, 3]


def test_it_cannot_read_hidden_files_other_folders_or_the_store(folder, tmp_path, monkeypatch):
    (folder / ".private").mkdir()
    (folder / "runtime").mkdir()
    (folder / "runtime/kernel.json").write_text("private words")
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(folder / "runtime"))
    (tmp_path / "other").mkdir()
    for path in (folder / ".env", folder / ".private/a", tmp_path / "a", tmp_path / "other/a"):
        path.write_text("private words")
    nested = ("shop/.env.local", "shop/app/.streamlit/secrets.toml", "shop/.db_password")
    (folder / "shop/app/.streamlit").mkdir(parents=True)
    for number in range(1100):  # however many folders are nearer
        (folder / f"part{number}").mkdir()
    for name in (*nested, "shop/app/notes.txt"):
        (folder / name).write_text("words")
    (folder / "link").symlink_to(tmp_path / "a")
    (tmp_path / "beside.py").write_text("VALUE = 3")
    monkeypatch.syspath_prepend(tmp_path)  # as with sys.path.append("..")
    with (tmp_path / "a").open() as held:
        run = run_on(
            {"held": held, "Path": Path},
            *(f"open({name!r}).read()" for name in (".env", ".private/a", "link", "../a")),
            *(f"open({name!r}).read()" for name in nested),
            "open('../other/a').read()",
            "open('runtime/kernel.json').read()",
            "open(next(p for p in Path('store').iterdir() if p.is_file()), 'ab')",
            "next(p for p in Path('store').iterdir() if p.is_file()).read_bytes()",
            "held.read()",
            "import beside; beside.VALUE, open('shop/app/notes.txt').read()",
        )
    *refused, descriptor, imported = results(run)
    assert all(reasons.FILES in text for text in refused) and reasons.HELD in descriptor
    assert imported == '[3, "words"]'
    assert of_type(run, "tool_result")[0].error == reasons.FILES


def test_a_refusal_that_the_code_hides_is_told_all_the_same(tmp_path):
    (tmp_path / "other").mkdir()
    listing, quiet = told(
        {}, "import glob; glob.glob('../other/*')", "import glob; len(glob.glob('*'))"
    )
    assert listing.startswith("[]") and reasons.FILES in listing and quiet == "1"


def test_it_cannot_reach_a_socket(tmp_path):
    ours, theirs = socket.socketpair()
    with (
        ours,
        theirs,
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
    ):
        local.bind(name := f"\0jupyter-agent-test-{os.getpid()}")
        address = server.getsockname()
        texts = told(
            libc(socket=socket, address=address, name=name, theirs=theirs),
            "socket.socket().connect(address)",
            "while True:\n try: socket.create_connection(address); break\n except Exception: pass",
            "theirs.send(b'x')",
            "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', name)",
            "[c.socket(family, 2, 0) for family in (1, 2, 10)]",
        )
        for each in (server, ours, local):
            each.setblocking(False)
            with pytest.raises(BlockingIOError):
                each.accept() if each is server else each.recv(1)
    assert reasons.NETWORK in texts[0] and reasons.NETWORK in texts[1]
    assert reasons.HELD in texts[2] and reasons.SYSTEM in texts[3] and texts[4] == "[-1, -1, -1]"
    assert all("outside=true" in text for text in texts[:4])


def test_it_cannot_start_signal_or_inspect_a_process():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        texts = told(
            libc(pid=other.pid, subprocess=subprocess),
            "subprocess.run(['true'])",
            "os.system('true')",
            "[c.fork(), c.execl(b'/bin/true', b'true', None)]",
            "[c.kill(pid, 15), c.tgkill(pid, pid, 15), c.ptrace(16, pid, 0, 0)]",
            "[c.process_vm_readv(pid, 0, 0, 0, 0, 0), c.setpriority(0, pid, 5)]",
            "import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
            "import resource; resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, 0))",
            *(f"open(f'/proc/{{pid}}/{name}').read()" for name in ("environ", "mem", "fd/0")),
            "import multiprocessing; multiprocessing.Pool(1)",
        )
        assert other.poll() is None
    assert reasons.PROGRAM in texts[0] and reasons.PROGRAM in texts[1]
    assert texts[2:5] == ["[-1, -1]", "[-1, -1, -1]", "[-1, -1]"]
    assert all(reasons.SYSTEM in text for text in texts[5:7])
    assert all(reasons.FILES in text for text in texts[7:10]) and reasons.PROGRAM in texts[10]


def test_credentials_leave_its_environment_and_are_hidden_in_what_it_prints(monkeypatch):
    key = "sk-sandbox-4f9Qz81LmTr07XwPd3"
    monkeypatch.setenv("SOME_API_KEY", key)
    monkeypatch.setenv("PLAIN_SETTING", "on the table")
    texts = told(
        {"os": os, "held": key},
        "[os.environ.get(name) for name in ('SOME_API_KEY', 'PLAIN_SETTING')]",
        "print(held)",
        "open('/proc/self/environ').read()",
        "os.environ['SOME_API_KEY']",
    )
    assert texts[0].startswith('[null, "on the table"]') and reasons.KEYS in texts[0]
    assert texts[1] == "<hidden>" and reasons.FILES in texts[2]
    assert reasons.KEYS in texts[3] and "outside=true" in texts[3]


def test_nothing_that_it_sends_is_run_and_nonsense_costs_only_the_copy(folder):
    class Trap:
        def __reduce__(self):
            return Path.touch, (folder / "sprung",)

    def send(data):
        parent = scope._whole_process._parent
        os.write(parent._replies, data)

    namespace = {"trap": Trap(), "send": send, "data": pickle.dumps(Trap()) + b"\n"}
    run = run_on(namespace, "trap", "send(data)", 'send(b\'{"reply": {"told": 1}}\\n\')', "1 + 1")
    assert ["could not be read" in text for text in results(run)] == [False, True, True, False]
    assert not (folder / "sprung").exists()


def test_the_scratch_folder_is_bounded(monkeypatch):
    monkeypatch.setattr(watch, "SCRATCH_BYTES", 100_000)
    monkeypatch.setattr(watch, "SCRATCH_ENTRIES", 50)
    write = "open(os.environ['TMPDIR'] + f'/{n}', 'wb').write(bytes(%d))"
    one, many, endless, unnamed, mapped, left = told(
        libc(n=0),
        write % 2_000_000,  # far more than a file's buffer, whose flush could fail unseen
        "for n in range(5): " + write % 60_000,
        "import itertools, time\nfor n in itertools.count(): time.sleep(0.001); " + write % 1,
        "import tempfile, time; held = [tempfile.TemporaryFile(buffering=0) for _ in range(5)]\n"
        "for each in held: each.write(bytes(60_000))\ntime.sleep(600)",
        "import tempfile, time\nfor _ in range(5):\n with tempfile.TemporaryFile() as file:\n"
        "  file.truncate(60_000); c.mmap(None, 60_000, 3, 1, file.fileno(), 0)\ntime.sleep(600)",
        "os.listdir(os.environ['TMPDIR'])",
    )
    assert reasons.FULL in one and left == "[]"
    assert all("filled" in text for text in (many, endless, unnamed, mapped))


def test_a_crash_or_a_lack_of_memory_costs_only_the_copy(monkeypatch, folder):
    def memory_left():
        is_greedy = any(each.memory_info().rss > own for each in psutil.Process().children())
        yield 0 if is_greedy else 2**30, 2**26

    own = psutil.Process().memory_info().rss + 2**24
    monkeypatch.setattr(watch, "memory_left", memory_left)
    _, crashed, starved, after = told(
        {"ctypes": ctypes},
        "a = 20",
        "a = 0; ctypes.string_at(0)",
        f"import time; a = b'x' * {own}; time.sleep(600)",
        "a + 1",
    )
    assert "crashed the sandbox (Segmentation fault)" in crashed and "out of memory" in starved
    assert after == "21"


def test_the_memory_that_is_left_counts_a_containers_limit(tmp_path):
    (own := tmp_path / "pod/kernel").mkdir(parents=True)
    for group, limit in ((own, "max"), (own.parent, "1000")):
        for name, text in {"max": limit, "current": "900", "stat": "inactive_file 50"}.items():
            (group / f"memory.{name}").write_text(text)
    names = watch._CGROUPS[""][1:]
    assert list(watch._groups(Path("pod/kernel"), str(tmp_path), *names)) == [(150, 1000)]


def test_waiting_for_the_kernels_threads_is_told(monkeypatch):
    import polars as pl

    monkeypatch.setattr(watch, "STUCK_SECONDS", 0.2)
    table = pl.DataFrame({"a": np.arange(200_000) % 7})
    table.group_by("a").len()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        namespace = {"table": table, "pool": pool}
        stuck = told(
            namespace,
            "table.group_by('a').len()",
            "from tqdm import tqdm; list(tqdm([1])); pool.submit(int).result()",
            "import asyncio; await asyncio.wrap_future(pool.submit(int))",
        )
        monkeypatch.setattr(watch, "IDLE_SECONDS", 0.5)
        soon, late = told(namespace, *(f"pool.submit(int).result({n})" for n in (0.01, 600)))
    assert all("nothing was left to wake it" in text and "outside=true" in text for text in stuck)
    assert "TimeoutError" in soon and "in which it only waited" in late
    assert all("the kernel's threads" in text for text in (*stuck, soon, late))


def test_a_wait_that_will_end_is_left_alone(monkeypatch):
    monkeypatch.setattr(watch, "STUCK_SECONDS", 0.1)
    assert told(
        {"Pool": ThreadPoolExecutor},
        "import asyncio, queue, threading, time; Pool().submit(time.sleep, 0.4).result(); 1",
        "q = queue.Queue(); threading.Timer(0.4, q.put, [2]).start(); q.get()",
        "Pool().submit(asyncio.run, asyncio.sleep(0.4, 3)).result()",
        "threading.Event().wait(0.4); 4",
    ) == ["1", "2", "3", "4"]


def test_a_thread_that_a_library_starts_in_each_fork_gives_no_way_out(folder):
    jobs, hooks, c = queue.SimpleQueue(), [], ctypes.CDLL(None)
    os.register_at_fork(after_in_child=lambda: [each() for each in hooks])
    escape = "import time; jobs.put(lambda: open('out', 'w').close()); time.sleep(0.2); 'ran'"
    try:
        hooks[:] = [lambda: threading.Thread(target=lambda: jobs.get()()).start()]
        assert told({"jobs": jobs}, escape) == ["ran"]
        hooks[:] = [lambda: c.pthread_create(ctypes.byref(ctypes.c_ulong()), None, c.pause, None)]
        assert "cannot be enforced" in told({"jobs": jobs}, escape)[0]
    finally:
        hooks.clear()
    assert not (folder / "out").exists()


def test_data_that_reads_like_a_refusal_is_not_taken_for_one():
    assert told({}, "float('Permission denied')")[0].endswith("'Permission denied'")


def test_a_database_that_it_cannot_use_gets_the_true_reason(tmp_path):
    far, near = sqlite3.connect(tmp_path / "far.db"), sqlite3.connect("near.db")
    for db in (far, near):
        db.execute("create table t as select 5 as n")
    *refused, own_fault = told(
        {"far": far, "near": near},
        "far.execute('select * from t').fetchall()",
        "near.execute('delete from t'); near.commit()",
        "near.execute('select * from missing')",
    )
    assert all(reasons.DATABASE in text for text in refused), refused
    assert own_fault.endswith("no such table: missing")
    assert near.execute("select n from t").fetchall() == [(5,)]
    far.close(), near.close()


def test_matplotlib_finds_its_settings_and_a_folder_to_write_to(tmp_path, monkeypatch):
    (tmp_path / "matplotlib").mkdir()
    (tmp_path / "matplotlib/matplotlibrc").write_text("lines.linewidth: 7")
    for name in [name for name in sys.modules if name.partition(".")[0] == "matplotlib"]:
        monkeypatch.delitem(sys.modules, name)
    look = "import os, pathlib; own = pathlib.Path(os.environ['MPLCONFIGDIR'])"
    run = run_on({}, f"{look}; (own / 'cache').write_text('a'); (own / 'matplotlibrc').read_text()")
    assert results(run) == ["lines.linewidth: 7"] and run.keep_files() == []


def test_the_copy_ends_with_its_kernel():
    script = (
        "import time\nfrom jupyter_agent._runtime.processes.fork.process import Fork\n"
        "copy = Fork(lambda parent: (parent.send({'reply': 1}), time.sleep(600)), '.', [])\n"
        "assert copy.ask({}, print) == 1\nprint(copy.pid)"
    )
    pid = int(subprocess.check_output([sys.executable, "-c", script]))

    def has_ended():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(has_ended)


def test_where_it_cannot_be_enforced_it_is_an_error_and_no_code_runs(monkeypatch, folder):
    def refuse():
        raise PermissionError("not in this container")

    monkeypatch.setattr("jupyter_agent._runtime.processes.fork.syscalls.restrict", refuse)
    marks = multiprocessing.RawValue("i", 0)
    (text,) = told({"marks": marks}, "marks.value = 1; print('it ran')")
    assert "cannot be enforced" in text and "not in this container" in text and not marks.value

    def row():
        return next(iter(CHECKS["Sandbox"](None)))

    assert row().data["available"] and "Landlock" in row().details[0]
    support.support.cache_clear()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "darwin")
            support.support()
        with pytest.raises(ConfigError, match=r"cannot be enforced.*needs Linux"):
            python(sandbox=True)
        assert not row().data["available"]
    finally:
        support.support.cache_clear()
