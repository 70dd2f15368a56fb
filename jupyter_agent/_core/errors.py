"""Every error that we raise on purpose. Each message names the cause and the fix.

AgentError
    ConfigError
        StoreError          the store cannot be read or written
    QuotaExceeded
    Refused
    RunCancelled
    ModelError
        NetworkError        the server is unreachable, failing or stalled, or its reply broke off
        RateLimited
        AuthenticationError
        CreditExhausted
        ContextOverflow
        OutputError         the answer never matched `output=`
KeyboardInterrupt
    RunInterrupted
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

Code = Literal[
    "",
    "interrupt",
    "watcher",
    "file_changed",
    "other_limit",
    "large_prompt",
    "bad_attachment",
    "node_changed",
]
"""Stopped by an interrupt, with its watcher, or since its watched file changed.
Ended by a limit that is not the run's own.
Refused, since the prompt alone passes the window or the quota.
Not sent, since a file in the prompt cannot be read. Other prompts would not meet that."""


class ExpectedEnding:
    """Makes IPython print one line: a traceback would only show our frames, and slowly."""

    run: Any = None
    """The `Run` with the partial work, if one had started."""

    _scrub: ClassVar[Callable[[str], str]] = str
    """The scrubber, which lies above this layer, puts itself here."""

    def __init__(self, *args: object) -> None:
        scrub = ExpectedEnding._scrub
        super().__init__(*(scrub(each) if isinstance(each, str) else each for each in args))

    def __reduce__(self) -> tuple[Any, ...]:
        """Without its run, so that a pool's worker can send it back."""
        state = {name: value for name, value in vars(self).items() if name != "run"}
        return _rebuilt, (type(self), *getattr(self, "args", ())), state

    def _render_traceback_(self) -> list[str]:
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


def _rebuilt(kind: type[BaseException], *args: object) -> BaseException:
    return kind.__new__(kind, *args)  # a subclass's `__init__` may take other arguments


class AgentError(ExpectedEnding, Exception):
    """The base of this package's errors. `run` holds the partial work.

    Its text is `problem` and then `fix`. Code that tells errors apart uses their type or `code`.
    """

    def __init__(self, *args: object, fix: str = "", code: Code = "") -> None:
        super().__init__(*args)
        self.problem, self.fix, self.code = str(self), ExpectedEnding._scrub(fix), code
        if fix:
            self.args = (f"{self.problem} {self.fix}",)


class ConfigError(AgentError):
    """Something in the set-up is wrong or missing."""


class StoreError(ConfigError):
    """The store is off, full, read-only, damaged or newer than this version."""


class QuotaExceeded(AgentError):
    """A limit ran out. `limit` is the `Quota` field's name, or "repeats"."""

    _is_beyond = False
    """Whether the request would pass the limit even with nothing spent."""

    def __init__(
        self, message: str, limit: str = "", *, needed: float = 0, fix: str = "", code: Code = ""
    ) -> None:
        super().__init__(message, fix=fix, code=code)
        self.limit = limit
        self.needed = needed
        """The least that the limit would have to be for the next step."""


class Refused(AgentError):
    """Middleware raises this to refuse a run, a request or a tool call."""


class RunCancelled(AgentError):
    """The run was stopped by Stop, `run.cancel()` or its parent."""


class RunInterrupted(ExpectedEnding, KeyboardInterrupt):
    """The run was stopped by a kernel interrupt or Ctrl-C."""


class ModelError(AgentError):
    """The model gave no usable reply.

    `refused` means that the server never began on the request, so that it cost nothing.
    """

    retryable = False
    _for_all = False
    """Whether any other prompt would meet it too, so that a batch should stop."""
    _blames_cap = False
    """Whether the server named the output cap as what it would not take."""

    def __init__(
        self,
        message: str,
        *,
        retryable: bool | None = None,
        retry_after: float | None = None,
        refused: bool = False,
    ) -> None:
        super().__init__(message)
        if retryable is not None:
            self.retryable = retryable
        self.retry_after = retry_after
        self.refused = refused


class NetworkError(ModelError):
    """The server is unreachable, failing or stalled, or its reply broke off."""

    retryable = True


class RateLimited(ModelError):
    """Too many requests. A tool may raise it too, to be run again after `retry_after` seconds."""

    retryable = True


class AuthenticationError(ModelError):
    """The key is missing, wrong or not allowed to use this model."""

    _for_all = True


class CreditExhausted(ModelError):
    """The account has no credit left."""

    _for_all = True


class ContextOverflow(ModelError):
    """The conversation no longer fits the model's window."""

    window: int | None = None
    """Its size in tokens, if the server said."""


class OutputError(ModelError):
    """The answer did not match `output=`, even after repairs."""


def interrupted() -> RunCancelled:
    return RunCancelled("Interrupted.", code="interrupt")


def check_rules(rules: Mapping[str, tuple[object, str]], shown: Callable[[str], str]) -> None:
    """By argument, whether it is valid and what is wanted. `shown` words one as it was given."""
    for name, (valid, wanted) in rules.items():
        if not valid:
            raise ConfigError(f"{shown(name)} is not valid. Give {wanted}.")


def missing_extra(feature: str, extra: str) -> ConfigError:
    return ConfigError(
        f"{feature} needs the `{extra}` extra of jupyter-agent-runtime. "
        f'Run pip install ".[{extra}]" in a clone of the project.'
    )


def check_on_change(value: object) -> None:
    if value not in (None, "keep", "redo"):
        raise ConfigError(f'on_change={value!r} is not valid. Give "keep" or "redo".')
