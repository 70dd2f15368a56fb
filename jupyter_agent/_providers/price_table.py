"""Finds a model in the genai-prices table, by the server's address and never by name alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")

_REGIONAL = r"(?<=^https://)[a-z]{2}\.(?=api\.openai\.com|openrouter\.ai)"
_REGIONAL_GOOGLE = r"https://([\w-]+-aiplatform|aiplatform\.\w+\.rep)\.googleapis\.com"
_OTHER_BEDROCK = (
    r"^https://bedrock-(?:mantle|runtime-fips)\.([a-z0-9-]+)\.(?:api\.aws|amazonaws\.com)/"
)
_OWN_SERVERS = ("modal", "databricks")
"""Their addresses also serve what a customer has deployed, at no price for a token."""
_STAMP = (
    r"[-@]?(\d{8}|\d{4}-\d\d-\d\d|(\d\d-)?\d\d-\d\d|\d\d-\d{4}|\d{4}|00\d|latest|preview)"
    r"|-v\d(:\d)?"
)
"""What a model's name can gain while it stays the same model."""
_OUTLIER = 100
"""Dollars for a million output tokens. Far above it, the default $1 buys no whole reply."""
_PREMIUM = r"(?<![a-z])(pro|cyber|fast|ultra)(?![a-z])"
_LONG = 10_000_000


@dataclass(frozen=True, slots=True)
class Listing:
    vendor: str
    model: "ModelInfo | None"
    """None if the table lacks it."""
    dearest: Sequence["ModelInfo"]
    """Between them, these have the vendor's highest rates."""
    is_regional: bool
    window: int | None


def look_up(address: str, name: str) -> Listing | None:
    """None unless the address is a vendor's own."""
    from genai_prices.data_snapshot import get_snapshot

    address, regions = re.subn(_REGIONAL, "", address.lower())
    address = re.sub(_OTHER_BEDROCK, r"https://bedrock-runtime.\1.amazonaws.com/", address)
    name, providers = name.lower().removeprefix("models/"), get_snapshot().providers
    if ".googleapis.com/" in address:
        name = name.removeprefix("google/")
    vendor = next((each for each in providers if _serves(each, address)), None)
    if vendor is None:
        return None
    near = vendor.find_model(name, all_providers=providers)
    model = near if near and _has_rates(near) and _is_named(near, name) else None
    resold = vendor.fallback_model_providers or ()
    sold = [m for each in providers if each is vendor or each.id in resold for m in each.models]
    rivals = [m for m in sold if _has_rates(m) and (m is near or _may_cost_as_much(name, m))]
    if not model and (not rivals or vendor.id in _OWN_SERVERS):
        return None
    dearest = {
        id(top): top
        for key in RATES
        for tokens in (0, _LONG)
        for top in sorted(rivals, key=lambda m: rate(m, key, tokens) or 0)[-1:]
    }
    is_regional = bool(regions or re.match(_REGIONAL_GOOGLE, address) or ".us-gov-" in address)
    window = near.context_window if near else None
    return Listing(vendor.id, model, [*dearest.values()], is_regional, window)


def rate(
    model: "ModelInfo", key: str, input_tokens: int, terms: dict[str, str] | None = None
) -> float | None:
    """It can depend on the date, the hour, the size of the request and its service tier."""
    found = getattr(model.get_prices(datetime.now(UTC), terms), key)
    if hasattr(found, "tiers"):
        reached = [tier.price for tier in found.tiers if input_tokens > tier.start]
        found = reached[-1] if reached else found.base
    return None if found is None else float(found)


def _serves(provider: "Provider", address: str) -> bool:
    # The table matches the start of an address, so it would accept any longer host name.
    match = re.match(provider.api_pattern, address)
    return match is not None and match.end() >= len(f"https://{urlsplit(address).hostname}")


def _has_rates(model: "ModelInfo") -> bool:
    """Both for tokens, and no charge that `Price` cannot express."""
    rates = model.get_prices(datetime.now(UTC))
    others = rates.requests_kcount or rates.output_reasoning_mtok
    return rates.input_mtok is not None and rates.output_mtok is not None and not others


def _is_named(model: "ModelInfo", name: str) -> bool:
    """The table also matches part of a name, and would give "x-2" or "x-max" the price of "x"."""
    if name == model.id or name.startswith("ft:"):  # a tuned model's name ends in its owner's
        return True
    # The table reads a date with or without its dashes.
    spellings = (name, re.sub(r"-(20\d\d)(\d\d)(\d\d)\b", r"-\1-\2-\3", name))
    rests = (rest for each in spellings for rest in _unmatched(model.match, each))
    return any(re.fullmatch(f"({_STAMP})*", rest) for rest in rests)


def _unmatched(clause: Any, name: str) -> Iterator[str]:
    """For each way in which the clause matches, the end of the name that it did not look at."""
    if not clause.is_match(name):
        return
    ((kind, value),) = vars(clause).items()
    if kind in ("or_", "and_"):
        for each in value:
            yield from _unmatched(each, name)
        return
    # Some patterns end by taking any number, which may be a date or a later version.
    pattern = value.removesuffix(r"-\d") if kind == "regex" else re.escape(value.lower())
    if match := re.search(pattern, name):
        yield name[match.end() :]


def _may_cost_as_much(name: str, model: "ModelInfo") -> bool:
    """An outlier counts only for a name that is like its own, or says that it is a premium one."""
    if (rate(model, "output_mtok", 0) or 0) <= _OUTLIER or name.startswith(model.id):
        return True
    same_maker = name.rpartition("/")[0] == model.id.rpartition("/")[0]
    return same_maker and bool(re.search(_PREMIUM, name))
