PRAGMA application_id = 1245792084;
PRAGMA user_version = 4;
BEGIN TRANSACTION;
CREATE TABLE answers (
            first_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            answer TEXT NOT NULL, source TEXT,
            PRIMARY KEY (first_id, key)
        ) WITHOUT ROWID;
INSERT INTO "answers" VALUES('CXeem8mcyBPV','0c878c0208454e0df3609f60','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.02266087700081698, "items": [], "usd_up_to": 0.0, "saved_usd": null, "basis": "6d5c6c7485014de4", "pack": 1, "parts": 0, "notes": {}, "trials": {}, "pack_usd": 0.0}',NULL);
INSERT INTO "answers" VALUES('CXeem8mcyBPV','2d71bcaea73fdb20a394ba91','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.043711928999982774, "items": [], "usd_up_to": 0.0, "saved_usd": null, "basis": "6d5c6c7485014de4", "pack": 1, "parts": 0, "notes": {}, "trials": {}, "pack_usd": 0.0}',NULL);
INSERT INTO "answers" VALUES('CXeem8mcyBPV','rows:2a574a7e089b5cb1','{"levels":[{"name":null,"dtype":"int64","labels":[0,1]}],"keys":["0c878c0208454e0df3609f60","2d71bcaea73fdb20a394ba91"]}',NULL);
INSERT INTO "answers" VALUES('CXeem8mcyBPV','rows:basis.6d5c6c7485014de4','{"\tthe model''s server": "74234e98afe7498f", "\tthe configured model": "7845293b507c9897", "\tthe middleware": "4f53cda18c2baa0c"}',NULL);
INSERT INTO "answers" VALUES('CXeem8mcyBPV','rows:corrected.rows:2a574a7e089b5cb1','{}',NULL);
INSERT INTO "answers" VALUES('PAtq73gzCJqh','996a1313863896fb1bb9b09d','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.023197139999865612, "items": [], "usd_up_to": 0.0, "saved_usd": null, "basis": "6d5c6c7485014de4", "pack": 1, "parts": 0, "notes": {}, "trials": {}, "pack_usd": 0.0}',NULL);
INSERT INTO "answers" VALUES('PAtq73gzCJqh','9a9233280a2ced0c66f4ae54','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.023405259999890404, "items": [], "usd_up_to": 0.0, "saved_usd": null, "basis": "6d5c6c7485014de4", "pack": 1, "parts": 0, "notes": {}, "trials": {}, "pack_usd": 0.0}',NULL);
INSERT INTO "answers" VALUES('PAtq73gzCJqh','rows:basis.6d5c6c7485014de4','{"\tthe model''s server": "74234e98afe7498f", "\tthe configured model": "7845293b507c9897", "\tthe middleware": "4f53cda18c2baa0c"}',NULL);
INSERT INTO "answers" VALUES('PAtq73gzCJqh','rows:corrected.rows:df3887c3fe81ff4f','{"996a1313863896fb1bb9b09d": "mine"}',NULL);
INSERT INTO "answers" VALUES('PAtq73gzCJqh','rows:df3887c3fe81ff4f','{"levels":[{"name":null,"dtype":"int64","labels":[0,1]}],"keys":["9a9233280a2ced0c66f4ae54","996a1313863896fb1bb9b09d"]}',NULL);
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
        , gone INTEGER NOT NULL DEFAULT 0, replaced INTEGER NOT NULL DEFAULT 0, seconds REAL);
INSERT INTO "arrivals" VALUES('huMMSJYbbuMu',1,X'6F6C642E747874','3:1798697585065511380:1798697585065511380:2335170','cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4',0,'done',1.79869758512825393681e+09,1.79869758512915563588e+09,1.79869758513409566877e+09,'Z8sRApdBON6Q','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}',NULL,NULL,0,0,3.164768218994140625e-03);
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
INSERT INTO "attempts" VALUES('3EgyXM3Rifd3','totals','load','load','success',1.79869758503097224239e+09,1.79869758503128337858e+09,1.79869758506039118762e+09,0.0,0.0);
INSERT INTO "attempts" VALUES('3EgyXM3Rifd3','totals','add','add','error',1.79869758506040596963e+09,1.79869758506072163579e+09,1.79869758506378054621e+09,0.0,0.0);
INSERT INTO "attempts" VALUES('Z8sRApdBON6Q','inbox','see','see','success',1.79869758512929606435e+09,1.79869758512960219382e+09,1.79869758513223266605e+09,0.0,0.0);
CREATE TABLE copies (run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE);
CREATE TABLE corrections (
            scope TEXT NOT NULL,
            topic TEXT NOT NULL,
            key TEXT NOT NULL,
            written REAL NOT NULL,
            entry TEXT NOT NULL
        );
