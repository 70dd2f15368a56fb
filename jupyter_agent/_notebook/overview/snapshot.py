"""The tally in the cards' own words, cut to a bounded size."""

from dataclasses import replace

from ..._cards.html.markup import encodable
from ..._cards.run.header import STATES, tokens_in_words, up_to_in_words
from ..._core.items import UserMessage
from ..._core.states import State
from ..._core.text import counted, one_line
from ..._core.usage import Usage, spend_in_words
from .tally import TITLE_CHARACTERS, ChatEntry, RunEntry, Tally
from .wire import Row, Snapshot

ROWS = 50
_NAME_CHARACTERS = 60


def take_snapshot(tally: Tally) -> Snapshot:
    with tally.lock:
        active = list(reversed(tally.active.values()))
        # A question must not be among the rows that are left out.
        kept = set(sorted(active, key=lambda run: not run.questions)[:ROWS])
        listed = [*(run for run in active if run in kept), *reversed(tally.ended)][:ROWS]
        # A chat's oldest unfinished turn is the one at work, and the later ones wait for it.
        working = {run.chat: run for run in active}
        chats = {chat: working.get(chat) for chat in reversed(tally.chats.values())}
        at_work = {chat: _run_row(run) if run else None for chat, run in chats.items()}
        snapshot = Snapshot(
            active=len(active),
            asking=sum(bool(run.questions) for run in active),
            total=tally.total,
            spend=_spend(tally.spent),
            spend_detail=_spend_detail(tally.spent),
            runs=[_run_row(run) for run in listed],
            chats=[],
        )
    # Outside the lock, since a chat has its own.
    rows = (_chat_row(chat, turn) for chat, turn in at_work.items())
    return replace(snapshot, chats=list(filter(None, rows)))


def _run_row(run: RunEntry) -> Row:
    created = run.created
    label, icon = STATES[run.state]
    asks = bool(run.questions) and run.state in (State.RUNNING, State.WAITING)
    if asks:
        label, icon = "Waiting for you", STATES[State.WAITING][1]
    name = "" if created.agent == "agent" else created.agent
    parts = ("resumed" if created.resumed_from else "", run.title and name, run.model)
    return Row(
        id=created.run_id,
        title=_text(run.title or name or "Run", TITLE_CHARACTERS),
        state=run.state.value,
        label=label,
        icon=icon,
        asks=asks,
        active=not run.state.final,
        detail=" · ".join(_text(part, _NAME_CHARACTERS) for part in parts if part),
        spend=_spend(run.spent),
        started=created.timestamp,
        run_id=created.run_id,
        cell_id=run.cell_id and _text(run.cell_id, 64),  # the longest that a notebook allows
        in_sidebar=bool(run.chat and run.chat.in_sidebar),
    )


def _chat_row(entry: ChatEntry, at_work: Row | None) -> Row | None:
    chat = entry.chat()
    if chat is None or not (turns := chat.records):
        return None
    asked = (item.text for item in turns[0].items if isinstance(item, UserMessage))
    title = (not entry.in_sidebar and chat.name) or next(asked, "") or "Chat"
    idle = RunEntry(turns[-1].created, state=State.SUCCEEDED, cell_id=entry.cell_id, chat=entry)
    return replace(
        at_work or replace(_run_row(idle), state="idle", label="", icon="chat"),
        id=entry.id,
        title=_text(title, TITLE_CHARACTERS),
        detail=counted(len(turns), "turn"),
        spend=_spend(chat.usage),
    )


def _text(text: str, limit: int) -> str:
    return encodable(one_line(text, limit))


def _spend(usage: Usage) -> str:
    if usage.tokens and not usage.usd:  # free or unpriced, where "$0.00" would say nothing
        return tokens_in_words(usage)
    return spend_in_words(usage)


def _spend_detail(usage: Usage) -> str:
    text = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out."
    if usage.estimated:
        text += " Some usage is estimated."
    if usage.usd_up_to:
        text += f" {up_to_in_words(usage)}"
    if usage.unpriced:
        text += " Models with no known price are not in the cost."
    return text
