"""A made-up table in the shape of Banking77: 77 classes, and questions of about 12 tokens."""

import itertools
import random

TASK = "What is the intent of this bank customer's message?"

_THINGS = (
    *("card_payment", "bank_transfer", "cash_withdrawal", "top_up", "direct_debit", "refund"),
    *("virtual_card", "currency_exchange", "identity_check", "spare_card", "pin_change"),
)
TROUBLES = {
    "pending": "my {} is still pending",
    "declined": "my {} was declined",
    "fee_charged": "a fee came with my {}",
    "not_recognised": "this {} is not mine",
    "limits": "what limits a {}",
    "reverted": "my {} was reverted",
    "not_working": "my {} does not work",
}
_OPENINGS = ("Hello,", "Hi,", "Help,", "Sorry,", "Quick one:")
_CLOSINGS = ("?", ", why?", ". Thanks.", " today.", " again!")

LABELS = [f"{thing}_{trouble}" for thing in _THINGS for trouble in TROUBLES]


def rows(count: int = 1000) -> dict[str, str]:
    """Each distinct text with its label."""
    every = list(itertools.product(_OPENINGS, _THINGS, TROUBLES, _CLOSINGS))
    found = {}
    for opening, thing, trouble, closing in random.Random(0).sample(every, count):
        words = TROUBLES[trouble].format(thing.replace("_", " "))
        found[f"{opening} {words}{closing}"] = f"{thing}_{trouble}"
    return found
