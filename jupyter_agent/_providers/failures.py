"""From what went wrong on the wire to the error that says what to do about it."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .._core.errors import (
    AuthenticationError,
    ContextOverflow,
    CreditExhausted,
    ModelError,
    NetworkError,
    RateLimited,
)
from .._core.text import argument, one_line, setting
from .._runtime.run.retrying import retry_after
from .target import Target


@dataclass(eq=False)
class TransportFailure(Exception):
    kind: Literal["certificate", "connect", "stalled", "dropped"]
    """With the first two, nothing was sent."""
    detail: str = ""
    proxy: str = ""


class ImagesRefused(ModelError):
    """The model reads text only."""


class ImageRejected(ModelError):
    """The model reads images, but not one of these, or not so many."""

    too_many = False


class PdfRejected(ModelError):
    """The model reads PDFs, but not one of these, or not so many pages."""


def _any_of(*patterns: str) -> str:
    return "(?i)" + "|".join(patterns)


_NO_CREDIT = _any_of(
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_(exceeded|reached)",
    "usage_limit_exceeded",
    "credit balance is too low",
    "billing_error",
    "prepayment credits are depleted",
    "reached your specified (workspace )?API usage limit",
    r"key limit exceeded \(\w+ limit\)",
)
_BAD_KEY = _any_of("invalid_api_key", "authentication_error", "api.key.(not valid|invalid)")
_OVERFLOW = _any_of(
    "context_length_exceeded",
    "exceed_context_size_error",
    "prompt (is )?too long",
    "exceed context limit",
    "maximum context length",
    "exceeds the maximum number of tokens allowed",
    "reduce the length",
    "(greater than|longer than|exceeds) the (available )?context (length|size|window)",
    "request_too_large",
    "input is too long",
)
_WINDOW = r"(?:context (?:length|size|window) (?:is |of |\()|tokens allowed \(|> )(\d{3,9})"
_MODERATED = _any_of("flagged", "moderation", r"content.(management.)?(policy|filter)")
_MISALIGNED = "misalignment_policy_violation"
_POLICY = _any_of(_MISALIGNED, "bio_policy", "cyber_policy")
_BAD_IMAGE = _any_of(
    "invalid_(base64_)?image|unsupported_image|empty_image",
    "image_(too_|parse_error|file_too_large|content_policy)",
    r"image\.source|(could not|unable to) process (input )?image",
    "image (you provided|exceeds|dimensions)",
)
_MANY_IMAGES = _any_of(r"too many images|too much media|number of images|at most [1-9]\d* image")
_BAD_PDF = _any_of(r"PDF (pages|specified)|pdf\.source|invalid_file|document has no pages")
_CAP = _any_of(r"max_?(completion|output|new)?_?tokens", "maximum tokens")
_TOO_FAST = _any_of("rate_limit", "too_many_requests")
_NO_IMAGES = _any_of(
    r"(not|n't|no endpoints found that) support\w* (image|vision|multimodal)",
    r"image\w* (inputs? )?(is|are) (not|only) (supported|enabled)",
    "not a multimodal model|at most 0 image",
    "required for image input",
    "unknown variant .image_url",
    r"content.? must be a string",
)
_BAD_GENERATION = _any_of("tool_use_failed", "json_validate_failed", "malformed_function_call")
# llama.cpp answers 500 to requests that can never work.
_PERMANENT = _any_of("--jinja", "jinja exception", "failed to parse (tool call|messages|tools)")
# A gateway that gave up on a request which it had passed on.
_GAVE_UP = _any_of("time.?out", "timed out", "deadline", "reset", "terminat", "disconnect")
_INVALID = _any_of(
    "invalid_(request|prompt)", "(not_found|permission)_error", "data_residency_mismatch"
)


def reported(
    target: Target,
    body: Any,
    *,
    status: int | None = None,
    headers: Mapping[str, str] | None = None,
    sent: Iterable[str] = (),
    cap: int = 0,
) -> ModelError:
    """The error for a response with a failing `status`, or for an error inside a stream.

    `sent` holds the values of the user's own headers, which the server may echo. `cap` is the
    request's output cap.
    """
    headers = headers or {}
    said = one_line(target.redact(_message(body), sent)).rstrip(".")
    labels = [f"HTTP {status}"] if status else []
    detail = ": ".join(filter(None, [*labels, said])) or "no reason given"
    if status and 300 <= status < 400:
        return _redirected(target, status, headers.get("location", ""), sent)
    text = _signature(body)
    error = _classify(target, status or _inner_status(body), text, detail)
    if status in (404, 405, 407):
        error._for_all = not isinstance(error, ImagesRefused)
    error.refused = status is not None and _before_any_work(error, status, text)
    error._blames_cap = error.refused and _blames_cap(status, text, cap)
    is_final = isinstance(error, AuthenticationError | CreditExhausted | ContextOverflow)
    if not is_final and not re.search(_POLICY, text):
        verdict = headers.get("x-should-retry", "")
        error.retryable = {"true": True, "false": False}.get(verdict, error.retryable)
        error.retry_after = _retry_after(headers, text)
    return error


def _blames_cap(status: int | None, text: str, cap: int) -> bool:
    if re.search("(?i)too large.* per min", text):  # the cap counts against a limit on the rate
        return True
    names_it = re.search(rf"{_CAP}|\b{cap} (in the|output|completion)", text)
    return status in (400, 402, 422) and bool(names_it) and "nsupported param" not in text


def _before_any_work(error: ModelError, status: int, text: str) -> bool:
    """A 500, a gateway's 502, 504 or 524, or a timeout may come after the model has worked."""
    if isinstance(error, ImagesRefused):
        return True  # llama.cpp and Ollama say so with a 500
    if status in (503, 529):
        return not re.search(_GAVE_UP, text)
    turned_away = 400 <= status < 500 and status not in (408, 424, 499)
    return (turned_away or status == 501) and not re.search(_BAD_GENERATION, text)


