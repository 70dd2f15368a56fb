"""An agent's fields, their checks, and the plan that they come to. `Agent` adds the verbs."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Self

from .._core.errors import ConfigError, check_rules
from .._core.instructions import DATA_ANALYST
from .._core.model import KeyFunction, Model, served_by
from .._core.quota import Quota
from .._core.text import counted, one_line
from .._core.tool import Tool, Toolset
from .._core.usage import Price
from .._runtime.calls.foreign import refuse_foreign
from .._runtime.calls.functions import as_tool
from .._runtime.calls.reloading import Reading
from .._runtime.model.output import OutputType
from .._runtime.model.plan import Plan, add_tool
from .._runtime.run.middleware import check_middleware
from .._values.scrubbing import register_settings
from .._values.secrets import refuse_key, register, register_keys
from .memory import INSTRUCTIONS as MEMORY_INSTRUCTIONS
from .memory import Memory, memory_tools
from .routes import Route, check_no_bypass, configured_url
from .small_model import adapt
from .worked_examples import with_examples

if TYPE_CHECKING:
    from .._runs.config import JupyterAgent


@dataclass(frozen=True, eq=False, repr=False)
class AgentSpec:
    model: str | Model | None = None
    _: KW_ONLY
    name: str = "agent"
    instructions: str = ""
    tools: Sequence[Any] = ()
    quota: Quota = field(default_factory=Quota)
    output: Any = None
    approve: Literal["ask", "auto"] | None = None
    base_url: str | None = None
    api_key: InitVar[str | KeyFunction | None] = None
    price: Price | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    middleware: Sequence[object] = ()
    replay: bool | None = None
    memory: str | None = None

    _names_tools = False
    """Whether `tools=` was given, if only as an empty list."""

    def __post_init__(self, api_key: str | KeyFunction | None) -> None:
        for each in dataclasses.fields(self):
            if getattr(self, each.name) is None:  # as good as leaving it out
                make = each.default_factory
                self._set(each.name, make() if callable(make) else each.default)
        refuse_foreign(self.tools)  # one that is not in a list may pass for a list of its fields
        _check(self, api_key)
        register_keys(None if callable(api_key) else api_key)
        register({"base_url": self.base_url or ""})
        register_settings(self.settings)
        refuse_key(self.name, "agent")
        self._set("_names_tools", not isinstance(self.tools, tuple) or bool(self.tools))
        self._set("tools", tuple(self.tools))
        self._set("middleware", tuple(self.middleware))
        self._set("settings", MappingProxyType(dict(self.settings)))
        for middleware in self.middleware:
            check_middleware(middleware)
        self._assemble(api_key)

    def _assemble(self, api_key: str | KeyFunction | None) -> "_Parts":
        sources = tuple(map(_as_source, self.tools))
        readings = tuple(Reading(each) for each in self.tools if _is_function(each))
        if self.memory is not None:
            sources += tuple(memory_tools(Memory(self.memory)))
        named: dict[str, Tool] = {}
        for source in sources:
            if isinstance(source, Tool):
                add_tool(named, source)
        output = None if self.output is None or self.output is str else OutputType(self.output)
        self._set("_assembled", parts := _Parts(sources, output, api_key, readings))
        return parts

    def __repr__(self) -> str:
        model = getattr(self.model, "name", self.model)
        tools = counted(len(self.tools), "tool")
        return f"<Agent {self.name!r} on {model or 'the default model'}, {tools}>"

    @property
    def _parts(self) -> "_Parts":
        """Made again if a tool's function was reloaded. A run keeps those that it began with."""
        parts: _Parts = vars(self)["_assembled"]
        if all(each.is_current for each in parts.readings):
            return parts
        return self._assemble(parts.api_key)

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _with(self, **changes: Any) -> Self:
        changes.setdefault("api_key", self._parts.api_key)
        return replace(self, **changes)

    def _as_tool(self) -> Tool:
        """As another's sub-agent. That takes a launch, which lies above this module."""
        raise NotImplementedError

    @property
    def _withholds(self) -> frozenset[Hashable]:
        """A sub-agent's limits count, since what its parent is told can be passed on to it."""
        own = (tool.withholds for tool in self._parts.tools if isinstance(tool, Tool))
        below = (tool._withholds for tool in self.tools if isinstance(tool, AgentSpec))
        return frozenset(filter(None, own)).union(*below)

    def _route(self, configured: "JupyterAgent", chosen: str) -> Route:
        model = str(getattr(self.model, "name", self.model) or configured.model)
        is_switched = chosen not in ("", model)
        base_url = self.base_url or configured_url(
            served_by(model) if is_switched else model, configured
        )
        if not (self.model or base_url or is_switched):
            check_no_bypass(model, configured)
        price, settings = self.price, self.settings
        if model == configured.model and (configured.price or configured.settings):
            _check_sizes(configured.model_settings)
            price, settings = (
                price or configured.model_price,
                {**configured.model_settings, **settings},
            )
        route = Route(model, base_url, self._parts.api_key, price, settings)
        return route.switched(chosen) if is_switched else route

    def _on(self, model: str, configured: "JupyterAgent") -> Self:
        """For `%%agent --model`."""
        return self._with(**vars(self._route(configured, model)))

    def _plan(self, configured: "JupyterAgent") -> Plan:
        model, price, settings = self.model, self.price, self.settings
        if model is None or isinstance(model, str):
            from .._providers import resolve_model

            route = self._route(configured, "" if model else configured.chosen_model)
            model = resolve_model(
                route.model, base_url=route.base_url, api_key=route.api_key, price=route.price
            )
            price, settings = route.price and getattr(model, "price", None), route.settings
        instructions = [self.instructions, self.memory and MEMORY_INSTRUCTIONS]
        plan = Plan(
            model=model,
            price=price,
            instructions="\n\n".join(filter(None, instructions)),
            tools=self._parts.tools,
            output=self._parts.output,
            settings=settings,
            middleware=self.middleware,
            withholds=self._withholds,
            standard_instructions=DATA_ANALYST,
            model_is_default=not (self.model or configured.names_a_model),
        )
        return with_examples(adapt(plan))


