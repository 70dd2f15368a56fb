"""Google Vertex AI, with the default credentials that google-auth finds."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import SplitResult

from ..._values.secrets import register_keys
from ..presets import PRESETS, Preset
from .sign_in import SignIn, from_environment, place

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_GLOBAL_HOST = "aiplatform.googleapis.com"
_PLACE = "/projects/{project}/locations/{location}"


def route(model: str, url: SplitResult) -> tuple[str, Preset, SplitResult]:
    """Also the server's name for the model."""
    path, preset = url.path, PRESETS["vertex"]
    if "/projects/" not in path:
        path = (path or "/v1") + _PLACE
    if "claude" in model:
        preset = replace(preset, model_in_path=True)
        return model, preset, url._replace(path=f"{path}/publishers/anthropic")
    if re.match(r"gpt-\d", model):
        preset = replace(preset, protocol="responses")
        return model, preset, url._replace(path=f"{path}/publishers/openai/v1")
    model = model if "/" in model else f"google/{model}"
    like = PRESETS["gemini"] if model.startswith("google/") else Preset()
    preset = replace(like, url=preset.url, key_variables=())
    return model, preset, url._replace(path=f"{path}/endpoints/openapi")


class Google(SignIn):
    source = "your Google sign-in"
    advice = (
        "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS, and "
        "check that you may use this model"
    )
    extra, packages, variables = "vertex", ("google", "google.auth"), ("GOOGLE_", "CLOUDSDK_")

    async def locate(self, url: SplitResult) -> SplitResult:
        if _PLACE not in url.path:
            return url
        project = from_environment("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")
        if not project and not self._key:
            project = await self._with_session(lambda found: found[1])
        project = place(project, "Google Cloud project", "GOOGLE_CLOUD_PROJECT")
        location = from_environment("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION") or "global"
        location = place(location, "Google Cloud location", "GOOGLE_CLOUD_LOCATION")
        if url.netloc == _GLOBAL_HOST and location in ("us", "eu"):
            url = url._replace(netloc=f"aiplatform.{location}.rep.googleapis.com")
        elif url.netloc == _GLOBAL_HOST and location != "global":
            url = url._replace(netloc=f"{location}-{_GLOBAL_HOST}")
        known = _PLACE.format(project=project, location=location)
        return url._replace(path=url.path.replace(_PLACE, known))

    def _open(self) -> Any:
        import google.auth

        credentials, project = google.auth.default(scopes=[_SCOPE])
        register_keys(*(getattr(credentials, n, None) for n in ("refresh_token", "client_secret")))
        return credentials, project

    def _authorise(self, session: Any, url: str, body: bytes) -> dict[str, str]:
        from google.auth.transport.requests import Request

        headers: dict[str, str] = {}
        session[0].before_request(Request(), "POST", url, headers)
        register_keys(session[0].token)
        return headers
