"""Amazon Bedrock: a bearer key, or a signature from the credentials that botocore finds."""

import hashlib
import re
from dataclasses import replace
from typing import Any
from urllib.parse import SplitResult, urlsplit

from ..._values.secrets import register_keys
from ..presets import PRESETS, Preset
from .sign_in import SignIn, from_environment, place

_REGION_IN_HOST = r"bedrock-(?:runtime|mantle)(?:-fips)?\.([a-z0-9-]+)\."


def route(model: str, url: SplitResult) -> tuple[Preset, SplitResult]:
    root, preset = re.sub(r"/(anthropic|openai)(/v1)?$", "", url.path), PRESETS["bedrock"]
    if re.search("anthropic|claude", model) or url.path.startswith(f"{root}/anthropic"):
        return preset, url._replace(path=f"{root}/anthropic")
    if re.search(r"gpt-\d", model):
        preset = replace(preset, protocol="responses")
    else:
        preset = replace(preset, protocol="chat", pdfs=None, output="schema")
    return preset, url._replace(path=f"{root}/openai/v1")


class Aws(SignIn):
    source = "your AWS sign-in"
    advice = (
        "Run `aws sso login`, or set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK, and check that you "
        "may use this model"
    )
    extra, packages, variables = "bedrock", ("botocore",), ("AWS_",)

    async def locate(self, url: SplitResult) -> SplitResult:
        if "{region}" not in url.netloc:
            return url
        region = _named_region() or await self._with_session(_region)
        return url._replace(netloc=url.netloc.replace("{region}", region))

    def _open(self) -> Any:
        import botocore.session

        return botocore.session.Session()

    def _authorise(self, session: Any, url: str, body: bytes) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import NoCredentialsError

        if (found := session.get_credentials()) is None:
            raise NoCredentialsError
        keys = found.get_frozen_credentials()
        register_keys(keys.access_key, keys.secret_key, keys.token)
        host = urlsplit(url).hostname or ""
        named = re.search(_REGION_IN_HOST, host)
        service = "bedrock-mantle" if "bedrock-mantle" in host else "bedrock"
        request = AWSRequest(
            "POST", url, {"x-amz-content-sha256": hashlib.sha256(body).hexdigest()}, body
        )
        SigV4Auth(keys, service, named[1] if named else _region(session)).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}


def _named_region() -> str:
    region = from_environment("AWS_REGION", "AWS_DEFAULT_REGION")
    return region and place(region, "AWS region", "AWS_REGION")


def _region(session: Any) -> str:
    """botocore itself does not read AWS_REGION."""
    return _named_region() or place(
        session.get_config_variable("region"), "AWS region", "AWS_REGION"
    )
