PRAGMA application_id = 1245792084;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE answers (
            family TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            answer TEXT NOT NULL,
            PRIMARY KEY (family, key)
        ) WITHOUT ROWID;
INSERT INTO "answers" VALUES('COIWUsaV8SiZ','c651b4052c60ecf48ab79509','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.00200889899952017, "items": []}');
INSERT INTO "answers" VALUES('COIWUsaV8SiZ','f286b9b7030ec9ed8f6b8ce4','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.004110596999453264, "items": []}');
INSERT INTO "answers" VALUES('COIWUsaV8SiZ','rows:78f7a0fa59ec0fbe','{"labels": [0, 1], "names": [null], "dtype": "int64", "keys": ["f286b9b7030ec9ed8f6b8ce4", "c651b4052c60ecf48ab79509"]}');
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
INSERT INTO "arrivals" VALUES('c8NEBkWlHtOO',1,X'6F6C642E747874','3:1798271899413506387','cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4',0,'done',1.79827189972303104403e+09,1.79827189972883152956e+09,1.79827189973686146738e+09,'ubOhvhMDWkCc','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false}',NULL,NULL);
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
INSERT INTO "attempts" VALUES('iNeuFC0nJqpA','totals','load','load','success',1798271899.35676,1.79827189936497163769e+09,1.79827189938724279396e+09,0.0);
INSERT INTO "attempts" VALUES('iNeuFC0nJqpA','totals','add','add','error',1.79827189938727021213e+09,1.79827189938764405254e+09,1.79827189940592575075e+09,0.0);
INSERT INTO "attempts" VALUES('ubOhvhMDWkCc','inbox','see','see','success',1.79827189973115921014e+09,1.79827189973155713081e+09,1.79827189973480415343e+09,0.0);
CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            event TEXT NOT NULL,
            UNIQUE (run_id, seq)
        );
