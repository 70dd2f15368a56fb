"""What a request to a vendor costs: the table's rates, with the surcharges that apply."""

import asyncio
from collections.abc import Mapping
from typing import Any

from .._core.model import ModelReply, ModelRequest, Tariff
from .._core.usage import Ceiling, Price
from .._values.extents import extent_of
from . import surcharges
from .price_table import RATES, Listing, look_up, rate

_REGION = 1.1
_AZURE_ZONE = 1.2
_LONG_CACHE_WRITE = 2
"""Times the input rate."""
_LONG_CONTEXT = 200_000
_ROUTER_PAGE_USD = 0.005
"""OpenRouter reads a PDF by OCR for a model that takes none. This is above its fee."""

_found: dict[tuple[str, str], "VendorPrice | None"] = {}


async def find_price(address: str, model: str) -> "VendorPrice | None":
    if not address.startswith("https://"):
        return None  # no vendor serves plain HTTP, and the table is slow to load
    if (address, model) not in _found:
        listing = await asyncio.to_thread(look_up, address, model)
        _found[address, model] = VendorPrice(model, listing) if listing else None
    return _found[address, model]


def known_window(address: str, model: str) -> int | None:
    """The context window, if the table gave one along with the price."""
    found = _found.get((address, model))
    return found.listing.window if found else None


class VendorPrice(Tariff):
    def __init__(self, name: str, listing: Listing) -> None:
        self._name = name
        self.listing = listing

    @property
    def default_settings(self) -> dict[str, Any]:
        """Left unsaid, the tier is the project's or the deployment's, which may cost double."""
        vendor, model = self.listing.vendor, self.listing.model
        has_tiers = vendor == "azure" and (model is None or model.price_variants)
        return {"service_tier": "default"} if vendor == "openai" or has_tiers else {}

    def __call__(
        self,
        input_tokens: int,
        request: ModelRequest | None = None,
        reply: ModelReply | None = None,
    ) -> Price:
        request = request or ModelRequest(messages=())
        vendor, settings = self.listing.vendor, request.settings
        rates, why = self._rates(input_tokens, settings, self._terms(settings, reply))
        factor, where = self._region(settings, reply)
        input_, output, read, write = (each and each * factor for each in rates)
        assert input_ is not None and output is not None
        if input_tokens > _LONG_CONTEXT and self._has_unlisted_long_context(settings):
            input_, output, read, write = input_ * 2, output * 1.5, None, write and write * 2
            where = "A long context may cost more than the list price, so a higher rate is counted."
        if surcharges.keeps_cache_long(settings):
            write = max(write or 0, input_ * _LONG_CACHE_WRITE)
        if vendor == "openrouter" and reply is None and (pages := _pages(request)):
            fee = pages * _ROUTER_PAGE_USD * 1e6 / input_tokens
            input_, write = input_ + fee, write and write + fee
        if why or where:
            return Ceiling(input_, output, read, write, why or where)
        return Price(input_, output, read, write)

    def _rates(
        self, tokens: int, settings: Mapping[str, Any], terms: dict[str, str]
    ) -> tuple[list[float | None], str]:
        """In the order of `Price`'s fields, and why they are only an upper bound, if they are."""
        listing = self.listing
        if listing.vendor == "openrouter" and self._name.endswith(":free"):
            return [0, 0, None, None], ""
        if listing.model is None:
            why = f"The price table lacks {self._name}"
        elif listing.vendor == "openrouter" and surcharges.picks_hosts(settings):
            why = f"Each host of {self._name} has its own price"
        else:
            return [rate(listing.model, key, tokens, terms) for key in RATES], ""
        models = [*listing.dearest, *filter(None, [listing.model])]
        top = [max(rate(m, key, tokens, terms) or 0 for m in models) for key in RATES]
        return [top[0], top[1], top[2] or None, top[3] or None], (
            f"{why}, so it counts at the vendor's highest rates. "
            "Give the real price with Agent(price=Price(input, output))."
        )

    def _terms(self, settings: Mapping[str, Any], reply: ModelReply | None) -> dict[str, str]:
        """The tier that was served, or else the dearest that may be."""
        is_left_open = settings.get("service_tier", "") in (None, "auto")
        assumed = {"service_tier": "priority"} if is_left_open and self.default_settings else {}
        return assumed | dict(reply.terms if reply else {})

    def _region(self, settings: Mapping[str, Any], reply: ModelReply | None) -> tuple[float, str]:
        """The surcharge for where the request runs, and why it is a guess, if it is."""
        if self.listing.vendor == "azure":
            return _AZURE_ZONE, (
                "Azure does not name a deployment's zone, so it counts at the highest zone's "
                "rates. Give the real price with Agent(price=Price(input, output))."
            )
        if self.listing.is_regional:
            return _REGION, "A regional address costs up to 10% more, so 10% is added."
        if self.listing.vendor != "anthropic":
            return 1, ""
        geo = settings.get("inference_geo")
        if reply:
            geo = reply.terms.get("inference_geo", geo or "global")
        # Until the reply tells, a workspace may have made a region its default.
        return (1 if geo in ("global", "not_available") else _REGION), ""

    def _has_unlisted_long_context(self, settings: Mapping[str, Any]) -> bool:
        model = self.listing.model
        if not model or not surcharges.has_beta(settings, "context-1m"):
            return False
        return rate(model, RATES[0], 0) == rate(model, RATES[0], _LONG_CONTEXT + 1)


def _pages(request: ModelRequest) -> int:
    return sum(extent_of(a).pages for message in request.messages for a in message.attachments)
