PRAGMA application_id = 1245792084;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE answers (
            first_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            answer TEXT NOT NULL,
            PRIMARY KEY (first_id, key)
        ) WITHOUT ROWID;
CREATE TABLE arrivals (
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
        );
CREATE TABLE attempts (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            workflow TEXT NOT NULL,
            node TEXT NOT NULL,
            agent TEXT NOT NULL,
            status TEXT NOT NULL,
            queued REAL NOT NULL,
            started REAL,
            ended REAL NOT NULL,
            usd REAL NOT NULL
        );
CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            event TEXT NOT NULL,
            UNIQUE (run_id, seq)
        );
INSERT INTO "events" VALUES('15K0QP4BsXIQ',2,'{"timestamp":1798627264.0563922,"item":{"id":"hBgQ9YkfoXDB","timestamp":1798627264.0563447,"text":"What is there?","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('15K0QP4BsXIQ',3,'{"timestamp":1798627264.0571697,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('15K0QP4BsXIQ',4,'{"timestamp":1798627264.1647828,"item":{"id":"hBgQ9YkfoXDB","timestamp":1798627264.0563447,"text":"What is there?","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.\nwide: DataFrame, 1 rows, 42 columns\n- c0: int64, values 0\n- c1: int64, values 1\n- c2: int64, values 2\n- c3: int64, values 3\n- c4: int64, values 4\n- c5: int64, values 5\n- c6: int64, values 6\n- c7: int64, values 7\n- c8: int64, values 8\n- c9: int64, values 9\n- c10: int64, values 10\n- c11: int64, values 11\n- c12: int64, values 12\n- c13: int64, values 13\n- c14: int64, values 14\n- c15: int64, values 15\n- c16: int64, values 16\n- c17: int64, values 17\n- c18: int64, values 18\n- c19: int64, values 19\n- c20: int64, values 20\n- c21: int64, values 21\n- c22: int64, values 22\n- c23: int64, values 23\n- c24: int64, values 24\n- c25: int64, values 25\n- c26: int64, values 26\n- c27: int64, values 27\n- c28: int64, values 28\n- c29: int64, values 29\n- c30: int64, values 30\n- c31: int64, values 31\n- c32: int64, values 32\n- c33: int64, values 33\n- c34: int64, values 34\n- c35: int64, values 35\n- c36: int64, values 36\n- c37: int64, values 37\n- c38: int64, values 38\n- c39: int64, values 39\n- and 2 more columns: c40, c41\nbig: DataFrame, 60,000 rows, 1 columns (nulls and values are from a sample of 50,000 rows)\n- v: float64, about 30,000 null, values 1.5\ndf: DataFrame, 20 rows, 4 columns\n- who: object, 20 distinct\n- kind: object, values ''a'', ''b''\n- n: int64\n- day: datetime64[us], from 2024-01-01 to 2024-01-20\ncon: sqlite3.Connection\nrelation: duckdb.DuckDBPyRelation\nquery: polars.LazyFrame\nrate: int = 3\ncolumn: Series, 20 rows, int64\nother: polars DataFrame, 1 rows, a: Int64, b: String\nImported: sqlite3, duckdb, pandas as pd, polars as pl"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('15K0QP4BsXIQ',7,'{"timestamp":1798627264.2227533,"item":{"id":"YgL8qMlMoYeO","timestamp":1798627264.2224643,"text":"Tables.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('15K0QP4BsXIQ',11,'{"timestamp":1798627264.2229228,"state":"succeeded","seconds":0.1656931090001308,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('Iau8uz6EbvT1',2,'{"timestamp":1798627264.292528,"item":{"id":"yrih6UxweTut","timestamp":1798627264.292496,"text":"Sum it.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('Iau8uz6EbvT1',3,'{"timestamp":1798627264.2925816,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('Iau8uz6EbvT1',4,'{"timestamp":1798627264.3808022,"item":{"id":"yrih6UxweTut","timestamp":1798627264.292496,"text":"Sum it.","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.\nwide: DataFrame, 1 rows, 42 columns\n- c0: int64, values 0\n- c1: int64, values 1\n- c2: int64, values 2\n- c3: int64, values 3\n- c4: int64, values 4\n- c5: int64, values 5\n- c6: int64, values 6\n- c7: int64, values 7\n- c8: int64, values 8\n- c9: int64, values 9\n- c10: int64, values 10\n- c11: int64, values 11\n- c12: int64, values 12\n- c13: int64, values 13\n- c14: int64, values 14\n- c15: int64, values 15\n- c16: int64, values 16\n- c17: int64, values 17\n- c18: int64, values 18\n- c19: int64, values 19\n- c20: int64, values 20\n- c21: int64, values 21\n- c22: int64, values 22\n- c23: int64, values 23\n- c24: int64, values 24\n- c25: int64, values 25\n- c26: int64, values 26\n- c27: int64, values 27\n- c28: int64, values 28\n- c29: int64, values 29\n- c30: int64, values 30\n- c31: int64, values 31\n- c32: int64, values 32\n- c33: int64, values 33\n- c34: int64, values 34\n- c35: int64, values 35\n- c36: int64, values 36\n- c37: int64, values 37\n- c38: int64, values 38\n- c39: int64, values 39\n- and 2 more columns: c40, c41\nbig: DataFrame, 60,000 rows, 1 columns (nulls and values are from a sample of 50,000 rows)\n- v: float64, about 30,000 null, values 1.5\ndf: DataFrame, 20 rows, 4 columns\n- who: object, 20 distinct\n- kind: object, values ''a'', ''b''\n- n: int64\n- day: datetime64[us], from 2024-01-01 to 2024-01-20\ncon: sqlite3.Connection\nrelation: duckdb.DuckDBPyRelation\nquery: polars.LazyFrame\nrate: int = 3\ncolumn: Series, 20 rows, int64\nother: polars DataFrame, 1 rows, a: Int64, b: String\nImported: sqlite3, duckdb, pandas as pd, polars as pl"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('Iau8uz6EbvT1',7,'{"timestamp":1798627264.4298327,"item":{"id":"f3OZuXchcnJs","timestamp":1798627264.4290683,"name":"python","arguments":{"code":"int(df.n.sum()) + len(con.execute(''SELECT * FROM t'').fetchall())"},"status":"running","call_id":"hIBowaTcy","raw_arguments":null,"started":1798627264.4297986,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('Iau8uz6EbvT1',13,'{"timestamp":1798627264.4822721,"item":{"id":"f3OZuXchcnJs","timestamp":1798627264.4290683,"name":"python","arguments":{"code":"int(df.n.sum()) + len(con.execute(''SELECT * FROM t'').fetchall())"},"status":"success","call_id":"hIBowaTcy","raw_arguments":null,"started":1798627264.4297986,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('Iau8uz6EbvT1',14,'{"timestamp":1798627264.482317,"item":{"id":"Nfi93iGodpP7","timestamp":1798627264.4822192,"call_id":"hIBowaTcy","name":"python","text":"190","output":190,"error":null,"details":"","attachments":[],"changes":[],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('Iau8uz6EbvT1',17,'{"timestamp":1798627264.5159163,"item":{"id":"SDMt8r4aVgeT","timestamp":1798627264.515514,"text":"190.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('Iau8uz6EbvT1',21,'{"timestamp":1798627264.516137,"state":"succeeded","seconds":0.22350342999925488,"ending":null,"type":"state_changed"}');
CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            memory TEXT NOT NULL,
            text TEXT NOT NULL,
            updated REAL NOT NULL
        );
CREATE TABLE holds (
            id TEXT NOT NULL,
            budget TEXT NOT NULL,
            day TEXT NOT NULL,
            usd REAL NOT NULL,
            owner TEXT NOT NULL,
            PRIMARY KEY (id, budget)
        );
CREATE TABLE jobs (
            scope TEXT NOT NULL,
            name TEXT NOT NULL,
            first_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            PRIMARY KEY (scope, name)
        );
CREATE TABLE nodes (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            node TEXT NOT NULL,
            status TEXT NOT NULL,
            error TEXT,
            lost TEXT NOT NULL,
            value TEXT,
            PRIMARY KEY (run_id, node)
        );
CREATE TABLE replies (slot TEXT PRIMARY KEY, run_id TEXT NOT NULL, reply TEXT NOT NULL);
INSERT INTO "replies" VALUES('22f169177be8a481e787c3c91aa81e06:0','15K0QP4BsXIQ','{"text":"Tables.","reasoning":"","opaque":{},"finish":"stop","input_tokens":407,"calls":[],"decisions":{}}');
INSERT INTO "replies" VALUES('c4dcd044519a4be0efe6600616bf40ff:0','Iau8uz6EbvT1','{"text":"","reasoning":"","opaque":{},"finish":"stop","input_tokens":405,"calls":[{"name":"python","arguments":{"code":"int(df.n.sum()) + len(con.execute(''SELECT * FROM t'').fetchall())"},"opaque":{},"cut":false}],"decisions":{},"next":"ad99aa30f2028e92154635cd5b931159:0"}');
INSERT INTO "replies" VALUES('ad99aa30f2028e92154635cd5b931159:0','Iau8uz6EbvT1','{"text":"190.","reasoning":"","opaque":{},"finish":"stop","input_tokens":406,"calls":[],"decisions":{}}');
CREATE TABLE runs (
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
        );
INSERT INTO "runs" VALUES('15K0QP4BsXIQ','15K0QP4BsXIQ',NULL,NULL,NULL,'notebook.ipynb',1.79862726405361199374e+09,1.79862726422292280199e+09,'succeeded',1.65693109000130789354e-01,'{"requests":1,"input_tokens":407,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','What is there?','Tables.','"Tables."','{"timestamp":1798627264.053612,"agent":"agent","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('Iau8uz6EbvT1','Iau8uz6EbvT1',NULL,NULL,NULL,'notebook.ipynb',1.79862726428915047647e+09,1.79862726451613688465e+09,'succeeded',2.23503429999254876747e-01,'{"requests":2,"input_tokens":811,"output_tokens":22,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Sum it.','190.','"190."','{"timestamp":1798627264.2891505,"agent":"agent","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27"},"history":[],"previous":null,"chat":null,"compact":null}');
CREATE TABLE sightings (
            watcher INTEGER NOT NULL REFERENCES watchers ON DELETE CASCADE,
            path BLOB NOT NULL,
            mark TEXT NOT NULL,
            passed_over INTEGER NOT NULL,
            PRIMARY KEY (watcher, path)
        ) WITHOUT ROWID;
CREATE TABLE spend (
            budget TEXT NOT NULL,
            day TEXT NOT NULL,
            usd REAL NOT NULL,
            PRIMARY KEY (budget, day)
        );
CREATE TABLE turns (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            scope TEXT NOT NULL,
            chat TEXT NOT NULL,
            run_id TEXT NOT NULL UNIQUE,
            cell TEXT,
            kept INTEGER NOT NULL
        );
CREATE TABLE watchers (
            id INTEGER PRIMARY KEY,
            workflow TEXT NOT NULL,
            folder BLOB NOT NULL,
            filter TEXT,
            owner TEXT, quota TEXT NOT NULL DEFAULT '{"usd": 1.0,
            "steps": null, "tool_calls": null, "tokens": null, "depth": null, "files": null}',
            UNIQUE (workflow, folder)
        );
CREATE INDEX runs_by_family ON runs (family);
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
CREATE UNIQUE INDEX runs_by_earlier ON runs (resumed_from) WHERE resumed_from IS NOT NULL;
CREATE INDEX turns_by_chat ON turns (scope, chat);
CREATE INDEX replies_by_run ON replies (run_id);
CREATE INDEX facts_by_memory ON facts (memory);
CREATE INDEX jobs_by_run ON jobs (first_id);
CREATE INDEX attempts_by_run ON attempts (run_id);
CREATE INDEX arrivals_by_watcher ON arrivals (watcher);
CREATE INDEX arrivals_by_run ON arrivals (run_id);
DELETE FROM "sqlite_sequence";
COMMIT;
