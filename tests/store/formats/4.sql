PRAGMA application_id = 1245792084;
PRAGMA user_version = 4;
BEGIN TRANSACTION;
CREATE TABLE answers (
            first_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            answer TEXT NOT NULL, source TEXT,
            PRIMARY KEY (first_id, key)
        ) WITHOUT ROWID;
INSERT INTO "answers" VALUES('Sj1bVKQTCQ8N','996a1313863896fb1bb9b09d','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.018835236000086297, "items": [], "usd_up_to": 0.0, "saved_usd": null, "basis": "6d5c6c7485014de4", "pack": 1, "parts": 0, "notes": {}, "trials": {}, "pack_usd": 0.0}',NULL);
INSERT INTO "answers" VALUES('Sj1bVKQTCQ8N','9a9233280a2ced0c66f4ae54','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.019082679000348435, "items": [], "usd_up_to": 0.0, "saved_usd": null, "basis": "6d5c6c7485014de4", "pack": 1, "parts": 0, "notes": {}, "trials": {}, "pack_usd": 0.0}',NULL);
INSERT INTO "answers" VALUES('Sj1bVKQTCQ8N','rows:basis.6d5c6c7485014de4','{"\tthe model''s server": "74234e98afe7498f", "\tthe configured model": "7845293b507c9897", "\tthe middleware": "4f53cda18c2baa0c"}',NULL);
INSERT INTO "answers" VALUES('Sj1bVKQTCQ8N','rows:corrected.rows:df3887c3fe81ff4f','{"996a1313863896fb1bb9b09d": "mine"}',NULL);
INSERT INTO "answers" VALUES('Sj1bVKQTCQ8N','rows:df3887c3fe81ff4f','{"levels":[{"name":null,"dtype":"int64","labels":[0,1]}],"keys":["9a9233280a2ced0c66f4ae54","996a1313863896fb1bb9b09d"]}',NULL);
INSERT INTO "answers" VALUES('gfFo4Pe4eBY5','0c878c0208454e0df3609f60','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.011275966000539484, "items": [], "usd_up_to": 0.0, "saved_usd": null, "basis": "6d5c6c7485014de4", "pack": 1, "parts": 0, "notes": {}, "trials": {}, "pack_usd": 0.0}',NULL);
INSERT INTO "answers" VALUES('gfFo4Pe4eBY5','2d71bcaea73fdb20a394ba91','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.030980539000665885, "items": [], "usd_up_to": 0.0, "saved_usd": null, "basis": "6d5c6c7485014de4", "pack": 1, "parts": 0, "notes": {}, "trials": {}, "pack_usd": 0.0}',NULL);
INSERT INTO "answers" VALUES('gfFo4Pe4eBY5','rows:2a574a7e089b5cb1','{"levels":[{"name":null,"dtype":"int64","labels":[0,1]}],"keys":["0c878c0208454e0df3609f60","2d71bcaea73fdb20a394ba91"]}',NULL);
INSERT INTO "answers" VALUES('gfFo4Pe4eBY5','rows:basis.6d5c6c7485014de4','{"\tthe model''s server": "74234e98afe7498f", "\tthe configured model": "7845293b507c9897", "\tthe middleware": "4f53cda18c2baa0c"}',NULL);
INSERT INTO "answers" VALUES('gfFo4Pe4eBY5','rows:corrected.rows:2a574a7e089b5cb1','{}',NULL);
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
        , gone INTEGER NOT NULL DEFAULT 0, replaced INTEGER NOT NULL DEFAULT 0, taken INTEGER NOT NULL DEFAULT 0, seconds REAL);
