"""Reserve, then spend, across processes. Spend is kept by UTC day, whatever a budget's period."""

import sqlite3
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

from .._core.errors import QuotaExceeded
from .._core.ledger import SHARES
from .._core.quota import Allowance
from .._core.text import dollars
from .sqlite.owners import Owners

_PERIODS = {"day": " today (UTC)", "week": " this week", "month": " this month", None: ""}


def today() -> date:
    return datetime.now(UTC).date()


def _since(budget: Allowance) -> str:
    day = today()
    starts = {"day": day, "week": day - timedelta(day.weekday()), "month": day.replace(day=1)}
    return starts[budget.per].isoformat() if budget.per else ""


def _total(db: sqlite3.Connection, table: str, budget: Allowance) -> float:
    query = f"SELECT total(usd) FROM {table} WHERE budget = ? AND day >= ?"
    return float(db.execute(query, (budget.name, _since(budget))).fetchone()[0])


def spent(db: sqlite3.Connection, budget: Allowance) -> float:
    return _total(db, "spend", budget)


def hold(
    db: sqlite3.Connection,
    owners: Owners,
    hold_id: str,
    budgets: Sequence[Allowance],
    least: float,
    enough: float,
    most: float,
) -> float | QuotaExceeded | None:
    """The error is returned, since raising would roll back what dead processes were charged."""
    granted, must_wait = most, False
    for budget in budgets:
        left, held = budget.usd - spent(db, budget), _total(db, "holds", budget)
        if held and left - held < enough:
            for (owner,) in db.execute("SELECT DISTINCT owner FROM holds").fetchall():
                if not owners.is_alive(owner):
                    charge_holds_of(db, owner)
            left, held = budget.usd - spent(db, budget), _total(db, "holds", budget)
        if left < least:
            return QuotaExceeded(
                f"The next request could cost {dollars(least)}, and {dollars(max(0, left))} of "
                f"the {dollars(budget.usd)} in the budget {budget.name!r} is left"
                f"{_PERIODS[budget.per]}.",
                "budget",
                fix=f"To go on, resume {'later or ' if budget.per else ''}with a larger Budget.",
                code="other_limit",
            )
        must_wait |= bool(held) and left - held < enough
        granted = min(granted, left - held, most if left - held >= SHARES * most else enough)
    if must_wait:
        return None
    rows = [(hold_id, each.name, today().isoformat(), granted, owners.me) for each in budgets]
    db.executemany("INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?, ?)", rows)
    return granted


_ADD = "ON CONFLICT (budget, day) DO UPDATE SET usd = usd + excluded.usd"


def settle(db: sqlite3.Connection, hold_id: str, usd: float) -> None:
    db.execute(
        f"INSERT INTO spend SELECT budget, day, ? FROM holds WHERE id = ? {_ADD}", (usd, hold_id)
    )
    db.execute("DELETE FROM holds WHERE id = ?", (hold_id,))


def charge_holds_of(db: sqlite3.Connection, owner: str) -> None:
    """The provider may well have billed the requests that a dead process had in flight."""
    db.execute(
        f"INSERT INTO spend SELECT budget, day, usd FROM holds WHERE owner = ? {_ADD}", (owner,)
    )
    db.execute("DELETE FROM holds WHERE owner = ?", (owner,))
