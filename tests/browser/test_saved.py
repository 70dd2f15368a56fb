"""A saved notebook reads well without its kernel, and hostile text stays text everywhere."""

import re

import nbformat
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from tests.browser.helpers import button, calls_with, expect_state, feed, live

pytestmark = pytest.mark.xdist_group("browser")

# The addresses lead to the test's own Jupyter server, so that a fetch would be seen.
HOSTILE = (
    '"></pre><script>window.ran=1</script><img src="URL/beacon" onerror="window.ran=1">'
    '<a href="javascript:window.ran=1" onmouseover="window.ran=1">link</a>'
    '<p style="background:url(URL/beacon)">p</p>'
    "\n\n[link](javascript:window.ran=1) ![image](URL/beacon)"
)
CELL = """
from IPython.display import HTML, Markdown
frame = pd.DataFrame({bad: [bad], 'mass': [5076]})
html, markdown, styled = HTML(bad), Markdown(bad), frame.style
gives = [call('give', name=name) for name in ('bad', 'frame', 'html', 'markdown', 'styled')]
answer = 'From $5 to $10, **in bold**.\\n\\n' + bad
scripted([call('fail_once', text=bad), *gives], answer).run('go');
"""
ACTIVE = """root => [...root.querySelectorAll('*')].filter(el =>
    el.matches('script, iframe, [href^="javascript" i], [src]:not([src^="data:"])')
    || el.getAttributeNames().some(name => name.startsWith('on'))).map(el => el.outerHTML)"""


def check(page, ended, going):
    expect(ended.locator("strong", has_text="in bold")).to_be_visible()
    expect(ended.locator(".ja-message")).to_contain_text("From $5 to $10")
    expect(ended.locator(".ja-message")).to_contain_text("<script>window.ran=1</script>")
    expect(calls_with(ended, "error")).to_contain_text("<script>")
    expect(ended.locator(".ja-table").get_by_role("cell", name="5076")).to_be_visible()
    expect(going.get_by_text("Half an answer")).to_be_visible()
    expect(
        page.get_by_text(re.compile("model not found|Loading widget")).locator("visible=true")
    ).to_have_count(0)
    assert ended.locator(".ja-root").evaluate(ACTIVE) == []
    assert page.evaluate("window.ran") is None


def test_cards_read_well_and_stay_inert_live_trusted_untrusted_and_exported(notebook):
    page, fetched = notebook.page, []

    def note(request):
        if "beacon" in request.url:
            fetched.append(request.url)

    page.context.on("request", note)
    notebook.execute(f"bad = {HOSTILE.replace('URL', notebook.url)!r}")
    ended = notebook.run(CELL)
    expect_state(live(ended), "succeeded")
    going = notebook.run("Agent(Fed()).start('go');")
    feed(notebook, "Half an answer")
    page.wait_for_function("JSON.stringify(nb.content.model).includes('Half an answer')")
    check(page, live(ended), live(going))
    saved = notebook.save()

    def check_saved(*, trusted):
        assert page.evaluate("nb.content.widgets.at(-1).model.trusted") == trusted
        check(page, ended.locator(".ja-saved"), going.locator(".ja-saved"))
        expect(button(going, "Stop")).to_have_count(0)
        notebook.close()

    notebook.close()
    notebook.open_file(notebook.name, start_kernel=False)
    check_saved(trusted=True)

    saved.metadata["changed"] = "elsewhere"  # so the signature no longer matches
    nbformat.write(saved, notebook.root / "untrusted.ipynb")
    notebook.open_file("untrusted.ipynb", start_kernel=False)
    check_saved(trusted=False)

    with notebook.another_page() as reader:
        reader.page.route("https://**", lambda route: route.abort())  # the template's own scripts
        reader.page.set_content(HTMLExporter().from_notebook_node(saved)[0])
        check(reader.page, *reader.page.locator(".jp-OutputArea").all())
    page.context.remove_listener("request", note)
    assert fetched == []


def test_after_a_restart_the_card_stays_and_its_buttons_go(notebook):
    card = notebook.run("scripted(['Before.', call('send', to='ann')]).start('go');")
    expect(button(card, "Approve")).to_be_visible()
    notebook.page.wait_for_function(
        "JSON.stringify(nb.content.model).includes('ja-run ja-waiting')"
    )
    notebook.prepared = None
    notebook.page.evaluate("nb.sessionContext.restartKernel()")
    expect(card.locator(".ja-saved")).to_contain_text("Before.")
    expect(button(card, "Approve")).to_have_count(0)
    notebook.save()
    notebook.page.evaluate("nb.dispose()")
    notebook.open_file(notebook.name)
    notebook.wait_until_idle()
    expect(card.get_by_text("model not found")).to_have_count(0)
    expect(card.get_by_text("Before.")).to_be_visible()