def _redirected(target: Target, status: int, location: str, sent: Iterable[str]) -> ModelError:
    """A redirect is not followed, since the key and the conversation would go with it."""
    public = re.sub(r"(?<=//)[^/]*@|[?#].*", "", one_line(target.redact(location, sent)))
    error = ModelError(
        f"{target.address} redirects to {public or 'another address'} (HTTP {status}). "
        "Correct base_url, or sign in to the network.",
        refused=status != 303,  # which points to the result of work that has begun
    )
    error._for_all = True
    return error


def _classify(target: Target, status: int | None, text: str, detail: str) -> ModelError:
    name = target.name
    if status == 402 or re.search(_NO_CREDIT, text):
        return CreditExhausted(
            f"The account for {name} has no credit left ({detail}). "
            "Add credit or choose another model."
        )
    if status == 407:
        return ModelError(f"The proxy wants a login ({detail}). Put it in HTTP_PROXY.")
    if re.search(_POLICY, text):
        error = ModelError(
            f"{name} stopped this work under its policy ({detail}). Review the task."
        )
        error._for_all = _MISALIGNED in text
        return error
    too_many = bool(re.search(_MANY_IMAGES, text))
    if (too_many or re.search(_BAD_IMAGE, text)) and not re.search(_NO_IMAGES, text):
        rejected = ImageRejected(f"{name} refused an image ({detail}). Send another, or fewer.")
        rejected.too_many = too_many
        return rejected
    if re.search(_BAD_PDF, text):
        return PdfRejected(f"{name} refused a PDF ({detail}). Send fewer pages, or its text.")
    if re.search("(?i)function tools with reasoning_effort", text):
        error = ModelError(
            f"{name} takes no tools while it reasons ({detail}). "
            f'Name the model as "openai:{target.model}", which uses the Responses API.'
        )
        error._for_all = True
        return error
    if status in (400, 403) and re.search(_MODERATED, text):
        return ModelError(f"{name} refused this input ({detail}). Reword it.")
    if status in (401, 403) or re.search(_BAD_KEY, text):
        problem = "was refused access with this key" if target.key_source else "needs a key"
        return AuthenticationError(f"{name} {problem} ({detail}). {target.key_advice}.")
    if status == 413 or (status != 429 and re.search(_OVERFLOW, text)):
        wider = f", or {target.preset.wider_window}" if target.preset.wider_window else ""
        overflow = ContextOverflow(
            f"The conversation is too long for {name} ({detail}). "
            f"Compact it, send less or start a new chat{wider}."
        )
        if size := re.search(_WINDOW, text):
            overflow.window = int(size[1])
        return overflow
    if status == 429 or re.search(_TOO_FAST, text):
        return RateLimited(
            f"{name} is rate-limited ({detail}). Wait, or lower {argument('Quota', 'concurrency')}."
        )
    if re.search(_NO_IMAGES, text):
        return ImagesRefused(f"{name} cannot see images ({detail}). Choose a model with vision.")
    if re.search(_BAD_GENERATION, text):
        return ModelError(
            f"{name} wrote a reply that its server rejected ({detail}). "
            "Try again or choose a stronger model.",
            retryable=True,
        )
    if status == 404 and target.preset.protocol == "ollama":
        return ModelError(f"Ollama lacks the model ({detail}). Run: ollama pull {target.model}")
    if status in (404, 405):
        return ModelError(
            f"{target.address} does not serve {name} ({detail}). "
            "Check the model's name and base_url."
        )
    passing = status >= 500 or status in (408, 409) if status else not re.search(_INVALID, text)
    if passing and status != 501 and not re.search(_PERMANENT, text):
        return NetworkError(f"The server of {name} failed ({detail}). Try again later.")
    return ModelError(
        f"{name} rejected the request ({detail}). Check the agent's model, settings and tools."
    )


