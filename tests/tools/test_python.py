import asyncio
import base64
import builtins
import contextvars
import logging
import subprocess
import sys
import threading
import tracemalloc

import matplotlib
import numpy as np
import pandas as pd
import pytest

from jupyter_agent._core.errors import ConfigError
from jupyter_agent._core.tool import RESULT_CHARACTERS, Displayed, InvalidArguments, Printed
from jupyter_agent.tools import python
from jupyter_agent.tools._python.execute import NO_OUTPUT


def run(code, namespace=None):
    return python(namespace={} if namespace is None else namespace).function(code=code)


@pytest.fixture
def plt():
    matplotlib.use("agg")
    import matplotlib.pyplot as plt

    yield plt
    plt.close("all")


def test_the_tool_asks_first_and_takes_only_code():
    tool = python(timeout=5)
    assert (tool.name, tool.needs_approval, tool.ordered, tool.timeout) == ("python", True, True, 5)
    assert not tool.clarify
    assert list(tool.spec.parameters["properties"]) == ["code"]
    with pytest.raises(InvalidArguments):
        tool.validate({"source": "1"})


@pytest.mark.parametrize(
    "options",
    [{"variables": "df"}, {"variables": [1]}, {"variables": 3}, {"namespace": []}, {"timeout": -1}],
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        python(**options)


def test_code_reads_and_changes_the_namespace():
    namespace = {"x": 20}
    result = run("y = x + 1\n[y * 2 for _ in range(1)][0]", namespace)
    assert (result.output, result.model, result.error, namespace["y"]) == (42, "42", None, 21)


def test_prints_keep_their_order_and_stream(capsys):
    result = run("import sys\nprint('a')\nprint('b')\nprint('c', file=sys.stderr)\n7")
    assert result.display.parts == (Printed("stdout", "a\nb\n"), Printed("stderr", "c\n"), 7)
    assert result.model == "a\nb\nc\n7"
    assert capsys.readouterr() == ("", "")


def test_a_logging_handler_made_earlier_is_captured():
    logger = logging.Logger("own")
    logger.addHandler(logging.StreamHandler(sys.stderr))
    assert run("logger.warning('careful')", {"logger": logger}).model == "careful"


def test_the_model_sees_a_progress_bar_once_and_no_colour():
    assert run(r"print('1%\r50%\r\x1b[32m100%\x1b[0m')").model == "100%"


def test_overlapping_calls_and_other_threads_keep_their_own_output(capsys):
    before = (sys.stdin, sys.stdout, sys.stderr, builtins.input, dict(vars(sys.stdout)))
    meet = threading.Barrier(3, timeout=30)
    results = {}

    def call(name):
        code = "meet.wait()\nprint(name)\nmeet.wait()"
        results[name] = run(code + "\nNone", {"meet": meet, "name": name}).model

    threads = [threading.Thread(target=call, args=[name]) for name in "ab"]
    for thread in threads:
        thread.start()
    meet.wait()
    print("mine")
    meet.wait()
    for thread in threads:
        thread.join()
    assert results == {"a": "a", "b": "b"}
    assert capsys.readouterr().out == "mine\n"
    assert (sys.stdin, sys.stdout, sys.stderr, builtins.input, vars(sys.stdout)) == before


def test_work_that_outlives_the_call_prints_to_the_real_stream(capsys):
    namespace = {"contextvars": contextvars}
    run("import sys\nout = sys.stdout\ncontext = contextvars.copy_context()", namespace)
    namespace["context"].run(namespace["out"].write, "late")
    assert capsys.readouterr().out == "late"


def test_endless_printing_takes_bounded_memory_and_counts_what_was_cut():
    run("1")
    tracemalloc.start()
    result = run("print('first')\nfor i in range(500): print('x' * 9999)\nprint('last')")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
    assert len(result.model) <= RESULT_CHARACTERS
    for text in (result.model, "".join(part.text for part in result.display.parts)):
        head, rest = text.split("\n[… ")
        count, tail = rest.split(" characters cut …]\n")
        assert head.startswith("first") and tail.rstrip().endswith("last")
        assert len(head) + int(count.replace(",", "")) + len(tail.rstrip()) == 5_000_010


def test_an_error_follows_what_was_printed_and_shows_the_code_s_own_lines():
    code = "def f():\n    return df['b']\nprint('x' * 20000)\nf()"
    result = run(code, {"df": pd.DataFrame({"a": [1]})})
    assert result.error == "KeyError: 'b'"
    assert "return df['b']" in result.details
    assert "pandas" not in result.details and "execute.py" not in result.details
    assert result.model.startswith("xxx") and result.model.endswith(result.details)
    assert len(result.model) <= RESULT_CHARACTERS


@pytest.mark.parametrize("last", ["1 +", "return 1", "(yield)", "'\0'"])
def test_code_with_a_syntax_error_does_not_start(last):
    namespace = {}
    result = run(f"x = 1\n{last}", namespace)
    assert result.error.startswith("SyntaxError")
    assert ".py" not in result.details and "Traceback" not in result.details
    assert "x" not in namespace


@pytest.mark.parametrize(
    "code", ["input('?')", "import getpass; getpass.getpass()", "import sys; sys.stdin.read()"]
)
def test_input_fails_at_once(code):
    assert "Ask the user" in run(code).error


def test_exit_ends_only_the_code_and_leaves_stdin_open():
    script = (
        "from jupyter_agent.tools import python\n"
        "run, kept = python().function, 'kept'\n"
        "first = run(code='print(kept); exit(); print(2)')\n"
        "print(first.model, first.error, run(code='quit(3)').error, input())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input="typed", capture_output=True, text=True
    )
    assert done.stdout == "kept None SystemExit: 3 typed\n"


def test_an_interrupt_passes_and_everything_is_put_back(plt):
    before = (sys.stdout, plt.show)
    namespace = {"plt": plt}
    with pytest.raises(KeyboardInterrupt):
        run("figure = plt.figure()\nraise KeyboardInterrupt", namespace)
    assert (sys.stdout, plt.show) == before
    assert plt.get_fignums() == []


def test_await_works_in_statements_and_in_the_last_expression():
    code = "x = await asyncio.sleep(0, 20)\nprint(x)\nawait asyncio.sleep(0, x + 1)"
    assert run(code, {"asyncio": asyncio}).model == "20\n21"


def test_a_later_edit_does_not_change_what_is_shown():
    namespace = {"df": pd.DataFrame({"a": [1, 2]}), "d": {"k": [1]}, "array": np.array([1, 2])}
    table, mapping, array = (run(name, namespace) for name in ("df", "d", "array"))
    run("df.loc[0, 'a'] = 9; d['k'].append(9); array[0] = 9", namespace)
    assert table.output is namespace["df"]
    assert table.display.parts[0]["a"].tolist() == [1, 2]
    assert mapping.display.parts == ({"k": [1]},)
    assert array.display.parts == (Displayed({"text/plain": "[1, 2]"}),)


def test_a_large_table_is_shown_without_a_copy():
    namespace = {"df": pd.DataFrame({"a": np.arange(3_000_000)})}
    run("df", namespace)
    tracemalloc.start()
    (shown,) = run("df", namespace).display.parts
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "2999999" in shown.data["text/html"]
    assert peak < 2_000_000


@pytest.mark.parametrize(
    "code",
    [
        "plt.plot([1, 2])",
        "plt.plot([1, 2]); plt.show()",
        "plt.plot([1, 2]); plt.title('t')",
        "plt.bar([1], [2])",
        "plt.hist([1, 2])",
        "fig, ax = plt.subplots(); fig",
        "fig, ax = plt.subplots(layout='constrained'); ax.plot([1]); plt.show(); fig",
        "pd.Series([1, 2]).plot()",
        "pd.DataFrame({'a': [1], 'b': [2]}).hist()",
        "import matplotlib; matplotlib.use('svg'); plt.plot([1]); plt.show(); plt.close('all')",
    ],
)
def test_a_plot_is_captured_once_and_the_user_s_figure_is_left_alone(plt, code):
    mine, axes = plt.subplots()
    result = run(code, {"plt": plt, "pd": pd})
    (image,) = result.images
    assert base64.b64decode(image.data).startswith(b"\x89PNG")
    assert [part.data["image/png"] for part in result.display.parts] == [image.data]
    assert plt.get_fignums() == [mine.number] and plt.gcf() is mine
    assert not axes.has_data() and matplotlib.get_backend() == "agg"


@pytest.mark.parametrize("code", ["axes.plot([1, 2])", "plt.sca(axes); plt.plot([1, 2]); None"])
def test_a_figure_that_the_code_names_is_shown_and_stays_open(plt, code):
    mine, axes = plt.subplots()
    assert len(run(code, {"plt": plt, "axes": axes}).images) == 1
    assert plt.get_fignums() == [mine.number] and axes.has_data()


def test_a_figure_that_cannot_be_drawn_is_an_error(plt):
    assert run(r"plt.title(r'$\nope$')", {"plt": plt}).error.startswith("ValueError")


def test_a_kept_result_never_takes_a_name_in_use():
    namespace = {"sql_query_result": "mine"}
    keep = python(namespace=namespace).keep
    names = [keep("sql-query", 1), keep("sql-query", 2), keep("3", 3)]
    assert names == ["sql_query_result_2", "sql_query_result_3", "tool_result"]
    assert list(namespace.values()) == ["mine", 1, 2, 3]


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("total = 1 + 2", "total = 3"),
        ("means = pd.Series({'a': 1.5})", "means =\na    1.5"),
        ("print('shown')\ntotal = 3", "shown"),
        ("password = 'hunter2'", NO_OUTPUT),
        ("url = 'ftp://a:hunter2@b.example'", "url = 'ftp://a:<hidden>@b.example'"),
        ("words = pd.Series(['hunter2'])", NO_OUTPUT),
        ("many = pd.Series(range(100))", NO_OUTPUT),
    ],
)
def test_a_small_result_that_was_only_assigned_is_shown(code, told):
    assert run(code, {"pd": pd}).model == told


@pytest.mark.parametrize("options", [{"values": False}, {"variables": ["df"]}])
def test_a_narrowed_tool_shows_only_what_the_code_asks_for(options):
    assert python(namespace={}, **options).function(code="total = 3").model == NO_OUTPUT


def test_a_long_value_leaves_room_for_what_was_printed_and_is_cut_once():
    told = run("print('total: 42'); 'x' * 100_000").model
    assert told.startswith("total: 42\nxxx") and len(told) <= RESULT_CHARACTERS
    assert told.count("cut") == 1 and f"{100_000 - told.count('x'):,} characters cut" in told


def test_a_result_beside_a_plot_reaches_the_model(plt):
    result = run("figure, axes = plt.subplots()\n41.5, axes", {"plt": plt})
    assert "41.5" in result.model and len(result.images) == 1


def test_an_image_that_a_provider_would_refuse_is_only_shown():
    png = b"\x89PNG\r\n\x1a\n" + bytes(4_000_000)
    result = run("png", {"png": png})
    assert result.images == () and "image/png" in result.display.parts[0].data


def test_a_value_whose_class_has_no_module_is_no_error(plt):
    assert run("class A: __module__ = None\na = A()").error is None
    assert run("class A: __module__ = None\nA()").error is None
