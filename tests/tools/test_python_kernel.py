"""The tool under a real agent, in real kernels."""

from pathlib import Path

import pytest

from tests.support.kernel import running_kernel
from tests.support.runs import until

SETUP = """
import asyncio, sys, threading
from jupyter_agent import Agent, runs
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python

def _agent(*codes, **options):
    model = ScriptedModel([*(call("python", code=code) for code in codes), "done"])
    return Agent(model, tools=[python(**options)], approve="auto")

def _results(run):
    return [item for item in run.items if item.type == "tool_result"]
"""
VERBS = ["{}.run('go')", "await {}.arun('go')", "{}.start('go'); _run.wait()"]


@pytest.fixture(autouse=True)
def set_up(kernel):
    kernel.run(SETUP)


def cell(*codes, verb=VERBS[0], options=""):
    return "_run = " + verb.format(f"_agent(*{codes!r}, {options})")


def told(kernel):
    return kernel.value("[result.text for result in _results(_run)]")


@pytest.mark.parametrize("verb", VERBS)
def test_async_code_works_and_queued_cells_still_run_in_order(kernel, verb):
    kernel.run("order = []")
    codes = [
        "await asyncio.sleep(0.1)\nprint('awaited')\norder.append('await')",
        "order.append(asyncio.run(asyncio.sleep(0.1, 'run')))",
        "await asyncio.sleep(0)\norder.append(asyncio.run(asyncio.sleep(0, 'both')))",
    ]
    cells = [kernel.start(cell(*codes, verb=verb))]
    cells += [kernel.start(f"order.append({n})") for n in range(2)]
    assert [kernel.finish(each).status for each in cells] == ["ok"] * 3, cells[0].error
    assert told(kernel)[0] == "awaited"
    assert kernel.value("order") == ["await", "run", "both", 0, 1]


@pytest.mark.parametrize("verb", VERBS[:2])
def test_asyncio_run_works_in_a_sync_tool_and_its_large_result_gets_a_name(kernel, verb):
    kernel.run(
        "order = []; globals().pop('fetch_result', None)\n"
        "def fetch(): return asyncio.run(asyncio.sleep(0.05, list(range(9000))))\n"
        "_script = [call('fetch'), call('python', code='order.append(len(fetch_result))'), 'done']"
    )
    agent = "Agent(ScriptedModel(_script), tools=[fetch, python()], approve='auto')"
    cells = [kernel.start(f"_run = {verb.format(agent)}"), kernel.start("order.append(0)")]
    assert [kernel.finish(each).status for each in cells] == ["ok"] * 2
    assert "`fetch_result`" in told(kernel)[0] and kernel.value("order") == [9000, 0]


@pytest.mark.parametrize("verb", VERBS[:2])
def test_await_reaches_what_an_earlier_cell_started(kernel, verb):
    kernel.run("go = asyncio.Event(); task = asyncio.ensure_future(go.wait())")
    kernel.run(cell("go.set()\nprint(await task)", verb=verb))
    assert told(kernel) == ["True"]


def test_a_kernels_first_await_may_come_under_arun_on_a_busy_loop(tmp_path):
    with running_kernel(cwd=tmp_path) as kernel:
        kernel.run(SETUP)
        kernel.run(
            "async def spin():\n"
            "    while 'done' not in globals(): await asyncio.sleep(0)\n"
            "tasks = [asyncio.ensure_future(spin()) for _ in range(5)]"
        )
        kernel.run(cell("done = 1\nawait asyncio.gather(*tasks)\nprint('ok')", verb=VERBS[1]))
        assert told(kernel) == ["ok"]


@pytest.mark.parametrize("verb", VERBS)
def test_exit_and_input_do_not_reach_the_kernel(kernel, verb):
    codes = ["exit()\nprint('after')", "await asyncio.sleep(0)\nsys.exit(2)", "input('?')"]
    ran = kernel.run(cell(*codes, verb=verb))
    assert not ran.reply["payload"]
    errors = kernel.value("[str(result.error).split(':')[0] for result in _results(_run)]")
    assert errors == ["None", "SystemExit", "EOFError"]
    assert "after" not in told(kernel)[0]


def test_displays_and_magics_go_to_the_result_and_not_under_the_cell(kernel):
    code = (
        "from IPython.display import Markdown, clear_output\n"
        "print('wiped'); clear_output()\n"
        "handle = display(Markdown('old'), display_id=True)\n"
        "handle.update(Markdown('**new**'))\n"
        "!echo from the shell"
    )
    ran = kernel.run(cell(code))
    assert told(kernel) == ["**new**\nfrom the shell"]
    assert ran.printed == "" and not ran.of_type("clear_output")
    assert not any("text/markdown" in bundle for bundle in ran.bundles)


