"""From a model string to a model. Cheap: it runs at the start of every run."""

import base64
import difflib
import os
import re
from dataclasses import replace
from urllib.parse import SplitResult, unquote, urlsplit

from .._core.errors import ConfigError
from .._core.model import KeyFunction, Model
from .._core.text import advice
from .._core.usage import FREE, Price
from .._runtime import keys
from .clouds import azure, bedrock, vertex
from .credentials import Credentials, Key, checked
from .local.model import LocalModel
from .presets import COMPATIBLE, PRESETS, Preset
from .remote import RemoteModel
from .target import Target

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CLAUDE_CACHE_WRITE = 1.25
"""Times the input rate. We turn its cache on, so a price that does not mention it must cover it."""
_ENDPOINT = r"/(chat/completions|responses|api/chat)$|(?<=/v1)/messages$"
"""Consoles and examples show a request's whole address, and people paste that."""
_CHAT_VENDORS = {urlsplit(p.url).hostname: p for p in PRESETS.values() if p.protocol == "chat"}


def resolve_model(
    spec: str,
    *,
    base_url: str | None = None,
    api_key: str | KeyFunction | None = None,
    price: Price | None = None,
    key_source: str = "api_key=",
) -> Model:
    """`key_source` is what errors call `api_key`."""
    provider, colon, name = (part.strip() for part in spec.partition(":"))
    if provider == "local":
        if base_url:
            raise ConfigError(
                'The model "local" starts its own server and takes no base_url. '
                'For a server of yours, use the model "openai-chat:NAME".'
            )
        return LocalModel(name if colon else None, price or FREE)
    if provider not in PRESETS:
        raise _unknown(provider, name)
    if not name:
        raise ConfigError(f'The model "{provider}" lacks a name. Write it as "{provider}:NAME".')

    given = _base_url(provider, base_url)
    model, preset = name, PRESETS[provider]
    if provider == "openai-chat":
        preset = _chat_dialect(given)
    elif provider == "azure":
        preset, given = azure.route(name, given)
    elif provider == "bedrock":
        preset, given = bedrock.route(name, given)
    elif provider == "vertex":
        model, preset, given = vertex.route(name, given)
    target = _target(f"{provider}:{name}", model, preset, given, api_key, key_source)
    if credentials := _credentials(provider, target, api_key):
        source = target.key_source or credentials.source
        target = replace(target, credentials=credentials, key_source=source)
    if price is None and provider == "ollama" and not _is_ollama_cloud(target):
        price = FREE
    if price and price.cache_write is None and "claude" in name.lower():
        price = replace(price, cache_write=price.input * _CLAUDE_CACHE_WRITE)
    return RemoteModel(target, price)


def _unknown(provider: str, name: str) -> ConfigError:
    known = [*PRESETS, "local"]
    if close := difflib.get_close_matches(provider.lower(), known, n=1, cutoff=0.75):
        meant = close[0] if close[0] == "local" and not name else f"{close[0]}:{name or 'NAME'}"
        return ConfigError(f'There is no provider {provider!r}. Did you mean "{meant}"?')
    return ConfigError(
        f'There is no provider {provider!r}. Write the model as "local" or as "PROVIDER:NAME", '
        f"with one of {', '.join(PRESETS)}."
    )


def _base_url(provider: str, base_url: str | None) -> SplitResult:
    preset = PRESETS[provider]
    text = (base_url or os.environ.get(preset.url_variable) or preset.url).strip()
    if not text:
        raise ConfigError(
            f"{provider} needs your resource's address. "
            f"Set {preset.url_variable}{advice(' or pass base_url=', '')}."
        )
    bare_host = provider == "ollama" and "://" not in text
    try:
        url = urlsplit(f"http://{text}" if bare_host else text)
        if bare_host:
            host = url.netloc if url.hostname else f"127.0.0.1{url.netloc}"
            url = url._replace(netloc=host if url.port else f"{host}:11434")
        valid = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        valid = False
    if not valid:  # the text is not repeated, since it may hold a password
        raise ConfigError(
            f"{'base_url' if base_url else preset.url_variable} is not an HTTP address. "
            "Write it as in http://localhost:8000/v1."
        )
    path = re.sub(_ENDPOINT, "", url.path.rstrip("/"))
    if provider in ("anthropic", "ollama"):
        path = path.removesuffix("/v1")
    return url._replace(path=path, fragment="")


def _chat_dialect(url: SplitResult) -> Preset:
    preset = _CHAT_VENDORS.get(url.hostname, COMPATIBLE)
    # "openai-chat" names a protocol, so a stranger's server does not get the user's OpenAI key.
    paired = os.environ.get("OPENAI_BASE_URL") and _base_url("openai-chat", None).netloc
    if url.hostname not in _LOOPBACK and url.netloc != paired:
        return preset
    variables = (*preset.key_variables, *PRESETS["openai-chat"].key_variables)
    return replace(preset, key_variables=variables)


def _target(
    name: str, model: str, preset: Preset, url: SplitResult, api_key: object, given_as: str
) -> Target:
    headers = {h: os.environ[v] for h, v in preset.header_variables if os.environ.get(v)}
    secrets = []
    if url.username:
        password = unquote(url.password or "")
        login = base64.b64encode(f"{unquote(url.username)}:{password}".encode()).decode()
        headers["authorization"] = f"Basic {login}"
        secrets += [password, login]
    url = url._replace(netloc=url.netloc.rpartition("@")[2])
    source, key = _key(preset, api_key if isinstance(api_key, str) else None, given_as)
    # On a server of no known vendor, a key given for that very address comes before OpenAI's.
    if not api_key and (not key or (preset.protocol == "chat" and not preset.url)):
        kept = keys.kept_key(url._replace(query="").geturl())
        source, key = (f"the key given to {keys.command()}", kept) if kept else (source, key)
    if callable(api_key):
        source, key = "", ""
    if key:
        is_token = source.endswith("_TOKEN") or key.startswith("eyJ")  # as Entra's begin
        header = "authorization" if is_token else preset.key_header
        value = f"Bearer {key}" if header == "authorization" else key
        if api_key or header not in headers:
            headers[header] = value
        secrets.append(key)
    return Target(
        name=name,
        model=model,
        preset=preset,
        url=url,
        headers=headers,
        secrets=tuple(secrets),
        key_source=source,
    )


def _key(preset: Preset, api_key: str | None, given_as: str) -> tuple[str, str]:
    """Where the key came from, and the key."""
    found = {given_as: api_key} | {name: os.environ.get(name) for name in preset.key_variables}
    for source, value in found.items():
        if key := (value or "").strip():
            return source, checked(key, source)
    return "", ""


def _credentials(
    provider: str, target: Target, api_key: str | KeyFunction | None
) -> Credentials | None:
    function = Key(api_key) if callable(api_key) else None
    if provider in ("bedrock", "vertex"):
        key = Key(target.secrets[-1]) if target.key_source else function
        return bedrock.Aws(key) if provider == "bedrock" else vertex.Google(key)
    if provider == "azure" and not (function or target.secrets) and azure.takes_entra(target.url):
        return azure.Entra()
    return function


def _is_ollama_cloud(target: Target) -> bool:
    hosted = f".{target.url.hostname}".endswith(".ollama.com")
    return hosted or target.model.endswith((":cloud", "-cloud"))
