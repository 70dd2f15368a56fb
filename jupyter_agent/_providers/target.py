"""Where a model's requests go, and the secrets that go with them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl

from .._core.text import advice
from .._runtime import keys
from .._values.secrets import register, register_keys, scrub_error
from .credentials import Credentials
from .presets import Preset

_SHORTEST_REAL_KEY = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    name: str
    """The model string, for people."""
    model: str
    """The server's name for the model."""
    preset: Preset
    url: SplitResult = field(repr=False)
    """The base URL, without user name or password."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    key_source: str = ""
    """`api_key=` or a variable's name. Empty if there is no key."""
    credentials: Credentials | None = field(default=None, repr=False)
    """In place of a key that stays the same."""

    def __post_init__(self) -> None:
        register_keys(*self.secrets)
        register({"base_url": self.url.geturl()})

    @property
    def address(self) -> str:
        """The base URL as it may be shown: a query can hold a key."""
        return self.url._replace(query="").geturl()

    @property
    def is_vendor(self) -> bool:
        """Whether this is the preset's own server, and not a gateway or a look-alike."""
        return self.address == self.preset.url

    @property
    def lacks_key(self) -> bool:
        has_key = self.secrets or self.credentials
        return self.is_vendor and self.url.scheme == "https" and not has_key

    @property
    def owner(self) -> str:
        """The key for opaque fields, which only the model that made them may get back."""
        return f"{self.preset.protocol}:{self.model}@{self.url.hostname}"

    @property
    def key_advice(self) -> str:
        if self.credentials and not self.secrets:
            return self.credentials.advice
        if self.key_source:
            return f"Check {self.key_source}"
        variables = self.preset.key_variables
        if variables:
            ways = advice(f", run {keys.command()} or pass api_key=", f" or run {keys.command()}")
            return f"Set {variables[0]}{ways}"
        return advice("Pass api_key=", "Set OPENAI_BASE_URL to that server, and OPENAI_API_KEY")

    def redact(self, text: str, headers: Iterable[str] = ()) -> str:
        """Servers echo what they were sent, so hide every value that may be a key."""
        values = [*headers, *(value for _, value in parse_qsl(self.url.query))]
        likely = [
            word for each in values for word in each.split() if len(word) >= _SHORTEST_REAL_KEY
        ]
        return scrub_error(text, [*self.secrets, *likely])
