"""What a run asks of a person, and what a view may ask of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .items import ToolCall
from .text import new_id


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """One call's request. An answer that does not validate brings a new one, with a `problem`."""

    id: str = field(default_factory=new_id)
    call_id: str
    """Empty for a question of the run's own."""
    tool: str
    kind: Literal["approval", "form", "choice"]
    message: str = ""
    link: str = ""
    """The web page where the person is to sign in."""
    schema: Mapping[str, Any] = field(default_factory=dict)
    """A JSON Schema of an object: the form's fields, or the arguments to approve."""
    values: Mapping[str, Any] = field(default_factory=dict)
    """The form's starting values, or the arguments to approve."""
    problem: str = ""
    may_always: bool = False
    """Whether "always allow" would spare later questions."""
    may_sandbox: bool = False
    """Whether the run could go on in the sandbox instead."""
    choices: tuple[str, ...] = ()
    """For a choice, which is answered with `Submit(values={"choice": index})`."""
    upcoming: tuple[ToolCall, ...] = ()
    """In a replay: the stored calls after this one that need approval too."""
    preview: Any = field(default=None, compare=False)
    """Something to show beside an approval, drawn as a result would be."""

    def chosen(self, answer: object) -> int | None:
        """The place of the choice that was taken, if one was."""
        place = answer.values.get("choice") if isinstance(answer, Submit) else None
        return place if type(place) is int and 0 <= place < len(self.choices) else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Stop:
    type: Literal["stop"] = "stop"


@dataclass(frozen=True, slots=True, kw_only=True)
class Approve:
    question_id: str
    arguments: Mapping[str, Any] | None = None
    """The person's edit, if they made one."""
    always: bool = False
    for_run: bool = False
    """The tool may run unasked for the rest of this run."""
    sandbox: bool = False
    """The call is not approved for the kernel: it and the rest of the run go to the sandbox."""
    upcoming: bool = False
    """The person saw the question's upcoming calls, and approves them as well."""
    parts: Mapping[str, bool] | None = None
    """Which parts of the preview the person chose, by their numbers from 0."""
    type: Literal["approve"] = "approve"


@dataclass(frozen=True, slots=True, kw_only=True)
class Deny:
    """Refuses an approval, or declines a form."""

    question_id: str
    reason: str = ""
    type: Literal["deny"] = "deny"


@dataclass(frozen=True, slots=True, kw_only=True)
class Submit:
    question_id: str
    values: Mapping[str, Any]
    type: Literal["submit"] = "submit"


Answer = Approve | Deny | Submit
RunCommand = Stop | Answer
"""For a run that is going. A command that no longer applies does nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Resume:
    """Go on from where a run ended, with as much quota again if that is what ran out."""

    type: Literal["resume"] = "resume"


@dataclass(frozen=True, slots=True, kw_only=True)
class RetryCall:
    call_id: str
    type: Literal["retry_call"] = "retry_call"


@dataclass(frozen=True, slots=True, kw_only=True)
class Compact:
    """Summarise the conversation that overflowed, then go on."""

    type: Literal["compact"] = "compact"


@dataclass(frozen=True, slots=True, kw_only=True)
class NewChat:
    """Ask the run's question again, without the conversation before it."""

    type: Literal["new_chat"] = "new_chat"


@dataclass(frozen=True, slots=True, kw_only=True)
class AskAgain:
    """Put a replayed run's question to the model itself."""

    type: Literal["ask_again"] = "ask_again"


Settlement = Literal["apply", "force", "stop", "discard", "keep"]
"""What to do with a sandbox's changes and files, once its run has ended."""

FollowUp = Resume | RetryCall | Compact | NewChat | AskAgain
"""For a run that has ended. Each starts a new run."""