def _error_object(body: Any) -> Any:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    return body.get("error") or body if isinstance(body, dict) else body


def _message(body: Any) -> str:
    error = _error_object(body)
    if not isinstance(error, dict):
        text = str(error or "")
        title = re.search(r"(?is)<title>(.*?)</title>", text)
        return title[1] if title else text
    message = error.get("message") or error.get("detail") or error
    text = message if isinstance(message, str) else json.dumps(message)
    metadata = error.get("metadata")  # OpenRouter keeps the upstream provider's words here
    return (
        f"{text}: {metadata['raw']}" if isinstance(metadata, dict) and "raw" in metadata else text
    )


def _signature(body: Any) -> str:
    """The error's codes and words, without the fields that quote the conversation."""
    error = _error_object(body)
    if not isinstance(error, dict):
        return _message(body)
    codes = [str(error[key]) for key in ("type", "code", "status", "details") if error.get(key)]
    return " ".join([*codes, _message(body)])


def _inner_status(body: Any) -> int | None:
    error = _error_object(body)
    for key in ("status_code", "code") if isinstance(error, dict) else ():
        if re.fullmatch(r"[45]\d\d", str(error.get(key))):
            return int(error[key])
    return None


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    if (asked := retry_after(headers)) is not None:
        return asked
    in_body = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", text)  # Gemini
    return float(in_body[1]) if in_body else None


def unreachable(target: Target, failure: TransportFailure, timeout: float | None) -> ModelError:
    name = target.name
    detail = one_line(target.redact(failure.detail)).rstrip(".") or "no reason given"
    if failure.kind == "stalled":
        return NetworkError(
            f"{name} sent nothing for {timeout:g} s. "
            f"Try again, or allow longer with {setting('timeout', 'SECONDS')}."
        )
    if failure.kind == "dropped":
        return broke_off(target)
    error = _no_connection(target, failure, detail)
    error._for_all = True
    return error


def _no_connection(target: Target, failure: TransportFailure, detail: str) -> ModelError:
    name, address = target.name, target.address
    if failure.kind == "certificate":
        return NetworkError(
            f"The certificate of {address} is not trusted ({detail}). "
            "Point SSL_CERT_FILE to the PEM file of its authority.",
            retryable=False,
            refused=True,
        )
    if failure.proxy:
        return NetworkError(
            f"Cannot reach {address} through the proxy {failure.proxy} ({detail}). "
            "Check HTTPS_PROXY and HTTP_PROXY, or list the host in NO_PROXY.",
            retryable=not detail.startswith(("403", "407")),
            refused=True,
        )
    if target.preset.protocol == "ollama":
        fix = "Start it with `ollama serve`, or set OLLAMA_HOST"
    else:
        is_hosted = target.is_vendor or (target.credentials and target.url.scheme == "https")
        fix = "Check the network" if is_hosted else "Start the server or correct base_url"
    return NetworkError(f"Cannot reach {name} at {address} ({detail}). {fix}.", refused=True)


def spoiled(target: Target, reason: str, tokens: int) -> ModelError:
    """For a reply that came to its end, and that its server says not to use."""
    if reason == "schema":
        return ModelError(
            f"{target.name} wrote a reply that did not match its schema. Try again, or simplify "
            "output= and the tools' arguments.",
            retryable=True,
        )
    overflow = ContextOverflow(
        f"The window of {target.name} filled up during its reply. Compact the conversation, send "
        "less or start a new chat."
    )
    overflow.window = tokens or None
    return overflow


def broke_off(target: Target) -> NetworkError:
    return NetworkError(f"The reply of {target.name} broke off before its end. Try again.")


def not_understood(target: Target, sample: bytes, sent: Iterable[str]) -> ModelError:
    text = one_line(target.redact(_message(sample.decode(errors="replace")), sent), 120)
    return ModelError(
        f"{target.address} did not answer with the stream that {target.name} expects ({text}). "
        "Check base_url and the provider in the model's name."
    )
