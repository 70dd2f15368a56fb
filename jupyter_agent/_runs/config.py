"""Settings, from Jupyter's config files, then the environment, then IPython's own config."""

import functools
import os

from traitlets import Bool, Int, Unicode
from traitlets.config import Application, Config, Configurable

from .._core.errors import ConfigError
from .._values.secrets import register

_FROM_ENVIRONMENT = {
    name: f"JUPYTER_AGENT_{name.upper()}" for name in ("model", "base_url", "home")
}
_SWITCH = {"on": True, "1": True, "true": True, "off": False, "0": False, "false": False}


class JupyterAgent(Configurable):
    model = Unicode("local", help="The model of an Agent that names none.").tag(config=True)
    base_url = Unicode("", help="Where that model's server is.").tag(config=True)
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

    @property
    def names_a_model(self) -> bool:
        return bool(self.chosen_model or "model" in self.config.JupyterAgent)


@functools.cache
def _from_files() -> Config:
    from jupyter_core.paths import jupyter_config_path

    # Never the working folder: a config file is a program, and a notebook's neighbours are not.
    loader = Application()
    loader.load_config_file("jupyter_config", path=jupyter_config_path())
    return loader.config


def load_settings(shell_config: Config | None) -> JupyterAgent:
    values = dict(_from_files().get("JupyterAgent", {}))
    values |= {name: os.environ[key] for name, key in _FROM_ENVIRONMENT.items() if os.getenv(key)}
    if switch := os.getenv("JUPYTER_AGENT_STORE"):
        if switch.lower() not in _SWITCH:
            raise ConfigError(f"JUPYTER_AGENT_STORE cannot be {switch!r}. Set it to on or off.")
        values["store"] = _SWITCH[switch.lower()]
    if shell_config:
        values |= shell_config.get("JupyterAgent", {})
    settings = JupyterAgent(config=Config(JupyterAgent=values))
    register({"base_url": settings.base_url})
    return settings
