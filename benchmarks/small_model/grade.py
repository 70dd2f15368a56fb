"""Decides whether an answer's text is right. In doubt, it is not."""

import numbers
import re
from collections.abc import Iterable

import pandas as pd

NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?!\d)")


def is_right(answer: str, expected: object, question: str, rivals: Iterable[str] = ()) -> bool:
    """`rivals` are the other values that a name could have had. Naming one too is hedging."""
    if isinstance(expected, pd.Timestamp):
        day, month, year = expected.day, expected.month_name(), expected.year
        forms = [f"{expected:%Y-%m-%d}", f"{month} {day}, {year}", f"{day} {month} {year}"]
        years = re.findall(r"\b\d{4}\b", answer)
        return any(_place(form, answer) is not None for form in forms) and len(years) == 1
    if isinstance(expected, numbers.Real):
        return _has_only(answer, float(expected), question)
    names = expected if isinstance(expected, list) else [str(expected)]
    places = [_place(name, answer) for name in names]
    if None in places:
        return False
    for name in names:
        answer = re.sub(re.escape(name), " " * len(name), answer, flags=re.IGNORECASE)
    for rival in set(rivals) - set(names):
        # A code such as IN is not the word "in".
        place = _place(rival, answer, any_case=len(rival) > 3)
        # "A is dearer than B" may name the question's other choice, but only after the right one.
        if place is not None and (_place(rival, question) is None or place < min(places)):
            return False
    return True


def _place(name: str, text: str, *, any_case: bool = True) -> int | None:
    flags = re.IGNORECASE if any_case and not (name.isupper() and len(name) < 3) else 0
    found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, flags)
    return found.start() if found else None


def _has_only(answer: str, expected: float, question: str) -> bool:
    """The number is there, and every other number is one of the question's."""
    asked = {_value(text) for text in NUMBER.findall(question)}
    stated = NUMBER.findall(answer)
    right = [text for text in stated if _rounds_to(expected, text)]
    return bool(right) and all(text in right or _value(text) in asked for text in stated)


def _rounds_to(expected: float, text: str) -> bool:
    """Correctly rounded, and within 0.5%. A whole number must be exact."""
    error = abs(_value(text) - expected)
    half_a_digit = 0.5 * 10 ** -len(text.partition(".")[2])
    return error <= min(half_a_digit, 0.005 * abs(expected)) + 1e-9


def _value(text: str) -> float:
    return float(text.replace(",", ""))
