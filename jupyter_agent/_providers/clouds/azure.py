"""Azure: a key, or an Entra token from the sign-in that azure-identity finds."""

import os
import re
from dataclasses import replace
from typing import Any
from urllib.parse import SplitResult

from ..credentials import bearer
from ..presets import PRESETS, Preset
from .sign_in import SignIn

_HOSTS = r"\.(openai|cognitiveservices|services\.ai)\.azure\.com$"
_PORTAL_PATH = r"(?<=/openai)/deployments/[^/]+$"
"""As in the address that the portal gives for a deployment."""
_CLAUDE_PATH = r"/anthropic(/v1)?$"


def route(model: str, url: SplitResult) -> tuple[Preset, SplitResult]:
    preset, path = PRESETS["azure"], re.sub(_PORTAL_PATH, "", url.path)
    if not path.endswith("/v1"):  # the dated versions are of the older routes
        url = url._replace(query=re.sub(r"(^|&)api-version=\d[^&]*", "", url.query).lstrip("&"))
    names_claude = "claude" in model.lower() and not path.endswith("/v1")
    if names_claude or re.search(_CLAUDE_PATH, path):
        root = re.sub(f"{_CLAUDE_PATH}|/openai$", "", path)
        host = re.sub(_HOSTS, ".services.ai.azure.com", url.netloc)
        keys = ("ANTHROPIC_FOUNDRY_API_KEY", *preset.key_variables)
        preset = replace(preset, protocol="anthropic", key_header="x-api-key", key_variables=keys)
        return preset, url._replace(netloc=host, path=f"{root}/anthropic")
    if not path.endswith("/v1"):
        path = path.removesuffix("/openai") + "/openai/v1"
    return preset, url._replace(path=path)


def takes_entra(url: SplitResult) -> bool:
    """A gateway gets the user's identity only if they ask for that."""
    return bool(re.search(_HOSTS, url.hostname or "") or os.getenv("AZURE_TOKEN_CREDENTIALS"))


class Entra(SignIn):
    source = "your Azure sign-in"
    advice = "Run `az login` and check your role on the resource, or set AZURE_OPENAI_API_KEY"
    extra, packages, variables = "azure", ("azure", "azure.identity"), ("AZURE_",)

    def _open(self) -> Any:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider

        credential = DefaultAzureCredential()
        return {
            host: get_bearer_token_provider(credential, f"https://{host}.azure.com/.default")
            for host in ("ai", "cognitiveservices")
        }

    def _authorise(self, session: Any, url: str, body: bytes) -> dict[str, str]:
        return bearer(session["ai" if "/anthropic/" in url else "cognitiveservices"]())
