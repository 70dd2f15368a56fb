"""The edits to workflows that have not been saved to their files."""

import sqlite3


def keep_draft(db: sqlite3.Connection, key: str, draft: str | None) -> None:
    if draft is None:
        db.execute("DELETE FROM drafts WHERE key = ?", (key,))
    else:
        db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?)", (key, draft))


def read_drafts(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT key, draft FROM drafts ORDER BY rowid"))
