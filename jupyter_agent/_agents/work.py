"""An agent's run, new or resumed. A chat's turn is one that has a conversation."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from .._core.commands import AskAgain, Compact, FollowUp, NewChat, Resume, RetryCall
from .._core.context import Surroundings
from .._core.errors import ConfigError, ContextOverflow
from .._core.items import Item, ToolCall
from .._core.quota import overlay
from .._core.states import CallStatus, State
from .._runs.history import load_run
from .._runs.host import current_host
from .._runs.run import Run
from .._runs.work import Prepared, Start, work_of
from .._runtime.agent_loop import run_agent
from .._runtime.calls.unknowns import left_by_sub_agents
from .._runtime.model.plan import Plan, Task
from .._runtime.run.execution import Execution
from .._values.documents import read_text
from .._values.item_json import item_from_json, item_to_json
from .._values.prompts import Prompt, read_prompt
from .cells import last_attempt, replay_state
from .conversation import Conversation, Turn, open_conversation_of
from .spec import AgentSpec

if TYPE_CHECKING:
    from .._runs.config import JupyterAgent
    from .._store.runs import Stored

_AGENTS_MD = "AGENTS.md"
_MOST_BYTES = 32_000


@dataclass(frozen=True, kw_only=True)
class Ask:
    """What was first asked, which holds for each run that resumes it."""

    prompt: Prompt | None = None
    history: tuple[Item, ...] = ()
    surroundings: Surroundings | None = None
    only_compacts: bool = False
    sandbox: bool = False
    replays: bool = False
    """Unless the agent says otherwise."""


@dataclass(eq=False)
class AgentWork(Turn):
    agent: AgentSpec | None
    """None for a stored run, whose agent died with its kernel."""
    ask: Ask = field(default_factory=Ask)
    conversation: Conversation | None = None
    afresh: bool = False
    """Clear the conversation first."""
    retry: ToolCall | None = None
    compacts_first: bool = False
    needs_whole: bool = False
    replaces: Run | None = None
    """A replayed run, whose question this asks the model itself."""

    def __post_init__(self) -> None:
        ask = self.ask
        self.task = Task(prompt=ask.prompt, surroundings=ask.surroundings, history=ask.history)
        self.previous: str | None = None
        """The id of the chat's turn before this one."""

    @property
    def history(self) -> Sequence[Item]:
        return self.task.history

    @property
    def chat(self) -> Conversation | None:
        return self.conversation

    @functools.cached_property
    def outline(self) -> dict[str, str]:
        return {
            name: hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
            for name, text in (self.plan.outline() if self.plan else {}).items()
        }

    def is_done(self, earlier: Run) -> bool:
        if earlier.state is not State.SUCCEEDED or self.retry:
            return False
        kind = self.agent and self.agent._parts.output
        if isinstance(earlier._work, StoredAgentWork) and kind:
            earlier._execution.output = kind.from_json(earlier._execution.output)
        return True

    def prepare(self, start: Start, earlier: Run | None, settings: "JupyterAgent") -> Prepared:
        agent, task = self.agent, self.task
        assert agent is not None
        quota, before = agent.quota, work_of(earlier, AgentWork) if earlier else None
        if earlier and before:
            task = self.task = self._take_over(earlier, before, agent)
            quota = overlay(earlier._execution.quota, quota)
        task.sandbox = self.ask.sandbox
        task.is_turn = self.conversation is not None
        compact: Literal["first"] | None = "first" if self.compacts_first else None
        task.retry, task.compact = self.retry, "only" if self.ask.only_compacts else compact
        task.needs_whole = task.needs_whole or self.needs_whole
        plan, notes = agent._plan(settings), list[str]()
        if not start.caller and settings.agents_md:
            plan, notes = with_project_file(plan, current_host().notebook_folder())
        self.plan = plan
        if self.conversation and not earlier:
            self.previous = self.conversation.turn_before(start, self.afresh, self.replaces)
        undoable = [] if start.caller or earlier else last_attempt(start, self.replaces)
        is_wanted = agent.replay
        if is_wanted is None and self.ask.replays and not start.caller:
            is_wanted = True

        async def body(run: Execution) -> Any:
            for note in notes:
                run.note(note)
            if undoable:
                from .._runs.undoing import offer_undo  # which loads all the built-in tools

                last = [each._execution for each in undoable]
                task.on_begin = functools.partial(offer_undo, run, last, start.by == "click")
            return await run_agent(run, plan, task)

        return Prepared(
            name=agent.name,
            model=plan.model.name,
            quota=overlay(quota, start.quota),
            approve=agent.approve,
            middleware=plan.middleware,
            replay=replay_state(is_wanted, start, earlier, self.replaces),
            changes=_changes(before.outline, self.outline) if before else "",
            body=body,
        )

    def _take_over(self, earlier: Run, before: "AgentWork", agent: AgentSpec) -> Task:
        if isinstance(before, StoredAgentWork) and before.chat_name:
            open_conversation_of(earlier, agent)
        conversation = before.conversation
        if self.conversation not in (None, conversation):
            raise ConfigError(
                f"Run {earlier.id} is not a turn of this chat. Resume it with its agent."
            )
        if conversation:
            conversation.check_latest(earlier)
        # One that was refused or stopped before it had begun starts over.
        prompt = None if earlier.items else before.task.prompt
        if not (prompt or earlier.items or before.history):
            raise ConfigError(f"Run {earlier.id} ended before its prompt was stored. Ask again.")
        self.ask, self.conversation, self.previous = before.ask, conversation, before.previous
        turns = conversation.before(earlier) if conversation else []
        unknown = left_by_sub_agents(turn._record for turn in turns)
        return replace(before.task, prompt=prompt, history=before.history, unknown=unknown)

    def claim(self, run: Run, earlier: Run | None) -> None:
        if self.conversation and earlier:
            self.conversation.supersede(earlier, run)
        elif self.conversation:
            # Only now does it start afresh, so that a set-up that is wrong loses nothing.
            self.conversation.append(run, self.start.cell, self.replaces, afresh=self.afresh)

    def follow_up(self, run: Run, command: FollowUp) -> "AgentWork | None":
        agent, ask, conversation = self.agent, self.ask, self.conversation
        if agent is None:
            return None
        if isinstance(command, AskAgain):
            applies = run.usage.replayed and (conversation is None or run in conversation.runs)
            again = AgentWork(agent, ask, conversation, replaces=run)
            return again if applies and ask.prompt else None
        if conversation and not conversation.is_latest(run):
            return None
        overflowed = isinstance(run.error, ContextOverflow) and run.error.code != "large_prompt"
        match command:
            case Resume() if run.state is not State.SUCCEEDED:
                return AgentWork(agent)
            case RetryCall() if can_retry(call := run._record.call(command.call_id)):
                return AgentWork(agent, retry=call)
            case Compact() if overflowed and (self.task.history or len(run.items) > 1):
                return AgentWork(agent, compacts_first=True)
            case NewChat() if overflowed and self.task.history and ask.prompt:
                return AgentWork(agent, replace(ask, history=()), conversation, afresh=True)
        return None

    def save(self) -> dict[str, Any]:
        return {
            "outline": self.outline,
            "history": [item_to_json(item) for item in self.ask.history],
            "previous": self.previous,
            "chat": self.conversation and self.conversation.name,
            "compact": "only" if self.ask.only_compacts else None,
        }

    def saved_output(self, run: Run) -> Any:
        kind = self.plan and self.plan.output
        return kind.to_json(run.output) if kind and run.state is State.SUCCEEDED else run.output

    def forget(self, run: Run) -> None:
        if self.conversation:
            self.conversation.remove(run)

    def rejoin(self, conversation: Conversation, agent: AgentSpec) -> None:
        self.conversation, self.agent = conversation, agent