INSERT INTO "events" VALUES('tPYLfpCCixvv',2,'{"timestamp":1798271898.9527416,"item":{"id":"VNndNcH4obrU","timestamp":1798271898.952717,"text":"Count.","attachments":[{"media_type":"image/gif","data":"R0lGODlhAQABAAAAADs=","name":""}],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('tPYLfpCCixvv',3,'{"timestamp":1798271898.9528375,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('tPYLfpCCixvv',6,'{"timestamp":1798271898.9698443,"item":{"id":"LlQ866ZzTeri","timestamp":1798271898.9689946,"name":"python","arguments":{"code":"x = 3\nx"},"status":"running","call_id":"PKcjazOq2","raw_arguments":null,"started":1798271898.9698222,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('tPYLfpCCixvv',12,'{"timestamp":1798271898.97857,"item":{"id":"LlQ866ZzTeri","timestamp":1798271898.9689946,"name":"python","arguments":{"code":"x = 3\nx"},"status":"success","call_id":"PKcjazOq2","raw_arguments":null,"started":1798271898.9698222,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('tPYLfpCCixvv',13,'{"timestamp":1798271898.9786048,"item":{"id":"WVCY7dwN61Cl","timestamp":1798271898.9785452,"call_id":"PKcjazOq2","name":"python","text":"3","output":3,"error":null,"details":"","attachments":[],"changes":[{"name":"x","kind":"created","detail":"int","restorable":true}],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('tPYLfpCCixvv',16,'{"timestamp":1798271898.9896417,"item":{"id":"6NXjGU22MAlY","timestamp":1798271898.9891331,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"running","call_id":"a7sYTyAuc","raw_arguments":null,"started":1798271898.9896238,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('4xIVsdChudlA',2,'{"timestamp":1798271898.9910321,"item":{"id":"CqAqpAcqMRY7","timestamp":1798271898.991022,"text":"Spell 3.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('4xIVsdChudlA',3,'{"timestamp":1798271898.9910607,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('4xIVsdChudlA',6,'{"timestamp":1798271898.9928923,"item":{"id":"1c8lPZDQCsNG","timestamp":1798271898.9927652,"text":"Three.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('4xIVsdChudlA',10,'{"timestamp":1798271898.9929695,"state":"succeeded","seconds":0.0018767730007311911,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('tPYLfpCCixvv',24,'{"timestamp":1798271898.993262,"item":{"id":"6NXjGU22MAlY","timestamp":1798271898.9891331,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"success","call_id":"a7sYTyAuc","raw_arguments":null,"started":1798271898.9896238,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('tPYLfpCCixvv',25,'{"timestamp":1798271898.9932706,"item":{"id":"BqaJIT0ooerR","timestamp":1798271898.9932523,"call_id":"a7sYTyAuc","name":"helper","text":"Three.","output":"Three.","error":null,"details":"","attachments":[],"changes":[],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('tPYLfpCCixvv',28,'{"timestamp":1798271898.9961495,"item":{"id":"BkntqEIqceOo","timestamp":1798271898.994863,"text":"Three \u00e9.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('tPYLfpCCixvv',33,'{"timestamp":1798271898.9970481,"state":"succeeded","seconds":0.04417129700050282,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('cuDOyJSaBsGp',2,'{"timestamp":1798271899.0061526,"item":{"id":"FI0CLf1BSYK8","timestamp":1798271899.0061343,"text":"Sure?","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('cuDOyJSaBsGp',3,'{"timestamp":1798271899.006241,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('cuDOyJSaBsGp',4,'{"timestamp":1798271899.0131602,"item":{"id":"FI0CLf1BSYK8","timestamp":1798271899.0061343,"text":"Sure?","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.\nx: int = 3"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('cuDOyJSaBsGp',7,'{"timestamp":1798271899.0186486,"item":{"id":"sgbr1YcybuIT","timestamp":1798271899.017198,"text":"Yes.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('cuDOyJSaBsGp',11,'{"timestamp":1798271899.0187643,"state":"succeeded","seconds":0.01247960000000603,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('TquQbVGYZ6U8',2,'{"timestamp":1798271899.031549,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('TquQbVGYZ6U8',7,'{"timestamp":1798271899.0391529,"item":{"id":"KadDloISzgg4","timestamp":1798271899.039129,"text":"They counted.","keeps_from":"FI0CLf1BSYK8","prompt_id":null,"context":{},"type":"summary"},"type":"item_added"}');
INSERT INTO "events" VALUES('TquQbVGYZ6U8',9,'{"timestamp":1798271899.0392451,"state":"succeeded","seconds":0.007639800999641011,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('l1MyegxKO4Fo',2,'{"timestamp":1798271899.0421717,"item":{"id":"YSL6Dus0aI2g","timestamp":1798271899.0421622,"text":"Again?","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('l1MyegxKO4Fo',3,'{"timestamp":1798271899.0421965,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('l1MyegxKO4Fo',6,'{"timestamp":1798271899.0464022,"item":{"id":"1xuki1VlomQG","timestamp":1798271899.0462809,"text":"Stored.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('l1MyegxKO4Fo',10,'{"timestamp":1798271899.04679,"state":"succeeded","seconds":0.004563557999972545,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('COIWUsaV8SiZ',2,'{"timestamp":1798271899.0668125,"item":{"id":"JfaG0KquY4OV","timestamp":1798271899.0667958,"text":"Label {}","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('COIWUsaV8SiZ',3,'{"timestamp":1798271899.0668418,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('COIWUsaV8SiZ',0,'{"timestamp":1798271899.0741112,"standing":{"total":2,"succeeded":2,"failed":0,"per_second":313.24886055108635,"latest":[{"label":"0","cells":"a","output":{"output":"old"},"error":""},{"label":"1","cells":"b","output":{"output":"old"},"error":""}],"failures":[]},"type":"rows_changed"}');
INSERT INTO "events" VALUES('COIWUsaV8SiZ',10,'{"timestamp":1798271899.0741618,"state":"succeeded","seconds":0.007297383000150148,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('iNeuFC0nJqpA',2,'{"timestamp":1798271899.3568335,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('iNeuFC0nJqpA',3,'{"timestamp":1798271899.3649979,"item":{"id":"s89Oh1asw2gl","timestamp":1798271899.35676,"name":"load","arguments":{},"status":"running","call_id":"rReI1hsrc","raw_arguments":null,"started":1798271899.3649716,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('iNeuFC0nJqpA',5,'{"timestamp":1798271899.3872106,"item":{"id":"s89Oh1asw2gl","timestamp":1798271899.35676,"name":"load","arguments":{},"status":"success","call_id":"rReI1hsrc","raw_arguments":null,"started":1798271899.3649716,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('iNeuFC0nJqpA',6,'{"timestamp":1798271899.3872359,"item":{"id":"Z38lhwqdPbmb","timestamp":1798271899.38719,"call_id":"rReI1hsrc","name":"load","text":"   n\n0  1\n1  2","output":null,"error":null,"details":"","attachments":[],"changes":[],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('iNeuFC0nJqpA',7,'{"timestamp":1798271899.38766,"item":{"id":"7dWWoUMZMzGw","timestamp":1798271899.3872702,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"running","call_id":"CTqvPOtdv","raw_arguments":null,"started":1798271899.387644,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('iNeuFC0nJqpA',9,'{"timestamp":1798271899.4058785,"item":{"id":"7dWWoUMZMzGw","timestamp":1798271899.3872702,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"error","call_id":"CTqvPOtdv","raw_arguments":null,"started":1798271899.387644,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('iNeuFC0nJqpA',10,'{"timestamp":1798271899.405918,"item":{"id":"2xC7oEyKhVI8","timestamp":1798271899.4058552,"call_id":"CTqvPOtdv","name":"add","text":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 54, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","output":null,"error":"ZeroDivisionError: division by zero","details":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 54, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","attachments":[],"changes":[],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('iNeuFC0nJqpA',12,'{"timestamp":1798271899.4061773,"state":"failed","seconds":0.048363160000008065,"ending":{"kind":"NodeFailed","message":"Node `add` failed: ZeroDivisionError: division by zero","limit":""},"type":"state_changed"}');
INSERT INTO "events" VALUES('ubOhvhMDWkCc',2,'{"timestamp":1798271899.731223,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('ubOhvhMDWkCc',3,'{"timestamp":1798271899.731581,"item":{"id":"JSTe6ThQoL2e","timestamp":1798271899.7311592,"name":"see","arguments":{"name":"old.txt"},"status":"running","call_id":"nRMxveTeM","raw_arguments":null,"started":1798271899.7315571,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('ubOhvhMDWkCc',5,'{"timestamp":1798271899.734777,"item":{"id":"JSTe6ThQoL2e","timestamp":1798271899.7311592,"name":"see","arguments":{"name":"old.txt"},"status":"success","call_id":"nRMxveTeM","raw_arguments":null,"started":1798271899.7315571,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('ubOhvhMDWkCc',6,'{"timestamp":1798271899.7347987,"item":{"id":"xjkwga1FokeB","timestamp":1798271899.7347608,"call_id":"nRMxveTeM","name":"see","text":"old.txt","output":"old.txt","error":null,"details":"","attachments":[],"changes":[],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('ubOhvhMDWkCc',8,'{"timestamp":1798271899.7349186,"state":"succeeded","seconds":0.0036395479992279434,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('KazWmUpajNX4',2,'{"timestamp":1798271900.6191566,"item":{"id":"hJZO96M5yGgf","timestamp":1798271900.619142,"text":"Crash.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('KazWmUpajNX4',3,'{"timestamp":1798271900.61919,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('KazWmUpajNX4',6,'{"timestamp":1798271900.6334019,"item":{"id":"EPPGkan1Geda","timestamp":1798271900.6328647,"name":"die","arguments":{},"status":"running","call_id":"FkeDXDh1p","raw_arguments":null,"started":1798271900.633379,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            memory TEXT NOT NULL,
            text TEXT NOT NULL,
            updated REAL NOT NULL
        );
INSERT INTO "facts" VALUES(1,'work','Weights are in grams.',1.79827189905156517024e+09);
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
            family TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            PRIMARY KEY (scope, name)
        );
INSERT INTO "jobs" VALUES('notebook.ipynb','reviews','COIWUsaV8SiZ');
CREATE TABLE nodes (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            node TEXT NOT NULL,
            status TEXT NOT NULL,
            error TEXT,
            lost TEXT NOT NULL,
            value TEXT,
            PRIMARY KEY (run_id, node)
        );
INSERT INTO "nodes" VALUES('iNeuFC0nJqpA','load','success',NULL,'','["frame",["tuple",0,2,1,null],["index",["extension","str",["list","n"]],null],["list",["array","<i8",["tuple",2],["bytes","AQAAAAAAAAACAAAAAAAAAA=="]]]]');
INSERT INTO "nodes" VALUES('ubOhvhMDWkCc','see','success',NULL,'','"old.txt"');
CREATE TABLE replies (slot TEXT PRIMARY KEY, run_id TEXT NOT NULL, reply TEXT NOT NULL);
INSERT INTO "replies" VALUES('905644fca7bcdf01515b935af1e6335f:0','l1MyegxKO4Fo','{"text":"Stored.","reasoning":"","opaque":{},"finish":"stop","input_tokens":2,"calls":[],"decisions":{}}');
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
INSERT INTO "runs" VALUES('tPYLfpCCixvv','tPYLfpCCixvv',NULL,NULL,NULL,'notebook.ipynb',1.79827189894248652465e+09,1.79827189899704813959e+09,'succeeded',4.4171297000502818264e-02,'{"requests":4,"input_tokens":11,"output_tokens":18,"usd":0.0024,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Count.','Three é.','"Three \u00e9."','{"timestamp":1798271898.9424865,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":null,"chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('4xIVsdChudlA','tPYLfpCCixvv','tPYLfpCCixvv',NULL,NULL,'notebook.ipynb',1.79827189899076795576e+09,1.79827189899296951297e+09,'succeeded',1.87677300073119113221e-03,'{"requests":1,"input_tokens":3,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Spell 3.','Three.','"Three."','{"timestamp":1798271898.990768,"agent":"helper","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":"tPYLfpCCixvv","parent_call_id":"a7sYTyAuc","resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('cuDOyJSaBsGp','cuDOyJSaBsGp',NULL,NULL,NULL,'notebook.ipynb',1.79827189900515437125e+09,1.79827189901876425747e+09,'succeeded',1.24796000000060303136e-02,'{"requests":1,"input_tokens":29,"output_tokens":1,"usd":0.003,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Sure?','Yes.','"Yes."','{"timestamp":1798271899.0051544,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"tPYLfpCCixvv","chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('TquQbVGYZ6U8','TquQbVGYZ6U8',NULL,NULL,NULL,'notebook.ipynb',1.79827189903091835972e+09,1.79827189903924512855e+09,'succeeded',7.6398009996410110034e-03,'{"requests":1,"input_tokens":135,"output_tokens":4,"usd":0.0139,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','','','""','{"timestamp":1798271899.0309184,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"cuDOyJSaBsGp","chat":"sales","compact":"only"}');
INSERT INTO "runs" VALUES('l1MyegxKO4Fo','l1MyegxKO4Fo',NULL,NULL,NULL,'notebook.ipynb',1.7982718990411772728e+09,1798271899.04679,'succeeded',4.56355799997254507616e-03,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Again?','Stored.','"Stored."','{"timestamp":1798271899.0411773,"agent":"replayer","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('COIWUsaV8SiZ','COIWUsaV8SiZ',NULL,NULL,NULL,'notebook.ipynb',1.79827189906572532649e+09,1.79827189907416176792e+09,'succeeded',7.29738300015014829114e-03,'{"requests":2,"input_tokens":4,"output_tokens":2,"usd":6e-06,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Label {}','','null','{"timestamp":1798271899.0657253,"agent":"reviews","model":"scripted","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"batch","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"outline":{"prompt":"862a2053a0ceb207","instructions":"12ae32cb1ec02d01","tools":"1d8fc6ceb1f94c63","settings":"44136fa355b3678a","output schema":"74234e98afe7498f","model":"08f260b25cd3ac11"},"fields":null,"layout":"rows:78f7a0fa59ec0fbe","whole":"rows:78f7a0fa59ec0fbe"}');
INSERT INTO "runs" VALUES('iNeuFC0nJqpA','iNeuFC0nJqpA',NULL,NULL,NULL,'notebook.ipynb',1.79827189935382366183e+09,1.79827189940617728231e+09,'failed',4.83631600000080652534e-02,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','','','null','{"timestamp":1798271899.3538237,"agent":"totals","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"definition":{"name":"totals","nodes":[{"id":"load","agent":"load"},{"id":"add","agent":"add","input":{"table":"{{load.output}}"}}]},"path":null,"folder":".","asked":{},"first":"iNeuFC0nJqpA","part":false,"trigger":"[\"dict\",[\"list\"],[\"list\"]]"}');
INSERT INTO "runs" VALUES('ubOhvhMDWkCc','ubOhvhMDWkCc',NULL,NULL,NULL,'notebook.ipynb',1.79827189972377276421e+09,1.79827189973491859435e+09,'succeeded',3.63954799922794336453e-03,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','','','null','{"timestamp":1798271899.7237728,"agent":"inbox","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null},"background":true,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null},"definition":{"name":"inbox","nodes":[{"id":"see","agent":"see","input":{"name":"{{trigger.fileName}}"}}]},"path":null,"folder":".","asked":{"usd":null,"concurrency":null},"first":"ubOhvhMDWkCc","part":false,"trigger":"[\"dict\",[\"list\",\"filePath\",\"fileName\",\"timestamp\"],[\"list\",\"./inbox/old.txt\",\"old.txt\",\"2026-12-26T07:58:19.723031+00:00\"]]"}');
INSERT INTO "runs" VALUES('KazWmUpajNX4','KazWmUpajNX4',NULL,NULL,'waxjechbzQwF','notebook.ipynb',1.79827190061873102189e+09,1.79827190063340187076e+09,'running',0.0,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Crash.','',NULL,'{"timestamp":1798271900.618731,"agent":"victim","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `die`":"fc33e8180094c08b"},"history":[],"previous":null,"chat":null,"compact":null}');
CREATE TABLE sightings (
            watcher INTEGER NOT NULL REFERENCES watchers ON DELETE CASCADE,
            path BLOB NOT NULL,
            mark TEXT NOT NULL,
            passed_over INTEGER NOT NULL,
            PRIMARY KEY (watcher, path)
        ) WITHOUT ROWID;
INSERT INTO "sightings" VALUES(1,X'6F6C642E747874','3:1798271899413506387',0);
CREATE TABLE spend (
            budget TEXT NOT NULL,
            day TEXT NOT NULL,
            usd REAL NOT NULL,
            PRIMARY KEY (budget, day)
        );
INSERT INTO "spend" VALUES('team','2026-12-26',1.92999999999999977129e-02);
CREATE TABLE turns (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            scope TEXT NOT NULL,
            chat TEXT NOT NULL,
            run_id TEXT NOT NULL UNIQUE,
            cell TEXT,
            kept INTEGER NOT NULL
        );
INSERT INTO "turns" VALUES(1,'notebook.ipynb','sales','tPYLfpCCixvv',NULL,1);
INSERT INTO "turns" VALUES(2,'notebook.ipynb','sales','cuDOyJSaBsGp',NULL,1);
INSERT INTO "turns" VALUES(3,'notebook.ipynb','sales','TquQbVGYZ6U8',NULL,1);
CREATE TABLE watchers (
            id INTEGER PRIMARY KEY,
            workflow TEXT NOT NULL,
            folder BLOB NOT NULL,
            filter TEXT,
            owner TEXT,
            UNIQUE (workflow, folder)
        );
INSERT INTO "watchers" VALUES(1,'inbox',X'696E626F78','{"patterns": ["*"], "depth": 2}',NULL);
CREATE INDEX runs_by_family ON runs (family);
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
CREATE UNIQUE INDEX runs_by_earlier ON runs (resumed_from) WHERE resumed_from IS NOT NULL;
CREATE INDEX turns_by_chat ON turns (scope, chat);
CREATE INDEX replies_by_run ON replies (run_id);
CREATE INDEX facts_by_memory ON facts (memory);
CREATE INDEX jobs_by_family ON jobs (family);
CREATE INDEX attempts_by_run ON attempts (run_id);
CREATE INDEX arrivals_by_watcher ON arrivals (watcher);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',3);
INSERT INTO "sqlite_sequence" VALUES('facts',1);
COMMIT;