INSERT INTO "arrivals" VALUES('GQ9jEWG4EXke',1,X'6F6C642E747874','3:1798705475406674970:1798705475406674970:3072037','cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4',0,'done',1.79870547572277832029e+09,1.79870547572617650033e+09,1.79870547581088876731e+09,'o7FWehZn1PTu','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}',NULL,NULL,0,0,0,5.296993255615234375e-02);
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
INSERT INTO "attempts" VALUES('gS1JKTfBwpb7','totals','load','load','success',1.7987054752680494786e+09,1.7987054752685852051e+09,1.79870547533294463152e+09,0.0,0.0);
INSERT INTO "attempts" VALUES('gS1JKTfBwpb7','totals','add','add','error',1.79870547533296513552e+09,1.79870547533331155776e+09,1.79870547536817073815e+09,0.0,0.0);
INSERT INTO "attempts" VALUES('o7FWehZn1PTu','inbox','see','see','success',1.79870547572636842723e+09,1.79870547572680974002e+09,1.79870547577824282641e+09,0.0,0.0);
CREATE TABLE copies (run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE);
CREATE TABLE corrections (
            scope TEXT NOT NULL,
            topic TEXT NOT NULL,
            key TEXT NOT NULL,
            written REAL NOT NULL,
            entry TEXT NOT NULL
        );
INSERT INTO "corrections" VALUES('notebook.ipynb','b67cf1d0429a886a:74234e98afe7498f:checked','',1.79870547512627291684e+09,'{"name": "checked", "wording": "b67cf1d0429a886a", "type": "74234e98afe7498f", "prompt": "Check {}", "same": {}}');
INSERT INTO "corrections" VALUES('notebook.ipynb','b67cf1d0429a886a:74234e98afe7498f:checked','0df333348bb2c4f0605e010b6706f5bb',1.79870547512627291684e+09,'{"columns": ["None"], "output": "mine", "at": 1798705475.127, "is_taken_back": false}');
CREATE TABLE drafts (key TEXT PRIMARY KEY, draft TEXT NOT NULL);
CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            event TEXT NOT NULL,
            UNIQUE (run_id, seq)
        );
