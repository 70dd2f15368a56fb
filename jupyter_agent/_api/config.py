"""Settings, from Jupyter's config files, then the environment, then IPython's own config."""

import functools
import os

from traitlets import Bool, Int, Unicode
from traitlets.config import Application, Config, Configurable

_FROM_ENVIRONMENT = {"model": "JUPYTER_AGENT_MODEL", "base_url": "JUPYTER_AGENT_BASE_URL"}


class JupyterAgent(Configurable):
    model = Unicode("local", help="The model of an Agent that names none.").tag(config=True)
    base_url = Unicode("", help="Where that model's server is.").tag(config=True)
    max_concurrent_requests = Int(
        64, min=1, help="The most model requests in flight at once, across all runs."
    ).tag(config=True)
    recent_cells = Int(
        3, min=0, max=20, help="How many of the latest cells %%agent shows the model."
    ).tag(config=True)
    last_error = Bool(True, help="Whether %%agent shows the model the last error.").tag(config=True)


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
    if shell_config:
        values |= shell_config.get("JupyterAgent", {})
    return JupyterAgent(config=Config(JupyterAgent=values))
