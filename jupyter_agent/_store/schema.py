"""The tables. A released migration is never edited: a change is one more entry."""

import sqlite3

APPLICATION_ID = 0x4A414754  # "JAGT"

_CLI_NOTE = "Started from the command line, where the default model was "
_IS_CLI_NOTE = f"""event LIKE '%"text":"{_CLI_NOTE}%"type":"note_added"}}' AND json_valid(event)"""
_IS_RESULT = """event LIKE '%"type":"tool_result"},%' AND json_valid(event)"""
_TOLD = "substr(json_extract(event, '$.item.text'), -500)"
_BOUND = "char(10) || '[The whole result is in the Python variable `'"
_AFTER_BOUND = f"substr({_TOLD}, instr({_TOLD}, {_BOUND}) + length({_BOUND}))"

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        # `family` is shared by a top-level run, its descendants and all that resume it.
        # `owner` is the process that runs it, and null once it has ended.
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY,
            family TEXT NOT NULL,
            parent_id TEXT,
            resumed_from TEXT,
            owner TEXT,
            scope TEXT NOT NULL,
            started REAL NOT NULL,
            updated REAL NOT NULL,
            state TEXT NOT NULL,
            seconds REAL NOT NULL,
            usage TEXT NOT NULL,
            held TEXT NOT NULL,
            prompt TEXT NOT NULL,
            text TEXT NOT NULL,
            output TEXT,
            created TEXT NOT NULL,
            setup TEXT NOT NULL
        )""",
        "CREATE INDEX runs_by_family ON runs (family)",
        "CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL",
        "CREATE UNIQUE INDEX runs_by_earlier ON runs (resumed_from) WHERE resumed_from IS NOT NULL",
        """CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            event TEXT NOT NULL,
            UNIQUE (run_id, seq)
        )""",
        # `run_id` is the turn's first attempt. A turn that left the context has `kept` 0.
        """CREATE TABLE turns (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            scope TEXT NOT NULL,
            chat TEXT NOT NULL,
            run_id TEXT NOT NULL UNIQUE,
            cell TEXT,
            kept INTEGER NOT NULL
        )""",
        "CREATE INDEX turns_by_chat ON turns (scope, chat)",
        """CREATE TABLE spend (
            budget TEXT NOT NULL,
            day TEXT NOT NULL,
            usd REAL NOT NULL,
            PRIMARY KEY (budget, day)
        )""",
        """CREATE TABLE holds (
            id TEXT NOT NULL,
            budget TEXT NOT NULL,
            day TEXT NOT NULL,
            usd REAL NOT NULL,
            owner TEXT NOT NULL,
            PRIMARY KEY (id, budget)
        )""",
        "CREATE TABLE replies (slot TEXT PRIMARY KEY, run_id TEXT NOT NULL, reply TEXT NOT NULL)",
        "CREATE INDEX replies_by_run ON replies (run_id)",
        """CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            memory TEXT NOT NULL,
            text TEXT NOT NULL,
            updated REAL NOT NULL
        )""",
        "CREATE INDEX facts_by_memory ON facts (memory)",
        """CREATE TABLE jobs (
            scope TEXT NOT NULL,
            name TEXT NOT NULL,
            first_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            PRIMARY KEY (scope, name)
        )""",
        "CREATE INDEX jobs_by_run ON jobs (first_id)",
        # `key` is a digest of all that decides a row's answer.
        """CREATE TABLE answers (
            first_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            answer TEXT NOT NULL,
            PRIMARY KEY (first_id, key)
        ) WITHOUT ROWID""",
        # The nodes of a workflow that a resume need not run. `run_id` is the run that did it.
        # `value` is null if the output could not be stored, and then `lost` says why.
        """CREATE TABLE nodes (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            node TEXT NOT NULL,
            status TEXT NOT NULL,
            error TEXT,
            lost TEXT NOT NULL,
            value TEXT,
            PRIMARY KEY (run_id, node)
        )""",
        # For metrics, which should not have to fold every event.
        """CREATE TABLE attempts (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            workflow TEXT NOT NULL,
            node TEXT NOT NULL,
            agent TEXT NOT NULL,
            status TEXT NOT NULL,
            queued REAL NOT NULL,
            started REAL,
            ended REAL NOT NULL,
            usd REAL NOT NULL
        )""",
        "CREATE INDEX attempts_by_run ON attempts (run_id)",
        """CREATE TABLE watchers (
            id INTEGER PRIMARY KEY,
            workflow TEXT NOT NULL,
            folder BLOB NOT NULL,
            filter TEXT,
            owner TEXT,
            UNIQUE (workflow, folder)
        )""",
        # How each file in the folder last looked. `passed_over` ones were there from the start.
        """CREATE TABLE sightings (
            watcher INTEGER NOT NULL REFERENCES watchers ON DELETE CASCADE,
            path BLOB NOT NULL,
            mark TEXT NOT NULL,
            passed_over INTEGER NOT NULL,
            PRIMARY KEY (watcher, path)
        ) WITHOUT ROWID""",
        # A watcher's queue. A row outlives its run, or pruning would repeat files and free spend.
        """CREATE TABLE arrivals (
            id TEXT PRIMARY KEY,
            watcher INTEGER NOT NULL REFERENCES watchers ON DELETE CASCADE,
            path BLOB NOT NULL,
            mark TEXT NOT NULL,
            digest TEXT NOT NULL,
            generation INTEGER NOT NULL,
            state TEXT NOT NULL,
            arrived REAL NOT NULL,
            started REAL,
            ended REAL,
            run_id TEXT,
            usage TEXT,
            error TEXT,
            moved_to BLOB
        )""",
        "CREATE INDEX arrivals_by_watcher ON arrivals (watcher)",
    ),
    (
        # Until it watches again, a watcher whose quota was not stored has the default one.
        """ALTER TABLE watchers ADD COLUMN quota TEXT NOT NULL DEFAULT '{"usd": 1.0,
            "steps": null, "tool_calls": null, "tokens": null, "depth": null, "files": null}'""",
        "CREATE INDEX arrivals_by_run ON arrivals (run_id)",
        # Format 1 kept the command line's model in a note.
        f"""UPDATE runs SET setup = json_set(setup, '$.cli', json_object('model', (
            SELECT substr(json_extract(event, '$.text'), {len(_CLI_NOTE) + 1}) FROM events
            WHERE run_id = runs.id AND {_IS_CLI_NOTE}
        ))) WHERE id IN (SELECT run_id FROM events WHERE {_IS_CLI_NOTE})""",
        f"DELETE FROM events WHERE {_IS_CLI_NOTE}",
        # It dated a call that a crash cut off by when that was noticed, not by its last sign.
        """UPDATE events
            SET event = json_set(event, '$.item.timestamp', json_extract(event, '$.timestamp'))
            WHERE event LIKE '%"error":"The kernel died while this call ran.%' AND json_valid(event)
        """,
    ),
    (
        # An answer is found by what was asked, whichever job asked it.
        # `source` is a digest of who gave it. It is null if no other job may take it.
        "ALTER TABLE answers ADD COLUMN source TEXT",
        "CREATE INDEX answers_by_key ON answers (key) WHERE source IS NOT NULL",
        # A notebook's scope is its id. Work under a path is adopted when its notebook is seen.
        """CREATE TABLE notebooks (
            id TEXT PRIMARY KEY,
            path TEXT NOT NULL,
            made REAL NOT NULL,
            file TEXT,
            earlier_files TEXT NOT NULL,
            cells TEXT NOT NULL
        )""",
        "CREATE TABLE copies (run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE)",
        # The fingerprint of the cell's source, and when the turn left the context.
        "ALTER TABLE turns ADD COLUMN cell_text TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE turns ADD COLUMN dropped REAL",
        # Two facts about a tool's result were only in what the model was told.
        f"""UPDATE events SET event = json_set(event, '$.item.variable',
            substr({_AFTER_BOUND}, 1, instr({_AFTER_BOUND}, '`') - 1)
        ) WHERE {_IS_RESULT} AND instr({_TOLD}, {_BOUND})""",
        f"""UPDATE events SET event = json_set(event, '$.item.returned_none', json('true'))
            WHERE {_IS_RESULT} AND {_TOLD} GLOB '*The code ran and gave no output.'""",
        "ALTER TABLE attempts ADD COLUMN usd_up_to REAL NOT NULL DEFAULT 0",
        # Format 2 knew that only of a whole run, so any of its attempts may have cost less.
        """UPDATE attempts SET usd_up_to = usd WHERE run_id IN (
            SELECT id FROM runs WHERE json_extract(usage, '$.usd_up_to') > 0
        )""",
        # In place of `replies`, which is now only read. `run_id` last kept the row, and `root_id`
        # is its top-level run.
        """CREATE TABLE recordings (
            scope TEXT NOT NULL,
            key TEXT NOT NULL,
            number INTEGER NOT NULL,
            id TEXT NOT NULL,
            cell TEXT NOT NULL,
            run_id TEXT NOT NULL,
            root_id TEXT NOT NULL,
            used REAL NOT NULL,
            recording TEXT NOT NULL,
            PRIMARY KEY (scope, id)
        )""",
        "CREATE INDEX recordings_by_key ON recordings (key)",
        "CREATE INDEX recordings_by_cell ON recordings (scope, cell)",
        "CREATE INDEX recordings_by_run ON recordings (run_id)",
        "CREATE INDEX recordings_by_root ON recordings (root_id)",
    ),
    (
        # What people corrected in batches. It outlives the jobs, and rows are only ever added.
        # `key` is a digest of a row's cells, or empty for what describes the topic.
        """CREATE TABLE corrections (
            scope TEXT NOT NULL,
            topic TEXT NOT NULL,
            key TEXT NOT NULL,
            written REAL NOT NULL,
            entry TEXT NOT NULL
        )""",
        "CREATE INDEX corrections_by_scope ON corrections (scope)",
        # `workflow` is now a key, since workflows with no name of their own may share a `name`.
        "ALTER TABLE watchers ADD COLUMN name TEXT",
        "ALTER TABLE watchers ADD COLUMN likeness TEXT NOT NULL DEFAULT 'null'",
        # An arrival is a version of a path, and each path has at most one that is not `replaced`.
        "ALTER TABLE arrivals ADD COLUMN gone INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE arrivals ADD COLUMN replaced INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE arrivals ADD COLUMN taken INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE arrivals ADD COLUMN seconds REAL",
        "UPDATE arrivals SET seconds = max(0, ended - started)",
        # A file that was only saved again was stored as a duplicate of itself.
        """DELETE FROM arrivals WHERE rowid IN (
            SELECT each FROM (
                SELECT rowid AS each, max(rowid) OVER same AS last,
                    max(rowid) FILTER (WHERE state != 'duplicate') OVER same AS own
                FROM arrivals WINDOW same AS (PARTITION BY watcher, path)
            ) JOIN arrivals AS latest ON latest.rowid = last
            JOIN arrivals AS ran ON ran.rowid = own AND ran.digest = latest.digest
            WHERE each > own AND ran.state IN ('queued', 'running', 'done')
        )""",
        """UPDATE arrivals SET gone = 1 WHERE moved_to IS NOT NULL OR NOT EXISTS (
            SELECT 1 FROM sightings WHERE watcher = arrivals.watcher AND path = arrivals.path
        )""",
        """UPDATE arrivals SET replaced = 1
            WHERE rowid NOT IN (SELECT max(rowid) FROM arrivals GROUP BY watcher, path)
            OR state IN ('skipped', 'duplicate') AND gone
            OR state = 'skipped' AND error != 'The workflow wrote it.'""",
        # A duplicate whose content was not done yet was waiting for its twin.
        """UPDATE arrivals SET state = 'queued' WHERE state = 'duplicate'
            AND (watcher, digest) NOT IN (SELECT watcher, digest FROM arrivals WHERE state = 'done')
        """,
        """UPDATE arrivals SET state = 'skipped', error = 'The same content was already processed.'
            WHERE state = 'duplicate'""",
        """UPDATE arrivals SET state = 'skipped', ended = coalesce(started, arrived),
            error = 'The file changed before its run had finished.'
            WHERE replaced AND state IN ('queued', 'running')""",
        "CREATE INDEX arrivals_that_failed ON arrivals (watcher) WHERE state = 'failed'",
        # The files that were there before the first watch. Arrivals say how the others looked.
        """CREATE TABLE passed_over (
            watcher INTEGER NOT NULL REFERENCES watchers ON DELETE CASCADE,
            path BLOB NOT NULL,
            mark TEXT NOT NULL,
            PRIMARY KEY (watcher, path)
        ) WITHOUT ROWID""",
        "INSERT INTO passed_over SELECT watcher, path, mark FROM sightings WHERE passed_over",
        "DROP TABLE sightings",
        # A digest of how the node was set up when it ran. Empty where that is not known.
        "ALTER TABLE nodes ADD COLUMN recipe TEXT NOT NULL DEFAULT ''",
        # Earlier formats kept all nodes under the first run, whichever run had finished them.
        """UPDATE nodes SET run_id = coalesce((
            SELECT later.id FROM runs AS first JOIN runs AS later USING (family)
            WHERE first.id = nodes.run_id AND json_extract(later.setup, '$.first') = first.id
            AND CASE nodes.status WHEN 'skipped' THEN EXISTS (
                SELECT 1 FROM events WHERE events.run_id = later.id
                AND instr(event, '"Skipped `' || nodes.node || '`')
            ) ELSE EXISTS (
                SELECT 1 FROM attempts WHERE attempts.run_id = later.id
                AND attempts.node = nodes.node
            ) END ORDER BY later.rowid DESC LIMIT 1
        ), run_id) WHERE run_id IN (SELECT resumed_from FROM runs)""",
        # What the workflow editor has not saved to the workflow's file yet.
        "CREATE TABLE drafts (key TEXT PRIMARY KEY, draft TEXT NOT NULL)",
    ),
)


class ForeignFile(sqlite3.DatabaseError):
    """It is a database, but another program's."""


class NewerFormat(sqlite3.DatabaseError):
    """A later version wrote it."""


def check_format(db: sqlite3.Connection) -> int:
    """The file's format, or 0 if it is empty. Raises unless this version can use it."""
    owner, found, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if found > len(MIGRATIONS):
        raise NewerFormat(f"has format {found}, and this version reads up to {len(MIGRATIONS)}")
    if tables and owner != APPLICATION_ID:
        raise ForeignFile("belongs to another program")
    return int(found)


def migrate(db: sqlite3.Connection) -> None:
    """Call inside a transaction, so that it happens once, and wholly or not at all."""
    found = check_format(db)
    for number, statements in enumerate(MIGRATIONS[found:], found + 1):
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {number}")
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
