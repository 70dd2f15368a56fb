"""One reply, as it streams into a run's items."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..._core import events
from ..._core.items import AssistantMessage, Item, ToolCall
from ..._core.model import CallChunk, ModelCall, ModelReply, ModelRequest
from ..._core.text import clip, is_blank
from ..._values.scrubbing import scrub_item
from ..._values.secrets import Stream, scrub
from ..run.execution import Execution
from .habits.arguments import as_meant
from .habits.json_text import LENIENT
from .habits.written_calls import written_calls

_Field = Literal["text", "reasoning", "raw_arguments"]

_CUT = "The call was cut off by the output limit, and was not run. Make it shorter."


@dataclass(slots=True)
class Reply:
    ending: ModelReply
    clipped_by: str
    """The limit that lowered the request's output cap, if one did."""
    said: AssistantMessage | None = None
    calls: list[ToolCall] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    """Why a call cannot be run, by call id."""

    @property
    def items(self) -> list[Item]:
        return [*([self.said] if self.said else []), *self.calls]


class ReplyBuilder:
    def __init__(self, run: Execution, *, quiet: bool = False) -> None:
        """A `quiet` reply is for the runtime, and joins no conversation."""
        self._emit: Callable[[events.Event], None] = (lambda _: None) if quiet else run.emit
        self._record = run.record
        self._said: AssistantMessage | None = None
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._previews: dict[int, ToolCall] = {}
        self._streams: defaultdict[tuple[str, _Field], Stream] = defaultdict(Stream)

    def add_text(self, kind: Literal["text", "reasoning"], text: str) -> None:
        if not text:
            return
        if self._said is None:
            self._said = AssistantMessage(status="streaming")
            self._emit(events.ItemAdded(item=self._said))
        (self._text if kind == "text" else self._reasoning).append(text)
        self._stream(self._said.id, kind, text)

    def add_call(self, chunk: CallChunk) -> None:
        call = self._previews.get(chunk.index)
        if call is None:
            call = self._previews[chunk.index] = ToolCall(name=chunk.name, raw_arguments="")
            self._emit(events.ItemAdded(item=call))
        elif chunk.name and chunk.name != call.name:
            so_far = self._record.item(call.id) or call
            assert isinstance(so_far, ToolCall)
            self._previews[chunk.index] = replace(so_far, name=chunk.name)
            self._emit(events.ItemUpdated(item=self._previews[chunk.index]))
        if chunk.arguments:
            self._stream(call.id, "raw_arguments", chunk.arguments)

    def _stream(self, item_id: str, kind: _Field, piece: str) -> None:
        if text := self._streams[item_id, kind].feed(piece):
            self._emit(events.TextStreamed(item_id=item_id, field=kind, text=text))

    def discard(self) -> None:
        """The reply will be asked for again, and must not appear twice."""
        for item in [self._said, *self._previews.values()]:
            if item:
                self._emit(events.ItemDiscarded(item_id=item.id))
        self._said = None
        for part in (self._text, self._reasoning, self._previews, self._streams):
            part.clear()

    def end_stream(self) -> None:
        """However it ended, an end that only looked like the start of a key is part of it."""
        for (item_id, kind), stream in self._streams.items():
            if held := stream.close():
                self._emit(events.TextStreamed(item_id=item_id, field=kind, text=held))

    def finish(
        self, ending: ModelReply, clipped_by: str, request: ModelRequest | None = None
    ) -> Reply:
        """With its `request`, the reply is taken as it was meant. A recorded one already was.

        The calls keep the secrets in their arguments, for the tools.
        """
        text = "".join(self._text) if ending.text is None else ending.text
        if request and request.tools:
            text, ending = _as_meant(text, ending, request)
        text = "" if is_blank(text) else text
        reply = Reply(ending, clipped_by)
        reasoning = "".join(self._reasoning) if ending.reasoning is None else ending.reasoning
        if self._said or text or reasoning or ending.opaque:
            reply.said = replace(
                self._said or AssistantMessage(),
                text=text,
                reasoning=reasoning,
                opaque=ending.opaque,
                status="complete" if ending.finish == "stop" else "cut",
            )
            reply.said = scrub_item(reply.said)
            if not self._said:
                first = replace(reply.said, status="streaming") if ending.calls else reply.said
                self._emit(events.ItemAdded(item=first))
        for index, made in enumerate(ending.calls):
            preview = self._previews.pop(index, None)
            arguments, problem = _read_arguments(made, ending.finish)
            call = replace(
                preview or ToolCall(name=""),
                name=made.name or "unnamed",
                arguments=arguments,
                raw_arguments=clip(scrub(str(made.arguments)), 20_000) if problem else None,
                opaque=made.opaque,
            )
            self._emit((events.ItemUpdated if preview else events.ItemAdded)(item=call))
            reply.calls.append(call)
            if problem:
                reply.problems[call.call_id] = problem
        for unconfirmed in self._previews.values():
            self._emit(events.ItemDiscarded(item_id=unconfirmed.id))
        # Last, since a crash may store only some of these, and without its calls it is an answer.
        if reply.said and (self._said or ending.calls):
            self._emit(events.ItemUpdated(item=reply.said))
        return reply


def _as_meant(text: str, ending: ModelReply, request: ModelRequest) -> tuple[str, ModelReply]:
    calls = ending.calls
    written = None if calls else written_calls(text, request, is_cut=ending.finish != "stop")
    if written and written.is_sure:
        text, calls = written.said, written.calls
    meant = [as_meant(call, request.tools) for call in calls]
    return text, ending if meant == list(ending.calls) else replace(ending, calls=meant)


def _read_arguments(call: ModelCall, finish: str) -> tuple[Mapping[str, Any], str]:
    """The arguments, or none and the reason."""
    if call.cut:
        return {}, _CUT
    arguments = call.arguments
    if isinstance(arguments, str):
        try:
            text = arguments.strip() or ("null" if finish == "stop" else "")
            arguments = LENIENT.decode(text)
        except (ValueError, RecursionError) as error:
            malformed = f"The arguments are not valid JSON ({error}). Call the tool again."
            return {}, malformed if finish == "stop" else _CUT
    if arguments is None:
        return {}, ""
    if not isinstance(arguments, Mapping):
        return {}, "The arguments must be a JSON object of names and values. Call the tool again."
    return arguments, ""
