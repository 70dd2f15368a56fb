PRAGMA application_id = 1245792084;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE answers (
            first_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            answer TEXT NOT NULL, source TEXT,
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
        , usd_up_to REAL NOT NULL DEFAULT 0);
CREATE TABLE copies (run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE);
CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            event TEXT NOT NULL,
            UNIQUE (run_id, seq)
        );
INSERT INTO "events" VALUES('VwUgDGdEy1n7',2,'{"timestamp":1798627273.8417754,"item":{"id":"vSLOkdLUDhO0","timestamp":1798627273.8389251,"text":"What is there?","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('VwUgDGdEy1n7',3,'{"timestamp":1798627273.8443303,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('VwUgDGdEy1n7',4,'{"timestamp":1798627273.948415,"item":{"id":"vSLOkdLUDhO0","timestamp":1798627273.8389251,"text":"What is there?","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.\nwide: DataFrame, 1 rows, 42 columns\n- c0: int64, values 0\n- c1: int64, values 1\n- c2: int64, values 2\n- c3: int64, values 3\n- c4: int64, values 4\n- c5: int64, values 5\n- c6: int64, values 6\n- c7: int64, values 7\n- c8: int64, values 8\n- c9: int64, values 9\n- c10: int64, values 10\n- c11: int64, values 11\n- c12: int64, values 12\n- c13: int64, values 13\n- c14: int64, values 14\n- c15: int64, values 15\n- c16: int64, values 16\n- c17: int64, values 17\n- c18: int64, values 18\n- c19: int64, values 19\n- c20: int64, values 20\n- c21: int64, values 21\n- c22: int64, values 22\n- c23: int64, values 23\n- c24: int64, values 24\n- c25: int64, values 25\n- c26: int64, values 26\n- c27: int64, values 27\n- c28: int64, values 28\n- c29: int64, values 29\n- c30: int64, values 30\n- c31: int64, values 31\n- c32: int64, values 32\n- c33: int64, values 33\n- c34: int64, values 34\n- c35: int64, values 35\n- c36: int64, values 36\n- c37: int64, values 37\n- c38: int64, values 38\n- c39: int64, values 39\n- and 2 more columns: c40, c41\nbig: DataFrame, 60,000 rows, 1 columns (nulls and values are from a sample of 50,000 rows)\n- v: float64, about 30,000 null, values 1.5\ndf: DataFrame, 20 rows, 4 columns\n- who: object, 20 distinct\n- kind: object, values ''a'', ''b''\n- n: int64\n- day: datetime64[us], from 2024-01-01 to 2024-01-20\ncon: sqlite3.Connection\nrelation: duckdb.DuckDBPyRelation\nquery: polars.LazyFrame\nrate: int = 3\ncolumn: Series, 20 rows, int64\nother: polars DataFrame, 1 rows, a: Int64, b: String\nImported: sqlite3, duckdb, pandas as pd, polars as pl"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('VwUgDGdEy1n7',7,'{"timestamp":1798627273.9907553,"item":{"id":"3uCCmab8lOKy","timestamp":1798627273.9904158,"text":"Tables.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('VwUgDGdEy1n7',11,'{"timestamp":1798627274.013038,"state":"succeeded","seconds":0.16862310499709565,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('hZQuO7R52rXM',2,'{"timestamp":1798627274.1121445,"item":{"id":"xQxN7Q8sWWBU","timestamp":1798627274.0719788,"text":"Sum it.","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.\nwide: DataFrame, 1 rows, 42 columns\n- c0: int64, values 0\n- c1: int64, values 1\n- c2: int64, values 2\n- c3: int64, values 3\n- c4: int64, values 4\n- c5: int64, values 5\n- c6: int64, values 6\n- c7: int64, values 7\n- c8: int64, values 8\n- c9: int64, values 9\n- c10: int64, values 10\n- c11: int64, values 11\n- c12: int64, values 12\n- c13: int64, values 13\n- c14: int64, values 14\n- c15: int64, values 15\n- c16: int64, values 16\n- c17: int64, values 17\n- c18: int64, values 18\n- c19: int64, values 19\n- c20: int64, values 20\n- c21: int64, values 21\n- c22: int64, values 22\n- c23: int64, values 23\n- c24: int64, values 24\n- c25: int64, values 25\n- c26: int64, values 26\n- c27: int64, values 27\n- c28: int64, values 28\n- c29: int64, values 29\n- c30: int64, values 30\n- c31: int64, values 31\n- c32: int64, values 32\n- c33: int64, values 33\n- c34: int64, values 34\n- c35: int64, values 35\n- c36: int64, values 36\n- c37: int64, values 37\n- c38: int64, values 38\n- c39: int64, values 39\n- and 2 more columns: c40, c41\nbig: DataFrame, 60,000 rows, 1 columns (nulls and values are from a sample of 50,000 rows)\n- v: float64, about 30,000 null, values 1.5\ndf: DataFrame, 20 rows, 4 columns\n- who: object, 20 distinct\n- kind: object, values ''a'', ''b''\n- n: int64\n- day: datetime64[us], from 2024-01-01 to 2024-01-20\ncon: sqlite3.Connection\nrelation: duckdb.DuckDBPyRelation\nquery: polars.LazyFrame\nrate: int = 3\ncolumn: Series, 20 rows, int64\nother: polars DataFrame, 1 rows, a: Int64, b: String\nImported: sqlite3, duckdb, pandas as pd, polars as pl"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('hZQuO7R52rXM',3,'{"timestamp":1798627274.0721004,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('hZQuO7R52rXM',7,'{"timestamp":1798627274.1586852,"item":{"id":"jebTqfmV9goi","timestamp":1798627274.150696,"name":"python","arguments":{"code":"int(df.n.sum()) + len(con.execute(''SELECT * FROM t'').fetchall())"},"status":"running","call_id":"0y82qSH68","raw_arguments":null,"started":1798627274.1586423,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('hZQuO7R52rXM',13,'{"timestamp":1798627274.1901526,"item":{"id":"jebTqfmV9goi","timestamp":1798627274.150696,"name":"python","arguments":{"code":"int(df.n.sum()) + len(con.execute(''SELECT * FROM t'').fetchall())"},"status":"success","call_id":"0y82qSH68","raw_arguments":null,"started":1798627274.1586423,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('hZQuO7R52rXM',14,'{"timestamp":1798627274.1901956,"item":{"id":"rjrB56ijVw7f","timestamp":1798627274.1900845,"call_id":"0y82qSH68","name":"python","text":"190","output":190,"error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('hZQuO7R52rXM',17,'{"timestamp":1798627274.208842,"item":{"id":"jMqR8xWw7bvf","timestamp":1798627274.2085814,"text":"190.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('hZQuO7R52rXM',21,'{"timestamp":1798627274.210328,"state":"succeeded","seconds":0.13815817900103866,"ending":null,"type":"state_changed"}');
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
CREATE TABLE notebooks (
            id TEXT PRIMARY KEY,
            path TEXT NOT NULL,
            made REAL NOT NULL,
            file TEXT,
            earlier_files TEXT NOT NULL,
            cells TEXT NOT NULL
        );
CREATE TABLE recordings (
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
        );
INSERT INTO "recordings" VALUES('notebook.ipynb','a76440b9ee59c20cd33ce939',0,'Vfl6dgAzNjxt','','VwUgDGdEy1n7','VwUgDGdEy1n7',1.7986272740142707824e+09,'{"prompt":"What is there?","model":"scripted","steps":[{"reasoning":"","text":"Tables.","calls":[],"finish":"stop","data":{"big":"3c5b313ede95f677","column":"ba989c3aceffdd49","con":"9cbd3e9849864902","df":"bc348ed31a50dabc","other":"5faee6740e2ca3e2","query":"b084eaf231d2bb27","rate":"a0540b54fdfbb810","relation":"86b1d9f7cfcf32ec","wide":"2aad7ee16766e3c5"},"middleware":"","request":"","opaque":{}}],"summaries":{},"id":"Vfl6dgAzNjxt","key":"a76440b9ee59c20cd33ce939","number":0,"cell":"","setup":{"the tools":"80db6ea4cd79"},"turns":"","notes":"","code":""}');
INSERT INTO "recordings" VALUES('notebook.ipynb','8854b997f71354f246caf4ed',0,'YHNOWFFZ5fJK','','hZQuO7R52rXM','hZQuO7R52rXM',1.79862727421120476727e+09,'{"prompt":"Sum it.","model":"scripted","steps":[{"reasoning":"","text":"","calls":[{"name":"python","arguments":{"code":"int(df.n.sum()) + len(con.execute(''SELECT * FROM t'').fetchall())"},"cut":false,"decision":{"arguments":null,"edited":false,"denied":"","result":null,"failed":false,"skipped":false},"gave":"3ee0ec21509c","drew":"","id":"0y82qSH68","opaque":{}}],"finish":"stop","data":{"con":"9cbd3e9849864902","df":"bc348ed31a50dabc"},"middleware":"","request":"","opaque":{}},{"reasoning":"","text":"190.","calls":[],"finish":"stop","data":{},"middleware":"","request":"","opaque":{}}],"summaries":{},"id":"YHNOWFFZ5fJK","key":"8854b997f71354f246caf4ed","number":0,"cell":"","setup":{"the tools":"80db6ea4cd79"},"turns":"","notes":"","code":""}');
CREATE TABLE replies (slot TEXT PRIMARY KEY, run_id TEXT NOT NULL, reply TEXT NOT NULL);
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
INSERT INTO "runs" VALUES('VwUgDGdEy1n7','VwUgDGdEy1n7',NULL,NULL,NULL,'notebook.ipynb',1.7986272738384263515e+09,1.79862727401303791998e+09,'succeeded',1.68623104997095651924e-01,'{"requests":1,"input_tokens":407,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','What is there?','Tables.','"Tables."','{"timestamp":1798627273.8384264,"agent":"agent","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('hZQuO7R52rXM','hZQuO7R52rXM',NULL,NULL,NULL,'notebook.ipynb',1.79862727407162165636e+09,1.79862727421032810208e+09,'succeeded',1.38158179001038661226e-01,'{"requests":2,"input_tokens":811,"output_tokens":22,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Sum it.','190.','"190."','{"timestamp":1798627274.0716217,"agent":"agent","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27"},"history":[],"previous":null,"chat":null,"compact":null}');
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
        , cell_text TEXT NOT NULL DEFAULT '', dropped REAL);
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
CREATE INDEX answers_by_key ON answers (key) WHERE source IS NOT NULL;
CREATE INDEX recordings_by_key ON recordings (key);
CREATE INDEX recordings_by_cell ON recordings (scope, cell);
CREATE INDEX recordings_by_run ON recordings (run_id);
CREATE INDEX recordings_by_root ON recordings (root_id);
DELETE FROM "sqlite_sequence";
COMMIT;
