"""Separates the reasoning that some models write into their answer, between think tags."""

import re

from ..._core.model import Chunk, ReasoningChunk

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkTags:
    """Only a tag at the very start opens reasoning: later ones are the answer's own words."""

    def __init__(self) -> None:
        self._state = "start"
        self._held = ""
        self._answer: list[str] = []
        self.saw_reasoning = False
        """Also to be set when reasoning came in a field of its own."""

    def feed(self, text: str, chunks: list[Chunk]) -> None:
        if self._state != "answer":
            text = self._before_answer(self._held + text, chunks)
        if text:
            self._answer.append(text)
            chunks.append(text)

    def _before_answer(self, text: str, chunks: list[Chunk]) -> str:
        self._held = ""
        if self._state == "start":
            start = text.lstrip()
            if start.startswith(_OPEN):
                self._state, self.saw_reasoning, text = "thinking", True, start[len(_OPEN) :]
            elif _OPEN.startswith(start):
                self._held = text
                return ""
        if self._state == "thinking":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self._state = "after"
            elif (tag := thought.rfind("<")) >= 0 and _CLOSE.startswith(thought[tag:]):
                thought, self._held = thought[:tag], thought[tag:]
            if thought:
                chunks.append(ReasoningChunk(thought))
        if self._state == "after":
            text = text.lstrip()
        if text:
            self._state = "answer"
        return text

    def corrections(self) -> dict[str, str]:
        """The `ModelReply` fields that replace what was streamed, if it was wrong or short."""
        if self._state == "start":
            return {"text": self._held} if self._held.strip() else {}
        if self.saw_reasoning:
            return {}
        # Some templates put the opening tag in the prompt, so only the closing one is seen.
        answer = "".join(self._answer)
        closing = _CLOSE in answer and re.search(rf"(?m)^{_CLOSE}|{_CLOSE}$", answer)
        if not closing or _OPEN in answer[: closing.start()]:
            return {}
        return {"reasoning": answer[: closing.start()], "text": answer[closing.end() :].lstrip()}
