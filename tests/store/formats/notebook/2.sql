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
INSERT INTO "events" VALUES('FEgplicPy30y',2,'{"timestamp":1798616442.1257036,"item":{"id":"uQIlbCZKButx","timestamp":1798616442.1256695,"text":"Double x.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('FEgplicPy30y',3,'{"timestamp":1798616442.1368413,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('FEgplicPy30y',4,'{"timestamp":1798616445.022952,"item":{"id":"uQIlbCZKButx","timestamp":1798616442.1256695,"text":"Double x.","attachments":[],"context":{"cells":"The user''s latest cells, already run:\n```\nfrom jupyter_agent import Agent\nfrom jupyter_agent.testing import ScriptedModel, call\nfrom jupyter_agent.tools import python\n_replies = [call(\"python\", code=\"y = 2 * x\\ny\"), \"It is 4.\", \"Because.\"]\n%agent use Agent(ScriptedModel(_replies), tools=[python()])\n```\n```\nx = 2\n```","python":"These variables are already loaded. Use them, and do not create them again.\nx: int = 2"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('FEgplicPy30y',7,'{"timestamp":1798616445.0881872,"item":{"id":"ckMfY4jPKy86","timestamp":1798616445.0830686,"name":"python","arguments":{"code":"y = 2 * x\ny"},"status":"running","call_id":"lwHPUvudr","raw_arguments":null,"started":1798616445.0881004,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('FEgplicPy30y',13,'{"timestamp":1798616445.1370215,"item":{"id":"ckMfY4jPKy86","timestamp":1798616445.0830686,"name":"python","arguments":{"code":"y = 2 * x\ny"},"status":"success","call_id":"lwHPUvudr","raw_arguments":null,"started":1798616445.0881004,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('FEgplicPy30y',14,'{"timestamp":1798616445.137071,"item":{"id":"g5Vxzo5sFbl1","timestamp":1798616445.1369598,"call_id":"lwHPUvudr","name":"python","text":"4","output":4,"error":null,"details":"","attachments":[],"changes":[{"name":"y","kind":"created","detail":"int","restorable":true}],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('FEgplicPy30y',17,'{"timestamp":1798616445.1697564,"item":{"id":"nqIklDjeMbmh","timestamp":1798616445.1693225,"text":"It is 4.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('FEgplicPy30y',23,'{"timestamp":1798616445.1699555,"state":"succeeded","seconds":3.033036857001207,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('ucEYiaQHVmJq',2,'{"timestamp":1798616445.6184437,"item":{"id":"MPqUVJLWSyTR","timestamp":1798616445.6184044,"text":"Why?","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('ucEYiaQHVmJq',3,'{"timestamp":1798616445.6187513,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('ucEYiaQHVmJq',4,'{"timestamp":1798616445.648384,"item":{"id":"MPqUVJLWSyTR","timestamp":1798616445.6184044,"text":"Why?","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.\ny: int = 4\nx: int = 2"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('ucEYiaQHVmJq',7,'{"timestamp":1798616445.7133584,"item":{"id":"crarTb8Ls4AP","timestamp":1798616445.7128925,"text":"Because.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('ucEYiaQHVmJq',11,'{"timestamp":1798616445.7136288,"state":"succeeded","seconds":0.09479102600016631,"ending":null,"type":"state_changed"}');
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
INSERT INTO "replies" VALUES('20dbc4f50f7c08e030ca3fc06ed4d626:0','FEgplicPy30y','{"text":"","reasoning":"","opaque":{},"finish":"stop","input_tokens":105,"calls":[{"name":"python","arguments":{"code":"y = 2 * x\ny"},"opaque":{},"cut":false}],"decisions":{},"next":"2b072e53c9b62f3f8b07716f4221a2e4:0"}');
INSERT INTO "replies" VALUES('2b072e53c9b62f3f8b07716f4221a2e4:0','FEgplicPy30y','{"text":"It is 4.","reasoning":"","opaque":{},"finish":"stop","input_tokens":105,"calls":[],"decisions":{}}');
INSERT INTO "replies" VALUES('6367f8997140fb618db1240350ab9e78:0','ucEYiaQHVmJq','{"text":"Because.","reasoning":"","opaque":{},"finish":"stop","input_tokens":133,"calls":[],"decisions":{}}');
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
INSERT INTO "runs" VALUES('FEgplicPy30y','FEgplicPy30y',NULL,NULL,NULL,'./sales.ipynb',1.79861644212502670291e+09,1.79861644516995549205e+09,'succeeded',3.033036857001206954e+00,'{"requests":2,"input_tokens":210,"output_tokens":10,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Double x.','It is 4.','"It is 4."','{"timestamp":1798616442.1250267,"agent":"agent","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('ucEYiaQHVmJq','ucEYiaQHVmJq',NULL,NULL,NULL,'./sales.ipynb',1.79861644561171102525e+09,1.79861644571362876889e+09,'succeeded',9.479102600016631186e-02,'{"requests":1,"input_tokens":133,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Why?','Because.','"Because."','{"timestamp":1798616445.611711,"agent":"agent","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27"},"history":[],"previous":"FEgplicPy30y","chat":null,"compact":null}');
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
