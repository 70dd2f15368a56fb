"""Settings, from Jupyter's config files, then the environment, then IPython's own config."""

import functools
import os
from collections.abc import Mapping
from typing import TypeVar

from traitlets import Any, Bool, Int, Unicode
from traitlets.config import Application, Config, Configurable

from .._core.errors import ConfigError
from .._core.model import served_by
from .._core.quota import Quota, given
from .._core.usage import Price
from .._values.scrubbing import register_settings
from .._values.secrets import register

T = TypeVar("T")

OF_THE_MODEL = ("settings", "price")
"""They would be wrong for any other model than the one that they were given with."""

_FROM_ENVIRONMENT = {
    name: f"JUPYTER_AGENT_{name.upper()}" for name in ("model", "base_url", "home")
}
_SWITCH = {"on": True, "1": True, "true": True, "off": False, "0": False, "false": False}


class JupyterAgent(Configurable):
    model = Unicode("local", help="The model of an Agent that names none.").tag(config=True)
    base_url = Unicode("", help="Where that model's server is.").tag(config=True)
    settings = Any(None, help="That model's settings, as a dict.").tag(config=True)
    price = Any(None, help="That model's price: a Price, or a dict of its fields.").tag(config=True)
    quota = Any(None, help="The default limits: a Quota, or a dict of its fields.").tag(config=True)
    max_concurrent_requests = Int(
        64, min=1, help="The most model requests in flight at once, across all runs."
    ).tag(config=True)
    recent_cells = Int(
        None,
        min=0,
        allow_none=True,
        help="The most code cells that %%agent shows the model. 0 also leaves out the Markdown.",
    ).tag(config=True)
    outline_kb = Int(
        16, min=2, max=100, help="The most that %%agent sends of the notebook in one turn."
    ).tag(config=True)
    markdown_cells = Bool(True, help="Whether %%agent shows the model Markdown.").tag(config=True)
    cell_outputs = Bool(True, help="Whether %%agent shows the model outputs.").tag(config=True)
    last_error = Bool(True, help="Whether %%agent shows the model the last error.").tag(config=True)
    agents_md = Bool(True, help="Whether AGENTS.md joins the instructions.").tag(config=True)
    home = Unicode("", help="The store's folder, if not Jupyter's data folder.").tag(config=True)
    store = Bool(True, help="Whether runs are stored.").tag(config=True)
    store_mb = Int(4096, min=1, help="The most that the store may grow to.").tag(config=True)

    chosen_model = ""
    """The command line's `--model`. It stands in for `model`, which `base_url` still belongs to."""

    bypassed = ""
    """The provider whose `base_url` was dropped, since a later source named another's model."""

    @property
    def names_a_model(self) -> bool:
        return bool(self.chosen_model or "model" in self.config.JupyterAgent)

    @functools.cached_property
    def model_settings(self) -> Mapping[str, object]:
        settings = _made("settings", self.settings, dict, '{"reasoning": "low"}') or {}
        register_settings(settings)
        return settings

    @functools.cached_property
    def model_price(self) -> Price | None:
        return _made("price", self.price, Price, '{"input": 3, "output": 15}')

    @functools.cached_property
    def default_quota(self) -> Quota | None:
        quota = _made("quota", self.quota, Quota, '{"usd": 5, "steps": 50}')
        if quota and "budget" in given(quota):
            raise ConfigError("JupyterAgent.quota takes no budget. Give that to an Agent's quota.")
        return quota


def _made(name: str, value: object, kind: type[T], example: str) -> T | None:
    if value is None or isinstance(value, kind):
        return value
    try:
        return kind(**value)  # type: ignore[arg-type]
    except (TypeError, ConfigError) as error:
        why = str(error).rpartition("__init__() ")[2] if isinstance(value, Mapping) else "no dict"
        raise ConfigError(
            f"JupyterAgent.{name} is not valid ({why.rstrip('.')}). Write it as in {example}."
        ) from None


@functools.cache
def from_files() -> Config:
    from jupyter_core.paths import jupyter_config_path

    # Never the working folder: a config file is a program, and a notebook's neighbours are not.
    loader = Application()
    loader.load_config_file("jupyter_config", path=jupyter_config_path())
    return loader.config


def _put_over(values: dict[str, object], above: Mapping[str, object]) -> None:
    if "model" in values and above.get("model", values["model"]) != values["model"]:
        values |= dict.fromkeys(OF_THE_MODEL)
        old, new = (served_by(str(each["model"])) for each in (values, above))
        if old != new and values.get("base_url"):  # one provider's key must not go to another
            values |= {"base_url": "", "bypassed": old}
    if "base_url" in above:
        values.pop("bypassed", None)
    values |= above


def load_settings(shell_config: Config | None) -> JupyterAgent:
    values = dict(from_files().get("JupyterAgent", {}))
    _put_over(
        values, {n: os.environ[key] for n, key in _FROM_ENVIRONMENT.items() if os.getenv(key)}
    )
    if switch := os.getenv("JUPYTER_AGENT_STORE"):
        if switch.lower() not in _SWITCH:
            raise ConfigError(f"JUPYTER_AGENT_STORE cannot be {switch!r}. Set it to on or off.")
        values["store"] = _SWITCH[switch.lower()]
    if shell_config:
        _put_over(values, shell_config.get("JupyterAgent", {}))
    bypassed = values.pop("bypassed", "")
    settings = JupyterAgent(config=Config(JupyterAgent=values))
    settings.bypassed = bypassed
    register({"base_url": settings.base_url})
    return settings