def test_displays_are_bounded(kernel):
    kernel.run(cell("for n in range(60): display(n)"))
    assert "49\n[… 10 displays cut" in told(kernel)[0]


def test_a_rich_value_is_shown_as_it_was(kernel):
    kernel.run("class Page:\n    text = 'old'\n    def _repr_html_(self): return self.text")
    kernel.run(cell("page = Page()\npage", "page.text = 'new'"))
    assert kernel.value("_results(_run)[0].display.parts[0].data['text/html']") == "old"


def test_a_plot_goes_to_the_result_and_the_user_s_own_still_shows(kernel):
    plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"
    first = kernel.run(cell(plot))
    assert kernel.value("len(_results(_run)[0].attachments)") == 1
    second = kernel.run("plt.bar([1], [2])\n" + cell(plot))
    assert kernel.value("len(_results(_run)[0].attachments)") == 1
    counts = [sum("image/png" in bundle for bundle in each.bundles) for each in (first, second)]
    assert counts == [0, 1]

    kernel.run(cell("plt.plot([1]); display(plt.gcf()); plt.gca()"))
    assert kernel.value("len(_results(_run)[0].attachments)") == 1
    kernel.run("def draw(): return plt.subplots(figsize=(1, 1))[0]")
    ran = kernel.run("Agent(ScriptedModel([call('draw'), 'done']), tools=[draw]).run('go');")
    assert not any("image/png" in bundle for bundle in ran.bundles)


def test_background_code_and_later_cells_keep_their_own_output(kernel):
    kernel.run("began, go = threading.Event(), threading.Event()")
    code = "print('one'); began.set(); go.wait(60); print('two'); display('three'); input()"
    kernel.run(f"_run = _agent({code!r}).start('go'); began.wait(60)")
    between = kernel.run("print('mine'); display('shown'); __import__('os').system('echo its')")
    last = kernel.run("go.set(); _run.wait(); print('still mine')")
    # The kernel passes a child's output on in its own time, and not at all under pytest.
    printed = [each.printed.replace("its\n", "") for each in (between, last)]
    assert printed == ["mine\n", "still mine\n"]
    assert {"text/plain": "'shown'"} in between.bundles
    (text,) = told(kernel)
    assert text.startswith("one\ntwo\n'three'\n") and "EOFError" in text
    assert kernel.value("type(sys.stdout).__name__") == "OutStream"


@pytest.mark.parametrize("verb", VERBS[:2])
@pytest.mark.parametrize("wait", ["while True: pass", "await asyncio.sleep(600)"])
def test_a_timeout_stops_the_code_and_the_kernel_goes_on(kernel, wait, verb):
    kernel.run(cell(wait, "print('next')", verb=verb, options="timeout=0.5"))
    assert kernel.value("[result.error is None for result in _results(_run)]") == [False, True]
    assert kernel.run("print('mine')").printed == "mine\n"


def test_the_model_is_told_of_the_user_s_variables_and_not_ipython_s(kernel):
    kernel.run("answer = 42; helper = _agent(); helper.run('go')")
    prompt = kernel.value("helper.model.requests[0].messages[0].text")
    assert "answer: int = 42" in prompt
    for name in ("In:", "Out:", "exit:", "get_ipython", "helper", "ScriptedModel"):
        assert name not in prompt


@pytest.mark.parametrize("verb", VERBS[:2])
def test_an_interrupted_call_is_undone(kernel, verb):
    kernel.run("items = []")
    code = "items.append(1); made = 1\nbegan.touch()\nwhile True: pass"
    began = Path(kernel.value("__import__('os').getcwd()")) / f"began{len(verb)}"
    kernel.run(f"from pathlib import Path; began = Path({str(began)!r})")
    running = kernel.start(cell(code, verb=verb))
    until(began.exists)
    kernel.interrupt()
    assert kernel.finish(running).status == "error"
    assert kernel.value("runs()[-1].undo().restored") == ("items", "made")
    assert kernel.value("items, 'made' in globals()") == ([], False)


def test_magics_and_plots_are_undone_and_exported(kernel):
    kernel.run("import matplotlib.pyplot as plt; items = []")
    codes = ["%time items.append(1)", "lines = !echo hi", "fig, ax = plt.subplots(); ax.plot([1])"]
    kernel.run(cell(*codes, "ax.set_title('t'); fig") + "; _code = _run.code")
    assert kernel.value("repr(_run.undo()).splitlines()") == [
        "Restored `ax`, `fig`, `items`, `lines`.",
        "The run used `echo`. Any changes made that way were not undone.",
    ]
    kernel.run(kernel.value("_code"))
    assert kernel.value("items, list(lines), ax.get_title()") == ([1], ["hi"], "t")