INSERT INTO "events" VALUES('oRS6EhN87Hrs',2,'{"timestamp":1798705473.8116326,"item":{"id":"EuZpVVPndupL","timestamp":1798705473.8115928,"text":"Count.","attachments":[{"media_type":"image/gif","data":"R0lGODlhAQABAAAAADs=","name":""}],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('oRS6EhN87Hrs',3,'{"timestamp":1798705473.8117414,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('oRS6EhN87Hrs',6,'{"timestamp":1798705473.975159,"item":{"id":"z8vB6YB2N6FW","timestamp":1798705473.9742296,"name":"python","arguments":{"code":"x = 3\nx"},"status":"running","call_id":"hfDivTlQe","raw_arguments":null,"started":1798705473.975132,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('oRS6EhN87Hrs',12,'{"timestamp":1798705474.0305228,"item":{"id":"z8vB6YB2N6FW","timestamp":1798705473.9742296,"name":"python","arguments":{"code":"x = 3\nx"},"status":"success","call_id":"hfDivTlQe","raw_arguments":null,"started":1798705473.975132,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('oRS6EhN87Hrs',13,'{"timestamp":1798705474.0305796,"item":{"id":"lHZgJsWmahny","timestamp":1798705474.030488,"call_id":"hfDivTlQe","name":"python","text":"3","output":3,"error":null,"details":"","attachments":[],"changes":[{"name":"x","kind":"created","detail":"int","restorable":true}],"effects":[],"variable":null,"returned_none":false,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('oRS6EhN87Hrs',16,'{"timestamp":1798705474.0948813,"item":{"id":"85PWG04lXX0a","timestamp":1798705474.0944068,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"running","call_id":"YBQNxJ1Es","raw_arguments":null,"started":1798705474.0948617,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('erY0CwVBif9M',2,'{"timestamp":1798705474.1271763,"item":{"id":"jvTqDcCtpRji","timestamp":1798705474.127159,"text":"Spell 3.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('erY0CwVBif9M',3,'{"timestamp":1798705474.127209,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('erY0CwVBif9M',6,'{"timestamp":1798705474.1586738,"item":{"id":"tTIvkjD57Nfb","timestamp":1798705474.1584544,"text":"Three.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('erY0CwVBif9M',10,'{"timestamp":1798705474.158789,"state":"succeeded","seconds":0.03154310199897736,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('oRS6EhN87Hrs',24,'{"timestamp":1798705474.1592033,"item":{"id":"85PWG04lXX0a","timestamp":1798705474.0944068,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"success","call_id":"YBQNxJ1Es","raw_arguments":null,"started":1798705474.0948617,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('oRS6EhN87Hrs',25,'{"timestamp":1798705474.159216,"item":{"id":"iWvKaxQyN4rm","timestamp":1798705474.1591833,"call_id":"YBQNxJ1Es","name":"helper","text":"Three.","output":"Three.","error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('oRS6EhN87Hrs',28,'{"timestamp":1798705474.206931,"item":{"id":"fMfm3TxGMndQ","timestamp":1798705474.2064078,"text":"Three \u00e9.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('oRS6EhN87Hrs',33,'{"timestamp":1798705474.2070577,"state":"succeeded","seconds":0.39527770499989856,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('uWRalp4wbl8l',2,'{"timestamp":1798705474.2421615,"item":{"id":"nEOmRgZqpz3X","timestamp":1798705474.2317333,"text":"Sure?","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.","python/=x":"x: int = 3"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('uWRalp4wbl8l',3,'{"timestamp":1798705474.2319143,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('uWRalp4wbl8l',7,'{"timestamp":1798705474.3233156,"item":{"id":"sZ2h4Vwz68uX","timestamp":1798705474.3230228,"text":"Yes.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('uWRalp4wbl8l',11,'{"timestamp":1798705474.3234525,"state":"succeeded","seconds":0.09149920699928771,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('VEsGceFlaCQo',2,'{"timestamp":1798705474.3524077,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('VEsGceFlaCQo',7,'{"timestamp":1798705474.4068134,"item":{"id":"Hkb4LRdGatSC","timestamp":1798705474.406789,"text":"They counted.","keeps_from":"nEOmRgZqpz3X","prompt_id":null,"context":{},"type":"summary"},"type":"item_added"}');
INSERT INTO "events" VALUES('VEsGceFlaCQo',9,'{"timestamp":1798705474.4068973,"state":"succeeded","seconds":0.054441022000901285,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('0mKMZrkUbsBV',2,'{"timestamp":1798705474.5101285,"item":{"id":"l8swZaAhBgEB","timestamp":1798705474.5101042,"text":"Again?","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('0mKMZrkUbsBV',3,'{"timestamp":1798705474.510184,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('0mKMZrkUbsBV',6,'{"timestamp":1798705474.5664523,"item":{"id":"yn59EC3yvtVj","timestamp":1798705474.5662727,"text":"Stored.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('0mKMZrkUbsBV',10,'{"timestamp":1798705474.5666919,"state":"succeeded","seconds":0.056470812000043225,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('gfFo4Pe4eBY5',2,'{"timestamp":1798705474.9265158,"item":{"id":"o9wHRfAOkPet","timestamp":1798705474.9264917,"text":"Label {}","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('gfFo4Pe4eBY5',3,'{"timestamp":1798705474.9265578,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('gfFo4Pe4eBY5',0,'{"timestamp":1798705474.9895926,"standing":{"total":2,"succeeded":2,"failed":0,"per_second":31.809054571897985,"latest":[{"label":"0","cells":"a","output":{"output":"old"},"error":""},{"label":"1","cells":"b","output":{"output":"old"},"error":""}],"failures":[],"pilot":null},"type":"rows_changed"}');
INSERT INTO "events" VALUES('gfFo4Pe4eBY5',10,'{"timestamp":1798705474.9896445,"state":"succeeded","seconds":0.06306429299911542,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('Sj1bVKQTCQ8N',2,'{"timestamp":1798705475.0503895,"item":{"id":"s7ltlre1vdcG","timestamp":1798705475.0503643,"text":"Check {}","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('Sj1bVKQTCQ8N',3,'{"timestamp":1798705475.050418,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('Sj1bVKQTCQ8N',0,'{"timestamp":1798705475.0897882,"standing":{"total":2,"succeeded":2,"failed":0,"per_second":50.97036618509556,"latest":[{"label":"0","cells":"c","output":{"output":"old"},"error":""},{"label":"1","cells":"d","output":{"output":"old"},"error":""}],"failures":[],"pilot":null},"type":"rows_changed"}');
INSERT INTO "events" VALUES('Sj1bVKQTCQ8N',10,'{"timestamp":1798705475.0898407,"state":"succeeded","seconds":0.03939960800016706,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('gS1JKTfBwpb7',2,'{"timestamp":1798705475.2681158,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('gS1JKTfBwpb7',3,'{"timestamp":1798705475.2686179,"item":{"id":"iJ71AfXq3cht","timestamp":1798705475.2680495,"name":"load","arguments":{},"status":"running","call_id":"guklxcg4N","raw_arguments":null,"started":1798705475.2685852,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('gS1JKTfBwpb7',5,'{"timestamp":1798705475.3329096,"item":{"id":"iJ71AfXq3cht","timestamp":1798705475.2680495,"name":"load","arguments":{},"status":"success","call_id":"guklxcg4N","raw_arguments":null,"started":1798705475.2685852,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('gS1JKTfBwpb7',6,'{"timestamp":1798705475.3329365,"item":{"id":"5pEgHhVIMYDK","timestamp":1798705475.3328784,"call_id":"guklxcg4N","name":"load","text":"   n\n0  1\n1  2","output":null,"error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('gS1JKTfBwpb7',7,'{"timestamp":1798705475.3333309,"item":{"id":"IZs5nUX8hmZa","timestamp":1798705475.3329651,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"running","call_id":"1rykhYbFe","raw_arguments":null,"started":1798705475.3333116,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('gS1JKTfBwpb7',9,'{"timestamp":1798705475.3681264,"item":{"id":"IZs5nUX8hmZa","timestamp":1798705475.3329651,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"error","call_id":"1rykhYbFe","raw_arguments":null,"started":1798705475.3333116,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('gS1JKTfBwpb7',10,'{"timestamp":1798705475.3681612,"item":{"id":"8wNMhee4zvyh","timestamp":1798705475.3680935,"call_id":"1rykhYbFe","name":"add","text":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 57, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","output":null,"error":"ZeroDivisionError: division by zero","details":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 57, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":true,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('gS1JKTfBwpb7',12,'{"timestamp":1798705475.3683567,"state":"failed","seconds":0.10017169999991893,"ending":{"kind":"NodeFailed","message":"Node `add` failed: ZeroDivisionError: division by zero","limit":"","needed":0,"fix":"","code":""},"type":"state_changed"}');
INSERT INTO "events" VALUES('o7FWehZn1PTu',2,'{"timestamp":1798705475.726417,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('o7FWehZn1PTu',3,'{"timestamp":1798705475.7268357,"item":{"id":"bxdIcuEen4jH","timestamp":1798705475.7263684,"name":"see","arguments":{"name":"old.txt"},"status":"running","call_id":"4Fi7kCbOB","raw_arguments":null,"started":1798705475.7268097,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('o7FWehZn1PTu',5,'{"timestamp":1798705475.778209,"item":{"id":"bxdIcuEen4jH","timestamp":1798705475.7263684,"name":"see","arguments":{"name":"old.txt"},"status":"success","call_id":"4Fi7kCbOB","raw_arguments":null,"started":1798705475.7268097,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('o7FWehZn1PTu',6,'{"timestamp":1798705475.7782347,"item":{"id":"MvPZfKg2udpb","timestamp":1798705475.778174,"call_id":"4Fi7kCbOB","name":"see","text":"old.txt","output":"old.txt","error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('o7FWehZn1PTu',8,'{"timestamp":1798705475.7791197,"state":"succeeded","seconds":0.052627647999543115,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('bzICx9HA2xad',2,'{"timestamp":1798705476.8538866,"item":{"id":"4pgZg2J0Kapn","timestamp":1798705476.8538637,"text":"Crash.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('bzICx9HA2xad',3,'{"timestamp":1798705476.8539197,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('bzICx9HA2xad',6,'{"timestamp":1798705476.8787632,"item":{"id":"NheYTc7G9m16","timestamp":1798705476.8782985,"name":"die","arguments":{},"status":"running","call_id":"qIf6UoboS","raw_arguments":null,"started":1798705476.8787422,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            memory TEXT NOT NULL,
            text TEXT NOT NULL,
            updated REAL NOT NULL
        );
INSERT INTO "facts" VALUES(1,'work','Weights are in grams.',1.79870547458071017264e+09);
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
INSERT INTO "jobs" VALUES('notebook.ipynb','reviews','gfFo4Pe4eBY5');
INSERT INTO "jobs" VALUES('notebook.ipynb','checked','Sj1bVKQTCQ8N');
CREATE TABLE nodes (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            node TEXT NOT NULL,
            status TEXT NOT NULL,
            error TEXT,
            lost TEXT NOT NULL,
            value TEXT, recipe TEXT NOT NULL DEFAULT '',
            PRIMARY KEY (run_id, node)
        );
INSERT INTO "nodes" VALUES('gS1JKTfBwpb7','load','success',NULL,'','["frame",["tuple",0,2,1,null],["index",["extension","str",["list","n"]],null],["list",["array","<i8",["tuple",2],["bytes","AQAAAAAAAAACAAAAAAAAAA=="]]]]','7a2505afd197 cpython-311:a4861c73b8a7');
INSERT INTO "nodes" VALUES('o7FWehZn1PTu','see','success',NULL,'','"old.txt"','fc027d7c8b88 cpython-311:b84dc271d1f9');
CREATE TABLE notebooks (
            id TEXT PRIMARY KEY,
            path TEXT NOT NULL,
            made REAL NOT NULL,
            file TEXT,
            earlier_files TEXT NOT NULL,
            cells TEXT NOT NULL
        );
CREATE TABLE passed_over (
            watcher INTEGER NOT NULL REFERENCES watchers ON DELETE CASCADE,
            path BLOB NOT NULL,
            mark TEXT NOT NULL,
            PRIMARY KEY (watcher, path)
        ) WITHOUT ROWID;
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
INSERT INTO "recordings" VALUES('notebook.ipynb','90a1e85d460dfd1da57a6153',0,'xoo0OWRjjtGr','','0mKMZrkUbsBV','0mKMZrkUbsBV',1.7987054745676848888e+09,'{"prompt":"Again?","model":"scripted","steps":[{"reasoning":"","text":"Stored.","calls":[],"finish":"stop","data":{},"middleware":"","request":"","opaque":{}}],"summaries":{},"id":"xoo0OWRjjtGr","key":"90a1e85d460dfd1da57a6153","number":0,"cell":"","setup":{},"turns":"","notes":"","code":"","outputs":"","applied":false}');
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
INSERT INTO "runs" VALUES('oRS6EhN87Hrs','oRS6EhN87Hrs',NULL,NULL,NULL,'notebook.ipynb',1.79870547381096816067e+09,1.79870547420705771441e+09,'succeeded',3.95277704999898560345e-01,'{"requests":4,"input_tokens":11,"output_tokens":18,"usd":0.00024,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Count.','Three é.','"Three \u00e9."','{"timestamp":1798705473.8109682,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":null,"chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('erY0CwVBif9M','oRS6EhN87Hrs','oRS6EhN87Hrs',NULL,NULL,'notebook.ipynb',1.79870547412691378589e+09,1.79870547415878891941e+09,'succeeded',3.15431019989773631095e-02,'{"requests":1,"input_tokens":3,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Spell 3.','Three.','"Three."','{"timestamp":1798705474.1269138,"agent":"helper","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":"oRS6EhN87Hrs","parent_call_id":"YBQNxJ1Es","resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('uWRalp4wbl8l','uWRalp4wbl8l',NULL,NULL,NULL,'notebook.ipynb',1.79870547423131012915e+09,1.79870547432345247269e+09,'succeeded',9.14992069992877077311e-02,'{"requests":1,"input_tokens":29,"output_tokens":1,"usd":0.0003,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Sure?','Yes.','"Yes."','{"timestamp":1798705474.2313101,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"oRS6EhN87Hrs","chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('VEsGceFlaCQo','VEsGceFlaCQo',NULL,NULL,NULL,'notebook.ipynb',1.79870547435198879239e+09,1.79870547440689730646e+09,'succeeded',5.44410220009012846276e-02,'{"requests":1,"input_tokens":135,"output_tokens":4,"usd":0.00139,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','','','""','{"timestamp":1798705474.3519888,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"uWRalp4wbl8l","chat":"sales","compact":"only"}');
INSERT INTO "runs" VALUES('0mKMZrkUbsBV','0mKMZrkUbsBV',NULL,NULL,NULL,'notebook.ipynb',1798705474.50787,1.79870547456669187553e+09,'succeeded',5.64708120000432245433e-02,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Again?','Stored.','"Stored."','{"timestamp":1798705474.50787,"agent":"replayer","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('gfFo4Pe4eBY5','gfFo4Pe4eBY5',NULL,NULL,NULL,'notebook.ipynb',1.79870547486262726778e+09,1.79870547498964452747e+09,'succeeded',6.30642929991154232993e-02,'{"requests":2,"input_tokens":4,"output_tokens":2,"usd":6e-06,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Label {}','','null','{"timestamp":1798705474.8626273,"agent":"reviews","model":"scripted","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null,"unpriced_tokens":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"batch","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"first":"gfFo4Pe4eBY5","outline":{"prompt":"862a2053a0ceb207","instructions":"12ae32cb1ec02d01","tools":"1d8fc6ceb1f94c63","settings":"44136fa355b3678a","output schema":"74234e98afe7498f","model":"08f260b25cd3ac11"},"fields":null,"library":"pandas","schema":{},"max_tokens":null,"caps":{"of_job":{},"of_call":{},"in_force":{}},"pilot":false,"layout":"rows:2a574a7e089b5cb1","whole":"rows:2a574a7e089b5cb1"}');
INSERT INTO "runs" VALUES('Sj1bVKQTCQ8N','Sj1bVKQTCQ8N',NULL,NULL,NULL,'notebook.ipynb',1.79870547501519632339e+09,1.79870547508984065057e+09,'succeeded',3.93996080001670634374e-02,'{"requests":2,"input_tokens":4,"output_tokens":2,"usd":6e-06,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Check {}','','null','{"timestamp":1798705475.0151963,"agent":"checked","model":"scripted","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null,"unpriced_tokens":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"batch","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"first":"Sj1bVKQTCQ8N","outline":{"prompt":"e472f75698977da3","instructions":"12ae32cb1ec02d01","tools":"1d8fc6ceb1f94c63","settings":"44136fa355b3678a","output schema":"74234e98afe7498f","model":"08f260b25cd3ac11"},"fields":null,"library":"pandas","schema":{},"max_tokens":null,"caps":{"of_job":{},"of_call":{},"in_force":{}},"pilot":false,"layout":"rows:df3887c3fe81ff4f","whole":"rows:df3887c3fe81ff4f"}');
INSERT INTO "runs" VALUES('gS1JKTfBwpb7','gS1JKTfBwpb7',NULL,NULL,NULL,'notebook.ipynb',1.79870547526521182063e+09,1.79870547536835670475e+09,'failed',1.00171699999918928369e-01,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','','','null','{"timestamp":1798705475.2652118,"agent":"totals","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null,"unpriced_tokens":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"definition":{"name":"totals","nodes":[{"id":"load","agent":"load"},{"id":"add","agent":"add","input":{"table":"{{load.output}}"}}]},"path":null,"folder":".","part":false,"code":{"load":"cpython-311:a4861c73b8a7","add":"cpython-311:bcff5947a8bb"},"ids":{},"trigger":"[\"dict\",[\"list\"],[\"list\"]]","lost":""}');
INSERT INTO "runs" VALUES('o7FWehZn1PTu','o7FWehZn1PTu',NULL,NULL,NULL,'notebook.ipynb',1.79870547572349929804e+09,1.79870547577911973e+09,'succeeded',5.26276479995431145653e-02,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','','','null','{"timestamp":1798705475.7234993,"agent":"inbox","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null,"unpriced_tokens":null},"background":true,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null},"asked":{"depth":null},"definition":{"name":"inbox","nodes":[{"id":"see","agent":"see","input":{"name":"{{trigger.fileName}}"}}]},"path":null,"folder":".","part":false,"code":{"see":"cpython-311:b84dc271d1f9"},"ids":{},"trigger":"[\"dict\",[\"list\",\"filePath\",\"fileName\",\"timestamp\"],[\"list\",\"./inbox/old.txt\",\"old.txt\",\"2026-12-31T08:24:35.722778+00:00\"]]","lost":""}');
INSERT INTO "runs" VALUES('bzICx9HA2xad','bzICx9HA2xad',NULL,NULL,'lf1o1scjGng3','notebook.ipynb',1.79870547684916830058e+09,1.79870547687876319886e+09,'running',0.0,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Crash.','',NULL,'{"timestamp":1798705476.8491683,"agent":"victim","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `die`":"fc33e8180094c08b"},"history":[],"previous":null,"chat":null,"compact":null}');
CREATE TABLE spend (
            budget TEXT NOT NULL,
            day TEXT NOT NULL,
            usd REAL NOT NULL,
            PRIMARY KEY (budget, day)
        );
INSERT INTO "spend" VALUES('team','2026-12-31',1.92999999999999985803e-03);
CREATE TABLE turns (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            scope TEXT NOT NULL,
            chat TEXT NOT NULL,
            run_id TEXT NOT NULL UNIQUE,
            cell TEXT,
            kept INTEGER NOT NULL
        , cell_text TEXT NOT NULL DEFAULT '', dropped REAL);
INSERT INTO "turns" VALUES(1,'notebook.ipynb','sales','oRS6EhN87Hrs',NULL,1,'',NULL);
INSERT INTO "turns" VALUES(2,'notebook.ipynb','sales','uWRalp4wbl8l',NULL,1,'',NULL);
INSERT INTO "turns" VALUES(3,'notebook.ipynb','sales','VEsGceFlaCQo',NULL,1,'',NULL);
CREATE TABLE watchers (
            id INTEGER PRIMARY KEY,
            workflow TEXT NOT NULL,
            folder BLOB NOT NULL,
            filter TEXT,
            owner TEXT, quota TEXT NOT NULL DEFAULT '{"usd": 1.0,
            "steps": null, "tool_calls": null, "tokens": null, "depth": null, "files": null}', name TEXT, likeness TEXT NOT NULL DEFAULT 'null',
            UNIQUE (workflow, folder)
        );
INSERT INTO "watchers" VALUES(1,'inbox',X'696E626F78','{"patterns": ["*"], "depth": 2}',NULL,'{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"depth":null,"files":null}','inbox','{"exact": "de1fd6e673ba59bba1cc9f6311b05a59664457f79fde61bfb3f3ff12ad4b83f6", "nodes": ["see <lambda>"], "path": null, "name": "inbox"}');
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
CREATE INDEX corrections_by_scope ON corrections (scope);
CREATE INDEX arrivals_that_failed ON arrivals (watcher) WHERE state = 'failed';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',3);
INSERT INTO "sqlite_sequence" VALUES('facts',1);
COMMIT;
