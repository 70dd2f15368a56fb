"""A card as a MIME bundle that needs no kernel."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from .._core.ports import ChatHandle, RunHandle
from .markup import encodable, quiet
from .nodes import Node, saved_html
from .scenes import ChatScene, RunScene, Scene
from .wire import MIME, CardData

_SNAPSHOT = Node("snapshot", quiet("A snapshot of a run that had not ended."))


@cache
def asset(name: str) -> str:
    """A file of the built front end."""
    return (files("jupyter_agent") / "_static" / name).read_text("utf-8")


def bundle(scene: Scene, root: Node, model_id: str | None, *, ended: bool) -> dict[str, Any]:
    if not ended:
        root = Node(root.key, root.html, (*root.children, _SNAPSHOT))
    bundles: list[Mapping[str, Any]] = []
    html = saved_html(root, bundles)
    run_ids = [run.record.id for run in scene.runs]
    return {
        "text/html": f"<style>{asset('card.css')}</style>{html}",
        "text/plain": encodable(scene.text()),
        MIME: vars(CardData(run_ids=run_ids, model_id=model_id, bundles=bundles)),
    }


def has_ended(scene: Scene) -> bool:
    return all(run.record.state.final for run in scene.runs)


def _still(scene: Scene) -> dict[str, Any]:
    ended = has_ended(scene)
    return bundle(scene, scene.draw(), None, ended=ended)


def run_bundle(run: RunHandle) -> dict[str, Any]:
    return _still(RunScene(run))


def chat_bundle(chat: ChatHandle) -> dict[str, Any]:
    return _still(ChatScene(chat))
