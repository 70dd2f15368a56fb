"""Why a server failed, in words that hold none of its keys, and whether a call took effect."""

import httpx2
from mcp import MCPError, types
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from ..._core.errors import RateLimited
from ..._core.text import one_line
from ..._core.tool import OutcomeUnknown, ToolError
from ..._runtime.tracebacks import first_of
from ..._values.secrets import scrub_error
from . import exchanges
from .entries import Entry
from .exchanges import Exchange
from .inputs import TYPE_AGAIN
from .sign_in import why_not

_NEVER_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_HTTP_FIXES = {
    **dict.fromkeys([401, 403], "Check the key in its `headers`."),
    **dict.fromkeys([404, 405], "Check its `url`."),
    429: "It is getting too many requests.",
}


def is_refusal(error: BaseException) -> bool:
    """The server answered, and said no."""
    error = first_of(error)
    is_own = isinstance(error, ConnectionClosedError) or error.__cause__ is not None
    return isinstance(error, MCPError) and not is_own


def sign_in_error(error: BaseException) -> OAuthError | None:
    error = first_of(error)
    return next((each for each in (error, error.__cause__) if isinstance(each, OAuthError)), None)


def of_call(entry: Entry, error: Exception, exchange: Exchange, why: str) -> Exception:
    was_not_sent = isinstance(error.__cause__, _NEVER_CONNECTED) or sign_in_error(error)
    if was_not_sent and not exchange.began:
        return ToolError(f"{entry} could not be reached: {why}")
    if exchange.status == 429 and not exchange.began:
        return RateLimited(f"{entry} is rate-limited.", retry_after=exchange.retry_after)
    # A gateway answers 5xx when it has lost the server, which may have done the work.
    answered = is_refusal(error) and exchange.status < 500 and exchange.status != 202
    answered = answered and exchange.is_mcp and not exchange.too_large
    if answered and isinstance(error, MCPError) and error.code != types.PARSE_ERROR:
        return ToolError(f"{entry} failed the call: {why}")
    return OutcomeUnknown(f"{entry} gave no result: {why}")


def reason(entry: Entry, error: BaseException, exchange: Exchange, last_words: str) -> str:
    error = first_of(error)

    def quoted(text: object) -> str:
        return one_line(scrub_error(str(text), entry.private), 1000).rstrip(".")

    wrote = f" It last wrote: {last_words}" if last_words else ""
    cause = error.__cause__ if isinstance(error, ConnectionClosedError) else error
    if isinstance(error, ToolError):
        return str(error)
    if exchange.too_large:
        limit = exchanges.MOST_MESSAGE_BYTES // 10**6
        return f"its reply is over the limit of {limit} MB. Ask for less."
    if refused := sign_in_error(error):
        return why_not(entry, refused)
    if isinstance(error, TimeoutError):
        return f"it did not answer in time. Check that it is an MCP server.{wrote}"
    if isinstance(cause, _NEVER_CONNECTED):
        detail = quoted(cause) or "timed out"
        return f"no connection to {entry.origin} ({detail}). Check its `url`, and that it runs."
    if exchange.status >= 400:
        said = f" ({quoted(error)})" if isinstance(error, MCPError) else ""
        fix = _HTTP_FIXES.get(exchange.status, "See the server's log.")
        if entry.has_inputs and exchange.status in (401, 403):
            fix = TYPE_AGAIN
        return f"it answered HTTP {exchange.status}{said}. {fix}"
    if isinstance(error, ConnectionClosedError) and entry.transport == "stdio":
        return f"its process ended.{wrote or ' Run its command in a terminal to see why.'}"
    if isinstance(error, ConnectionClosedError):
        return f"the connection was lost ({quoted(error)})."
    # The text of these quotes parts of what was sent or received, which no search for a key finds.
    if isinstance(error, httpx2.HTTPError):
        return f"the connection was lost ({type(error).__name__})."
    unparsed = isinstance(error, MCPError) and error.code == types.PARSE_ERROR
    if unparsed or isinstance(error, ValidationError):
        return f"its reply is not valid MCP.{wrote or ' See its log.'}"
    return f"{quoted(error) or type(error).__name__}."
