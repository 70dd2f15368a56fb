"""Renderers in Python and in JavaScript, and the ones that come with the package."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, calls_with, expect_state, feed, live

pytestmark = pytest.mark.xdist_group("browser")

FITS = """() => {
    const plot = document.querySelector('.ja-bundle .main-svg');
    return Math.abs(plot.clientWidth - plot.closest('.ja-bundle').clientWidth) < 10;
}"""
GIVE = "scripted(call('give', name='it'), 'There.').run('go');"


def test_the_examples_draw_their_cards(notebook):
    card = notebook.run(
        "scripted([call('weather', city='Oslo'), call('calculator', a=6, operation='*', b=7)],"
        " 'There.', tools=[example('weather'), example('calculator')]).run('go');"
    )
    expect(card.locator(".ja-html")).to_contain_text("4 °C")
    expect(card.locator("output")).to_have_text("42")


def test_a_renderer_draws_before_approval_and_can_be_replaced(notebook):
    for word in ("first", "second"):
        card = notebook.run(
            "from IPython.display import Code\n"
            f"renderer('send')(lambda c: Code(f'select {word} -- {{c.status}}', language='sql'))\n"
            "scripted(call('send', to='ann'), 'Sent.').run('go');"
        )
        expect(card.locator(".ja-result .ja-k").first).to_have_text("select")
        expect(card.locator(".ja-result")).to_contain_text(f"{word} -- waiting")
        button(card, "Approve").click()
        expect_state(card, "succeeded")


@pytest.mark.parametrize(
    ("made", "why"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("JavaScriptCard('export default ({el}) => { el.append(1); throw Error(404) }')", "404"),
        ("JavaScriptCard('export default async () => { throw Error(404) }')", "404"),
        ("JavaScriptCard('export default (')", "SyntaxError"),
    ],
)
def test_a_renderer_that_throws_spoils_only_its_own_card(notebook, made, why):
    card = notebook.run(
        f"it = 'the default'\nrenderer('give')(lambda c: {made})\n"
        "scripted([call('give', name='it'), call('fail_once')], 'There.').run('go');"
    )
    expect_state(card, "succeeded")
    expect(calls_with(card, "success").locator(".ja-problem")).to_contain_text(why)
    expect(card.get_by_text("the default")).to_be_visible()
    expect(card.locator(".ja-problem")).to_have_count(1)


def test_a_module_is_called_as_the_call_changes_and_cleans_up(notebook):
    module = """export default ({el, call}) => {
        el.append(`${call.arguments.job} ${call.status} ${call.progress?.message ?? call.result}`);
        return () => { window.cleaned = call.status; };
    }"""
    card = notebook.run(
        f"Path('card.js').write_text({module!r})\n"
        "renderer('steps')(lambda c: JavaScriptCard(Path('card.js')))\n"
        "scripted(call('steps', job='a'), 'There.').start('go');"
    )
    expect(card.locator(".ja-embedded")).to_have_text("a running Reading")
    feed(notebook, "read")
    expect(card.locator(".ja-embedded")).to_have_text("a success read")
    assert notebook.page.evaluate("cleaned") == "running"


def test_another_extension_adds_a_renderer_through_the_token(notebook):
    card = notebook.run(f"it = 'the default'\n{GIVE}")
    expect_state(live(card), "succeeded")
    notebook.page.evaluate(
        """async () => {
            const load = await _JUPYTERLAB['jupyter-agent-runtime'].get('./index');
            const { IToolRenderers } = load();
            const draw = ({el, call}) => el.append(`extension drew ${call.result}`);
            jupyterapp.registerPlugin({
                id: 'test:renderer',
                requires: [IToolRenderers],
                activate: (_, renderers) => { window.added = renderers.register('give', draw); },
            });
            await jupyterapp.activatePlugin('test:renderer');
        }"""
    )
    expect(card.get_by_text("extension drew the default")).to_be_visible()
    notebook.page.evaluate("added.dispose()")
    expect(card.get_by_text("the default", exact=True)).to_be_visible()


def test_a_widget_is_live_and_leaves_a_static_form(notebook):
    card = notebook.run(
        "import ipywidgets\nit = 'the default'\nbox = ipywidgets.Text(description='Note')\n"
        f"renderer('give')(lambda c: box)\n{GIVE}"
    )
    expect_state(card, "succeeded")
    card.get_by_label("Note").press_sequentially("dd")
    card.get_by_label("Note").press("Enter")
    expect(card.get_by_text("the default")).to_be_hidden()
    notebook.execute("box.description = 'Changed'")
    expect(card.get_by_label("Changed")).to_have_value("dd")
    assert "the default" in notebook.save().cells[-1].outputs[0].data["text/html"]


def test_a_table_pages_and_sorts_in_the_kernel(notebook):
    card = live(notebook.run(f"it = pd.Series(range(100_000), name='n')\n{GIVE}"))
    expect(card.locator("td")).to_have_count(10)
    button(card, "Last page").click()
    expect(card.locator("td").last).to_have_text("99999")
    button(card, "n").click()
    expect(card.locator("td").last).to_have_text("9")


def test_a_bar_is_progress_and_an_edited_write_shows_its_own_diff(notebook):
    code = (
        "from tqdm.notebook import tqdm\n"
        "for n in tqdm(range(3), desc='Rows', mininterval=0): n == 2 and gate.get()"
    )
    card = notebook.run(
        "Path('b.txt').write_text('precious')\n"
        f"calls = call('python', code={code!r}), call('write_file', path='a.txt', content='new')\n"
        "scripted(*calls, 'Ok.', tools=[jupyter_agent.tools.files('.', write=True)]).start('go');"
    )
    button(card, "Approve").click()
    expect(card.locator(".ja-progress")).to_have_text("Rows 2 of 3")
    feed(notebook, "on")
    expect(card.locator(".ja-result")).to_contain_text("3/3")
    expect(card.locator(".ja-diff-title")).to_contain_text("a.txt (new file)")
    button(card, "Edit").click()
    card.get_by_label("Path").fill("b.txt")
    button(card, "Preview edit").click()
    expect(card.locator(".ja-question .ja-removed")).to_contain_text("precious")
    assert (notebook.root / "b.txt").read_text() == "precious"
    button(card, "Approve").click()
    expect_state(card, "succeeded")
    assert (notebook.root / "b.txt").read_text() == "new"


def test_figures_and_charts_show_as_in_a_cell_both_live_and_saved(notebook):
    card = notebook.run(
        "import altair, plotly.graph_objects as go\nfrom matplotlib.figure import Figure\n"
        "a = Figure(figsize=(2, 1)).subplots()\nb = go.Figure(go.Bar(y=[1, 2, 3]))\n"
        "c = altair.Chart(pd.DataFrame({'y': [1, 2]})).mark_bar().encode(y='y')\n"
        "codes = ['b.update_layout(width=3000).show(); b', 'display(c)']\n"
        "calls = [call('give', name='a'), *(call('python', code=code) for code in codes)]\n"
        "scripted(calls, 'There.', approve='auto').run('go');"
    )

    def check(scope):
        expect(scope.locator(".ja-image img")).to_be_visible()
        expect(scope.locator(".js-plotly-plot .bars .point")).to_have_count(3)
        expect(scope.locator(".vega-embed :is(canvas, svg.marks)")).to_be_visible()
        for width in (900, 1200):
            notebook.page.set_viewport_size({"width": width, "height": 1400})
            notebook.page.wait_for_function(FITS)

    check(live(card))
    notebook.execute(
        "for card in list(jupyter_agent._cards.views.run_card._ended_cards._kept): card.close()"
    )
    check(card.locator(".ja-saved"))
