"""Rates from the genai-prices table, found by the server's address and never by name alone."""

import asyncio
import re
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from .._core.model import Pricing
from .._core.usage import FREE, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_found: dict[tuple[str, str], Pricing] = {}
WINDOWS: dict[tuple[str, str], int | None] = {}
"""The context windows that the table gave along with prices, by address and model."""


async def find_price(address: str, model: str) -> Pricing:
    if not address.startswith("https://"):
        return None  # no vendor serves plain HTTP, and the table is slow to load
    if (address, model) not in _found:
        _found[address, model] = await asyncio.to_thread(_look_up, address, model)
    return _found[address, model]


def _look_up(address: str, model: str) -> Pricing:
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(), model, provider_api_url=address)
    except LookupError:
        return None
    # The table matches the start of an address, so it would accept any longer host name.
    match = re.match(found.provider.api_pattern, address)
    if not match or match.end() < len(f"https://{urlsplit(address).hostname}"):
        return None
    info = found.model
    WINDOWS[address, model] = getattr(info, "context_window", None)
    rates = info.get_prices(datetime.now(UTC))
    if rates.input_mtok is None or rates.output_mtok is None:
        return FREE if model.endswith(":free") else None
    if rates.requests_kcount or rates.output_reasoning_mtok:
        return None  # a charge that `Price` cannot express would slip past the cap
    return partial(_price_now, info)


def _price_now(info: "ModelInfo", input_tokens: int) -> Price:
    """Rates can depend on the date, the hour and the size of the request."""
    rates = info.get_prices(datetime.now(UTC))
    return Price(
        _rate(rates.input_mtok, input_tokens) or 0,
        _rate(rates.output_mtok, input_tokens) or 0,
        _rate(rates.cache_read_mtok, input_tokens),
        _rate(rates.cache_write_mtok, input_tokens),
    )


def _rate(rate: Any, input_tokens: int) -> float | None:
    if hasattr(rate, "tiers"):
        reached = [tier.price for tier in rate.tiers if input_tokens > tier.start]
        rate = reached[-1] if reached else rate.base
    return None if rate is None else float(rate)
