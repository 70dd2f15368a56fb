"""Dates and spans that Python's own types would refuse or change."""

import datetime as dt
from typing import Any

_DAY = {"D": 1, "s": 86_400, "ms": 86_400_000, "us": 86_400_000_000, "ns": 86_400_000_000_000}
_EPOCH = dt.date(1970, 1, 1)


def far_texts(counts: list[int | None], unit: str, *, is_span: bool, zone: Any) -> dict[int, str]:
    """By row, those beyond Python's range, as when microseconds were taken for milliseconds."""
    first, last = (dt.date.min - _EPOCH).days, (dt.date.max - _EPOCH).days
    if is_span:
        first, last = dt.timedelta.min.days, dt.timedelta.max.days
    elif zone:  # whose offset could lead out of the range
        first, last = first + 1, last - 1
    held = range(first * _DAY[unit], (last + 1) * _DAY[unit])
    far = {row: count for row, count in enumerate(counts) if count and count not in held}
    if not far:
        return {}
    import numpy as np

    kind: Any = np.timedelta64 if is_span else np.datetime64
    return {row: f"{kind(count, unit)}{'Z' * bool(zone)}" for row, count in far.items()}


def is_duckdb_time(kind: str) -> bool:
    return kind in ("DATE", "INTERVAL", "TIME_NS") or (
        kind.startswith("TIMESTAMP") and not kind.endswith("]")
    )


def exact_duckdb_time(cell: Any, text: str | None, kind: str) -> Any:
    """DuckDB gives Python a year as 360 days, infinity as a day in 9999, and no nanoseconds."""
    if text is None or "year" in text or "mon" in text or "infinity" in text:
        return text
    if kind.endswith("_NS") and len(text.partition(".")[2]) > 6:
        import pandas as pd

        return text if kind == "TIME_NS" else pd.Timestamp(text)
    return cell
