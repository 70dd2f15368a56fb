"""The edits to workflows that have not been saved to their files."""

import sqlite3


def keep_draft(db: sqlite3.Connection, key: str, draft: str | None) -> None:
    if draft is None:
        db.execute("DELETE FROM drafts WHERE key = ?", (key,))
    else:
        db.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?)", (key, draft))


def read_draft(db: sqlite3.Connection, key: str) -> str | None:
    row = db.execute("SELECT draft FROM drafts WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None