INSERT INTO "corrections" VALUES('notebook.ipynb','b67cf1d0429a886a:74234e98afe7498f:checked','',1.79869758495255184166e+09,'{"name": "checked", "wording": "b67cf1d0429a886a", "type": "74234e98afe7498f", "prompt": "Check {}", "same": {}}');
INSERT INTO "corrections" VALUES('notebook.ipynb','b67cf1d0429a886a:74234e98afe7498f:checked','0df333348bb2c4f0605e010b6706f5bb',1.79869758495255184166e+09,'{"columns": ["None"], "output": "mine", "at": 1798697584.953, "is_taken_back": false}');
CREATE TABLE drafts (key TEXT PRIMARY KEY, draft TEXT NOT NULL);
CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            event TEXT NOT NULL,
            UNIQUE (run_id, seq)
        );
INSERT INTO "events" VALUES('vE1cVu5ylwZE',2,'{"timestamp":1798697584.0471635,"item":{"id":"aMsHwnpo8Bqk","timestamp":1798697584.0471382,"text":"Count.","attachments":[{"media_type":"image/gif","data":"R0lGODlhAQABAAAAADs=","name":""}],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('vE1cVu5ylwZE',3,'{"timestamp":1798697584.0472412,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('vE1cVu5ylwZE',6,'{"timestamp":1798697584.1351888,"item":{"id":"exBcqd0tvKkb","timestamp":1798697584.1342638,"name":"python","arguments":{"code":"x = 3\nx"},"status":"running","call_id":"YAmHSIL8L","raw_arguments":null,"started":1798697584.1351633,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('vE1cVu5ylwZE',12,'{"timestamp":1798697584.1722145,"item":{"id":"exBcqd0tvKkb","timestamp":1798697584.1342638,"name":"python","arguments":{"code":"x = 3\nx"},"status":"success","call_id":"YAmHSIL8L","raw_arguments":null,"started":1798697584.1351633,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('vE1cVu5ylwZE',13,'{"timestamp":1798697584.1722465,"item":{"id":"Aan4TmsZ5fAP","timestamp":1798697584.1721706,"call_id":"YAmHSIL8L","name":"python","text":"3","output":3,"error":null,"details":"","attachments":[],"changes":[{"name":"x","kind":"created","detail":"int","restorable":true}],"effects":[],"variable":null,"returned_none":false,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('vE1cVu5ylwZE',16,'{"timestamp":1798697584.2267416,"item":{"id":"2vpoZ7W8tiws","timestamp":1798697584.2262444,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"running","call_id":"f01OjhPdo","raw_arguments":null,"started":1798697584.226719,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('HFzfVUNKshuS',2,'{"timestamp":1798697584.2476737,"item":{"id":"zHdUA0qQiQMT","timestamp":1798697584.2476573,"text":"Spell 3.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('HFzfVUNKshuS',3,'{"timestamp":1798697584.247704,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('HFzfVUNKshuS',6,'{"timestamp":1798697584.2787,"item":{"id":"cCAd6mbVswX4","timestamp":1798697584.2784798,"text":"Three.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('HFzfVUNKshuS',10,'{"timestamp":1798697584.2788231,"state":"succeeded","seconds":0.031081858999641554,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('vE1cVu5ylwZE',24,'{"timestamp":1798697584.2792504,"item":{"id":"2vpoZ7W8tiws","timestamp":1798697584.2262444,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"success","call_id":"f01OjhPdo","raw_arguments":null,"started":1798697584.226719,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('vE1cVu5ylwZE',25,'{"timestamp":1798697584.2792633,"item":{"id":"CECbHAVwBVl3","timestamp":1798697584.2792308,"call_id":"f01OjhPdo","name":"helper","text":"Three.","output":"Three.","error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('vE1cVu5ylwZE',28,'{"timestamp":1798697584.2918708,"item":{"id":"2Yrlfb51A6iV","timestamp":1798697584.2914374,"text":"Three \u00e9.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('vE1cVu5ylwZE',33,'{"timestamp":1798697584.2919745,"state":"succeeded","seconds":0.24469957499968586,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('Zz8ZQoWhElEQ',2,'{"timestamp":1798697584.322524,"item":{"id":"sjOfZyq54b6W","timestamp":1798697584.3198235,"text":"Sure?","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.","python/=x":"x: int = 3"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('Zz8ZQoWhElEQ',3,'{"timestamp":1798697584.319999,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('Zz8ZQoWhElEQ',7,'{"timestamp":1798697584.3707771,"item":{"id":"QQ3CwMYN5HxO","timestamp":1798697584.370474,"text":"Yes.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('Zz8ZQoWhElEQ',11,'{"timestamp":1798697584.3709106,"state":"succeeded","seconds":0.05087439599992649,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('PtGYvUFj1CiS',2,'{"timestamp":1798697584.3941267,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('PtGYvUFj1CiS',7,'{"timestamp":1798697584.4183877,"item":{"id":"HxMisW9YoKCm","timestamp":1798697584.4183705,"text":"They counted.","keeps_from":"sjOfZyq54b6W","prompt_id":null,"context":{},"type":"summary"},"type":"item_added"}');
INSERT INTO "events" VALUES('PtGYvUFj1CiS',9,'{"timestamp":1798697584.4184482,"state":"succeeded","seconds":0.02190813699962746,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('dOdgCCBrkWMV',2,'{"timestamp":1798697584.4693043,"item":{"id":"ELRPTzyU7xOK","timestamp":1798697584.4692857,"text":"Again?","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('dOdgCCBrkWMV',3,'{"timestamp":1798697584.4693317,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('dOdgCCBrkWMV',6,'{"timestamp":1798697584.5034623,"item":{"id":"wTeLJlR9ifaP","timestamp":1798697584.5032623,"text":"Stored.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('dOdgCCBrkWMV',10,'{"timestamp":1798697584.5037222,"state":"succeeded","seconds":0.03435234000062337,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('CXeem8mcyBPV',2,'{"timestamp":1798697584.7866163,"item":{"id":"Umll9oDVI64P","timestamp":1798697584.7865791,"text":"Label {}","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('CXeem8mcyBPV',3,'{"timestamp":1798697584.7866828,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('CXeem8mcyBPV',0,'{"timestamp":1798697584.848947,"standing":{"total":2,"succeeded":2,"failed":0,"per_second":32.20397949076796,"latest":[{"label":"0","cells":"a","output":{"output":"old"},"error":""},{"label":"1","cells":"b","output":{"output":"old"},"error":""}],"failures":[],"pilot":null},"type":"rows_changed"}');
INSERT INTO "events" VALUES('CXeem8mcyBPV',10,'{"timestamp":1798697584.8490324,"state":"succeeded","seconds":0.062312606999512354,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('PAtq73gzCJqh',2,'{"timestamp":1798697584.8942502,"item":{"id":"w3awXA4SB46s","timestamp":1798697584.8942308,"text":"Check {}","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('PAtq73gzCJqh',3,'{"timestamp":1798697584.894273,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('PAtq73gzCJqh',0,'{"timestamp":1798697584.9384935,"standing":{"total":2,"succeeded":2,"failed":0,"per_second":45.44011305513477,"latest":[{"label":"0","cells":"c","output":{"output":"old"},"error":""},{"label":"1","cells":"d","output":{"output":"old"},"error":""}],"failures":[],"pilot":null},"type":"rows_changed"}');
INSERT INTO "events" VALUES('PAtq73gzCJqh',10,'{"timestamp":1798697584.9385536,"state":"succeeded","seconds":0.04425714999979391,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('3EgyXM3Rifd3',2,'{"timestamp":1798697585.0310087,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('3EgyXM3Rifd3',3,'{"timestamp":1798697585.0313075,"item":{"id":"vBqRKgksAB0y","timestamp":1798697585.0309722,"name":"load","arguments":{},"status":"running","call_id":"GBJYlcCj2","raw_arguments":null,"started":1798697585.0312834,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('3EgyXM3Rifd3',5,'{"timestamp":1798697585.0603647,"item":{"id":"vBqRKgksAB0y","timestamp":1798697585.0309722,"name":"load","arguments":{},"status":"success","call_id":"GBJYlcCj2","raw_arguments":null,"started":1798697585.0312834,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('3EgyXM3Rifd3',6,'{"timestamp":1798697585.0603845,"item":{"id":"G9RTLIaCTNnI","timestamp":1798697585.0603397,"call_id":"GBJYlcCj2","name":"load","text":"   n\n0  1\n1  2","output":null,"error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('3EgyXM3Rifd3',7,'{"timestamp":1798697585.0607407,"item":{"id":"8Neo0qBirpa8","timestamp":1798697585.060406,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"running","call_id":"xec7xcq5E","raw_arguments":null,"started":1798697585.0607216,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('3EgyXM3Rifd3',9,'{"timestamp":1798697585.0637548,"item":{"id":"8Neo0qBirpa8","timestamp":1798697585.060406,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"error","call_id":"xec7xcq5E","raw_arguments":null,"started":1798697585.0607216,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('3EgyXM3Rifd3',10,'{"timestamp":1798697585.063774,"item":{"id":"xcmxez3SG4a6","timestamp":1798697585.0637355,"call_id":"xec7xcq5E","name":"add","text":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 57, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","output":null,"error":"ZeroDivisionError: division by zero","details":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 57, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":true,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('3EgyXM3Rifd3',12,'{"timestamp":1798697585.0639215,"state":"failed","seconds":0.03285803300059342,"ending":{"kind":"NodeFailed","message":"Node `add` failed: ZeroDivisionError: division by zero","limit":"","needed":0,"fix":"","code":""},"type":"state_changed"}');
INSERT INTO "events" VALUES('Z8sRApdBON6Q',2,'{"timestamp":1798697585.129332,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('Z8sRApdBON6Q',3,'{"timestamp":1798697585.129641,"item":{"id":"z7N9ecKjBp00","timestamp":1798697585.129296,"name":"see","arguments":{"name":"old.txt"},"status":"running","call_id":"cuDfhI3CY","raw_arguments":null,"started":1798697585.1296022,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('Z8sRApdBON6Q',5,'{"timestamp":1798697585.1322117,"item":{"id":"z7N9ecKjBp00","timestamp":1798697585.129296,"name":"see","arguments":{"name":"old.txt"},"status":"success","call_id":"cuDfhI3CY","raw_arguments":null,"started":1798697585.1296022,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('Z8sRApdBON6Q',6,'{"timestamp":1798697585.1322272,"item":{"id":"gUeCCyY198iD","timestamp":1798697585.132193,"call_id":"cuDfhI3CY","name":"see","text":"old.txt","output":"old.txt","error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"sandboxed":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('Z8sRApdBON6Q',8,'{"timestamp":1798697585.1323113,"state":"succeeded","seconds":0.002943088999927568,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('XuoAV3ZuO3P7',2,'{"timestamp":1798697586.2586074,"item":{"id":"Ux7pJkoAP9r2","timestamp":1798697586.2585883,"text":"Crash.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('XuoAV3ZuO3P7',3,'{"timestamp":1798697586.2586503,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('XuoAV3ZuO3P7',6,'{"timestamp":1798697586.2612345,"item":{"id":"jlwb57DL2bnj","timestamp":1798697586.2608693,"name":"die","arguments":{},"status":"running","call_id":"1tCdnPMgH","raw_arguments":null,"started":1798697586.2612135,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            memory TEXT NOT NULL,
            text TEXT NOT NULL,
            updated REAL NOT NULL
        );
INSERT INTO "facts" VALUES(1,'work','Weights are in grams.',1.79869758453109145164e+09);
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
INSERT INTO "jobs" VALUES('notebook.ipynb','reviews','CXeem8mcyBPV');
INSERT INTO "jobs" VALUES('notebook.ipynb','checked','PAtq73gzCJqh');
CREATE TABLE nodes (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            node TEXT NOT NULL,
            status TEXT NOT NULL,
            error TEXT,
            lost TEXT NOT NULL,
            value TEXT, recipe TEXT NOT NULL DEFAULT '',
            PRIMARY KEY (run_id, node)
        );
INSERT INTO "nodes" VALUES('3EgyXM3Rifd3','load','success',NULL,'','["frame",["tuple",0,2,1,null],["index",["extension","str",["list","n"]],null],["list",["array","<i8",["tuple",2],["bytes","AQAAAAAAAAACAAAAAAAAAA=="]]]]','7a2505afd197 cpython-311:a4861c73b8a7');
INSERT INTO "nodes" VALUES('Z8sRApdBON6Q','see','success',NULL,'','"old.txt"','fc027d7c8b88 cpython-311:b84dc271d1f9');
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
INSERT INTO "recordings" VALUES('notebook.ipynb','90a1e85d460dfd1da57a6153',0,'KklzPcaZvvdS','','dOdgCCBrkWMV','dOdgCCBrkWMV',1.79869758450677847856e+09,'{"prompt":"Again?","model":"scripted","steps":[{"reasoning":"","text":"Stored.","calls":[],"finish":"stop","data":{},"middleware":"","request":"","opaque":{}}],"summaries":{},"id":"KklzPcaZvvdS","key":"90a1e85d460dfd1da57a6153","number":0,"cell":"","setup":{},"turns":"","notes":"","code":"","outputs":"","applied":false}');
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
INSERT INTO "runs" VALUES('vE1cVu5ylwZE','vE1cVu5ylwZE',NULL,NULL,NULL,'notebook.ipynb',1.79869758404669451709e+09,1.7986975842919745445e+09,'succeeded',2.44699574999685864895e-01,'{"requests":4,"input_tokens":11,"output_tokens":18,"usd":0.00024,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Count.','Three é.','"Three \u00e9."','{"timestamp":1798697584.0466945,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":null,"chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('HFzfVUNKshuS','vE1cVu5ylwZE','vE1cVu5ylwZE',NULL,NULL,'notebook.ipynb',1.79869758424739170079e+09,1.79869758427882313724e+09,'succeeded',3.10818589996415539644e-02,'{"requests":1,"input_tokens":3,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Spell 3.','Three.','"Three."','{"timestamp":1798697584.2473917,"agent":"helper","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":"vE1cVu5ylwZE","parent_call_id":"f01OjhPdo","resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('Zz8ZQoWhElEQ','Zz8ZQoWhElEQ',NULL,NULL,NULL,'notebook.ipynb',1.79869758431945395474e+09,1.79869758437091064456e+09,'succeeded',5.08743959999264916405e-02,'{"requests":1,"input_tokens":29,"output_tokens":1,"usd":0.0003,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Sure?','Yes.','"Yes."','{"timestamp":1798697584.319454,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"vE1cVu5ylwZE","chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('PtGYvUFj1CiS','PtGYvUFj1CiS',NULL,NULL,NULL,'notebook.ipynb',1.79869758439171075828e+09,1.79869758441844820981e+09,'succeeded',2.19081369996274588629e-02,'{"requests":1,"input_tokens":135,"output_tokens":4,"usd":0.00139,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','','','""','{"timestamp":1798697584.3917108,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"Zz8ZQoWhElEQ","chat":"sales","compact":"only"}');
INSERT INTO "runs" VALUES('dOdgCCBrkWMV','dOdgCCBrkWMV',NULL,NULL,NULL,'notebook.ipynb',1.79869758446857452393e+09,1.79869758450372219083e+09,'succeeded',3.4352340000623371452e-02,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Again?','Stored.','"Stored."','{"timestamp":1798697584.4685745,"agent":"replayer","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('CXeem8mcyBPV','CXeem8mcyBPV',NULL,NULL,NULL,'notebook.ipynb',1.79869758474355721476e+09,1.79869758484903240203e+09,'succeeded',6.23126069995123543776e-02,'{"requests":2,"input_tokens":4,"output_tokens":2,"usd":6e-06,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Label {}','','null','{"timestamp":1798697584.7435572,"agent":"reviews","model":"scripted","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null,"unpriced_tokens":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"batch","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"first":"CXeem8mcyBPV","outline":{"prompt":"862a2053a0ceb207","instructions":"12ae32cb1ec02d01","tools":"1d8fc6ceb1f94c63","settings":"44136fa355b3678a","output schema":"74234e98afe7498f","model":"08f260b25cd3ac11"},"fields":null,"library":"pandas","schema":{},"max_tokens":null,"caps":{"of_job":{},"of_call":{},"in_force":{}},"pilot":false,"layout":"rows:2a574a7e089b5cb1","whole":"rows:2a574a7e089b5cb1"}');
INSERT INTO "runs" VALUES('PAtq73gzCJqh','PAtq73gzCJqh',NULL,NULL,NULL,'notebook.ipynb',1.79869758486677718163e+09,1.79869758493855357167e+09,'succeeded',4.42571499997939099557e-02,'{"requests":2,"input_tokens":4,"output_tokens":2,"usd":6e-06,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Check {}','','null','{"timestamp":1798697584.8667772,"agent":"checked","model":"scripted","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null,"unpriced_tokens":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"batch","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"first":"PAtq73gzCJqh","outline":{"prompt":"e472f75698977da3","instructions":"12ae32cb1ec02d01","tools":"1d8fc6ceb1f94c63","settings":"44136fa355b3678a","output schema":"74234e98afe7498f","model":"08f260b25cd3ac11"},"fields":null,"library":"pandas","schema":{},"max_tokens":null,"caps":{"of_job":{},"of_call":{},"in_force":{}},"pilot":false,"layout":"rows:df3887c3fe81ff4f","whole":"rows:df3887c3fe81ff4f"}');
INSERT INTO "runs" VALUES('3EgyXM3Rifd3','3EgyXM3Rifd3',NULL,NULL,NULL,'notebook.ipynb',1.79869758503064155574e+09,1.79869758506392145164e+09,'failed',3.2858033000593422912e-02,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','','','null','{"timestamp":1798697585.0306416,"agent":"totals","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null,"unpriced_tokens":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"definition":{"name":"totals","nodes":[{"id":"load","agent":"load"},{"id":"add","agent":"add","input":{"table":"{{load.output}}"}}]},"path":null,"folder":".","first":"3EgyXM3Rifd3","part":false,"code":{"load":"cpython-311:a4861c73b8a7","add":"cpython-311:bcff5947a8bb"},"ids":{},"trigger":"[\"dict\",[\"list\"],[\"list\"]]","lost":""}');
INSERT INTO "runs" VALUES('Z8sRApdBON6Q','Z8sRApdBON6Q',NULL,NULL,NULL,'notebook.ipynb',1.79869758512881636617e+09,1.79869758513231134408e+09,'succeeded',2.94308899992756778374e-03,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','','','null','{"timestamp":1798697585.1288164,"agent":"inbox","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null,"unpriced_tokens":null},"background":true,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null},"asked":{"depth":null},"definition":{"name":"inbox","nodes":[{"id":"see","agent":"see","input":{"name":"{{trigger.fileName}}"}}]},"path":null,"folder":".","first":"Z8sRApdBON6Q","part":false,"code":{"see":"cpython-311:b84dc271d1f9"},"ids":{},"trigger":"[\"dict\",[\"list\",\"filePath\",\"fileName\",\"timestamp\"],[\"list\",\"./inbox/old.txt\",\"old.txt\",\"2026-12-31T06:13:05.128254+00:00\"]]","lost":""}');
INSERT INTO "runs" VALUES('XuoAV3ZuO3P7','XuoAV3ZuO3P7',NULL,NULL,'dp614HPXo1Jn','notebook.ipynb',1.79869758625814294816e+09,1.79869758626123452181e+09,'running',0.0,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Crash.','',NULL,'{"timestamp":1798697586.258143,"agent":"victim","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":null,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100,"unpriced_tokens":500000},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `die`":"fc33e8180094c08b"},"history":[],"previous":null,"chat":null,"compact":null}');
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
INSERT INTO "turns" VALUES(1,'notebook.ipynb','sales','vE1cVu5ylwZE',NULL,1,'',NULL);
INSERT INTO "turns" VALUES(2,'notebook.ipynb','sales','Zz8ZQoWhElEQ',NULL,1,'',NULL);
INSERT INTO "turns" VALUES(3,'notebook.ipynb','sales','PtGYvUFj1CiS',NULL,1,'',NULL);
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