@dataclass(frozen=True, repr=False)
class _Parts:
    tools: tuple[Tool | Toolset, ...]
    output: OutputType | None
    api_key: str | KeyFunction | None
    readings: tuple[Reading, ...]


def _check(agent: AgentSpec, api_key: object) -> None:
    def is_list(value: object) -> bool:
        return isinstance(value, Iterable) and not isinstance(value, str | Mapping)

    model = agent.model
    is_port = hasattr(model, "stream") and isinstance(getattr(model, "name", None), str)
    rules = {
        "model": (isinstance(model, str | None) or is_port, 'a name such as "local"'),
        "name": (isinstance(agent.name, str) and agent.name != "", "text"),
        "instructions": (isinstance(agent.instructions, str), "text"),
        "tools": (is_list(agent.tools), "a list, as in tools=[python()]"),
        "quota": (isinstance(agent.quota, Quota), "a Quota, such as Quota(usd=0.5)"),
        "approve": (agent.approve in (None, "ask", "auto"), '"ask" or "auto"'),
        "base_url": (isinstance(agent.base_url, str | None), "a URL as text"),
        "api_key": (isinstance(api_key, str | None) or callable(api_key), "text or a function"),
        "price": (isinstance(agent.price, Price | None), "a Price, such as Price(3, 15)"),
        "settings": (isinstance(agent.settings, Mapping), "a dict"),
        "middleware": (is_list(agent.middleware), "a list"),
        "replay": (isinstance(agent.replay, bool | None), "True or False"),
    }
    check_rules(rules, lambda name: f"Agent({name}=...)")
    _check_sizes(agent.settings)


def _check_sizes(settings: Mapping[str, Any]) -> None:
    for name in ("max_tokens", "context_window"):
        size = settings.get(name, 1)
        if type(size) is not int or size < 1:
            raise ConfigError(
                f"settings[{name!r}] cannot be {size!r}. Give a whole number above 0."
            )


def _is_function(given: Any) -> bool:
    return isinstance(given, type) or not isinstance(given, Tool | Toolset | AgentSpec)


def _as_source(given: Any) -> Tool | Toolset:
    if isinstance(given, Tool):
        return given
    if isinstance(given, AgentSpec):
        return given._as_tool()
    refuse_foreign(given)
    if isinstance(given, Toolset) and not isinstance(given, type):
        return given
    if not callable(given):
        name = getattr(given, "name", None)
        shown = f"`{name}`" if isinstance(name, str) else repr(given)
        raise ConfigError(f"{one_line(shown, 80)} is not a tool. Give a function or an Agent.")
    if str(getattr(given, "__module__", "")).startswith("jupyter_agent.tools"):
        raise ConfigError(f"`{given.__name__}` makes a tool. Call it: {given.__name__}(...).")
    return as_tool(given)
