"""A card as a MIME bundle that needs no kernel."""

from collections.abc import Mapping
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

from ..._core.ports import ChatHandle, RunHandle
from ..._values.secrets import HIDDEN, scrub
from ..html.markup import encodable, quiet
from ..html.nodes import Node, saved_html
from ..wire import MIME, CardData, CellError
from .scenes import ChatScene, RunScene, Scene, root_of

_FLOW_CLASSES = ('class="ja-graph"', 'class="ja-run ja-flow')


@cache
def asset(name: str) -> str:
    """A file of the built front end."""
    return (files("jupyter_agent") / "_static" / name).read_text("utf-8")


def bundle(scene: Scene, root: Node, model_id: str | None, *, ended: bool) -> dict[str, Any]:
    if not ended:
        note = Node("snapshot", quiet(f"This was saved before the {scene.noun} had ended."))
        root = Node(root.key, root.html, (*root.children, note))
    outdated = scene.outdated if isinstance(scene, RunScene) else None
    return _bundle(root, scene.text(), [run.record.id for run in scene.runs], model_id, outdated)


def picture_bundle(text: str, *cards: Node) -> dict[str, Any]:
    """For what has no run, and never changes."""
    return _bundle(root_of(*cards), text, [], None, None)


def _bundle(
    root: Node, text: str, run_ids: list[str], model_id: str | None, outdated: CellError | None
) -> dict[str, Any]:
    bundles: list[Mapping[str, Any]] = []
    # A run's events are scrubbed already, but a workflow's picture is drawn from its definition.
    html = scrub(saved_html(root, bundles)).replace(HIDDEN, escape(HIDDEN))
    styles = asset("card.css")
    if any(each in html for each in _FLOW_CLASSES):
        styles += asset("flow.css")
    if 'class="ja-diff"' in html:
        styles += asset("diff.css")
    data = CardData(run_ids=run_ids, model_id=model_id, bundles=bundles, outdated=outdated)
    return {
        "text/html": f"<style>{styles}</style>{html}",
        "text/plain": encodable(scrub(text)),
        MIME: vars(data) | {"outdated": outdated and vars(outdated)},
    }


def _still(scene: Scene) -> dict[str, Any]:
    ended = scene.ended
    return bundle(scene, scene.draw(), None, ended=ended)


def run_bundle(run: RunHandle) -> dict[str, Any]:
    return _still(RunScene(run))


def chat_bundle(chat: ChatHandle) -> dict[str, Any]:
    return _still(ChatScene(chat))