class StoredAgentWork(AgentWork):
    def __init__(self, stored: "Stored", store: object) -> None:
        setup = stored.setup
        history = tuple(map(item_from_json, setup["history"]))
        super().__init__(None, Ask(history=history, only_compacts=setup["compact"] == "only"))
        self.outline, self.previous = setup["outline"], setup["previous"]
        self.chat_name = setup["chat"]

    @functools.cached_property
    def turn_before(self) -> Run | None:
        try:
            return load_run(self.previous) if self.previous else None
        except ConfigError:  # deleted since
            return None

    @property
    def history(self) -> Sequence[Item]:
        parts: list[Sequence[Item]] = []
        work: object = self
        while isinstance(work, StoredAgentWork) and (turn := work.turn_before):
            parts.append(turn.items)
            work = turn._work
        if isinstance(work, AgentWork) and not isinstance(work, StoredAgentWork):
            parts.append(work.history)
        return (*self.ask.history, *(item for part in reversed(parts) for item in part))


def read_ask(prompt: Any, resume: object) -> Ask:
    """From a verb's arguments."""
    if (prompt is None) == (resume is None):
        raise ConfigError("Give either a prompt, or resume= with a run that has ended.")
    return Ask(prompt=None if prompt is None else read_prompt(prompt))


def can_retry(call: ToolCall | None) -> bool:
    """A call whose arguments never parsed has nothing to run again with."""
    if call is None or call.raw_arguments is not None:
        return False
    return call.status.final and call.status is not CallStatus.SUCCESS


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    return "; ".join(
        f"{part} {'is missing' if part not in new else 'is new' if part not in old else 'changed'}"
        for part in {**old, **new}
        if old.get(part) != new.get(part)
    )


def with_project_file(plan: Plan, folder: Path | None) -> tuple[Plan, list[str]]:
    """The plan with `AGENTS.md` among its instructions, and what the card says of that."""
    file = folder and folder / _AGENTS_MD
    if file is None or not file.is_file():
        return plan, []
    # A folder that somebody sent could link the name to a private file, for the model to read.
    if not file.resolve().is_relative_to(file.parent.resolve()):
        return plan, [f"{_AGENTS_MD} was left out, since it links to a file outside this folder."]
    if file.stat().st_size > _MOST_BYTES:
        raise ConfigError(
            f"{file} is over the limit of {_MOST_BYTES:,} bytes. Shorten it, or leave it out with "
            "%config JupyterAgent.agents_md = False."
        )
    text = read_text(file).strip()
    if not text:
        return plan, []
    told = f"The project's {_AGENTS_MD} says:\n{text}"
    instructions = "\n\n".join(filter(None, [plan.instructions, told]))
    return replace(plan, instructions=instructions), [f"The instructions include {_AGENTS_MD}."]
