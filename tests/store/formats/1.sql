PRAGMA application_id = 1245792084;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE answers (
            first_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            answer TEXT NOT NULL,
            PRIMARY KEY (first_id, key)
        ) WITHOUT ROWID;
INSERT INTO "answers" VALUES('ZWRWC9YcDC5P','0c878c0208454e0df3609f60','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.0024398390005444526, "items": []}');
INSERT INTO "answers" VALUES('ZWRWC9YcDC5P','2d71bcaea73fdb20a394ba91','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.0021228890000202227, "items": []}');
INSERT INTO "answers" VALUES('ZWRWC9YcDC5P','rows:2a574a7e089b5cb1','{"levels": [{"name": null, "dtype": "int64", "labels": [0, 1]}], "keys": ["0c878c0208454e0df3609f60", "2d71bcaea73fdb20a394ba91"]}');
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
INSERT INTO "arrivals" VALUES('B65bPXYdN0hP',1,X'6F6C642E747874','3:1798273683019529658','cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4',0,'done',1.7982736831431288719e+09,1.79827368314748764033e+09,1.79827368315383768083e+09,'sZ4C0pWCFASV','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false}',NULL,NULL);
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
INSERT INTO "attempts" VALUES('09RNY7Pt7BKg','totals','load','load','success',1.79827368301000285145e+09,1.79827368301036310191e+09,1.79827368301614570617e+09,0.0);
INSERT INTO "attempts" VALUES('09RNY7Pt7BKg','totals','add','add','error',1.79827368301617670056e+09,1.79827368301644873621e+09,1.79827368301844835282e+09,0.0);
INSERT INTO "attempts" VALUES('sZ4C0pWCFASV','inbox','see','see','success',1.79827368314774751665e+09,1.7982736831482892037e+09,1.79827368315287041671e+09,0.0);
CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            event TEXT NOT NULL,
            UNIQUE (run_id, seq)
        );
INSERT INTO "events" VALUES('FFCyklc1lKNR',2,'{"timestamp":1798273682.9127054,"item":{"id":"dFMoPdAjy4A7","timestamp":1798273682.9126894,"text":"Count.","attachments":[{"media_type":"image/gif","data":"R0lGODlhAQABAAAAADs=","name":""}],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('FFCyklc1lKNR',3,'{"timestamp":1798273682.9127562,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('FFCyklc1lKNR',6,'{"timestamp":1798273682.915412,"item":{"id":"3DcBKD3LUlhb","timestamp":1798273682.9148352,"name":"python","arguments":{"code":"x = 3\nx"},"status":"running","call_id":"CxN2pGvq8","raw_arguments":null,"started":1798273682.915393,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('FFCyklc1lKNR',12,'{"timestamp":1798273682.9169881,"item":{"id":"3DcBKD3LUlhb","timestamp":1798273682.9148352,"name":"python","arguments":{"code":"x = 3\nx"},"status":"success","call_id":"CxN2pGvq8","raw_arguments":null,"started":1798273682.915393,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('FFCyklc1lKNR',13,'{"timestamp":1798273682.9169996,"item":{"id":"AXgPPLDKaOHe","timestamp":1798273682.9169776,"call_id":"CxN2pGvq8","name":"python","text":"3","output":3,"error":null,"details":"","attachments":[],"changes":[{"name":"x","kind":"created","detail":"int","restorable":true}],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('FFCyklc1lKNR',16,'{"timestamp":1798273682.9182036,"item":{"id":"VcYXTT3kKhVO","timestamp":1798273682.9179308,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"running","call_id":"cvBUylHfX","raw_arguments":null,"started":1798273682.9181902,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('lPCtURR2ycnj',2,'{"timestamp":1798273682.9190502,"item":{"id":"NLCBgHzqMrR8","timestamp":1798273682.9190445,"text":"Spell 3.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('lPCtURR2ycnj',3,'{"timestamp":1798273682.9190695,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('lPCtURR2ycnj',6,'{"timestamp":1798273682.9201064,"item":{"id":"smlIYul6LpiY","timestamp":1798273682.9199653,"text":"Three.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('lPCtURR2ycnj',10,'{"timestamp":1798273682.9201813,"state":"succeeded","seconds":0.0010827360001712805,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('FFCyklc1lKNR',24,'{"timestamp":1798273682.9204376,"item":{"id":"VcYXTT3kKhVO","timestamp":1798273682.9179308,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"success","call_id":"cvBUylHfX","raw_arguments":null,"started":1798273682.9181902,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('FFCyklc1lKNR',25,'{"timestamp":1798273682.920444,"item":{"id":"8tNR4JLDfHE1","timestamp":1798273682.9204288,"call_id":"cvBUylHfX","name":"helper","text":"Three.","output":"Three.","error":null,"details":"","attachments":[],"changes":[],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('FFCyklc1lKNR',28,'{"timestamp":1798273682.9214034,"item":{"id":"l9jGvzGUdb7g","timestamp":1798273682.9213035,"text":"Three \u00e9.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('FFCyklc1lKNR',33,'{"timestamp":1798273682.9214675,"state":"succeeded","seconds":0.00868230699961714,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('ZONZhc1RVqTw',2,'{"timestamp":1798273682.9230695,"item":{"id":"lUz6K7BP41s5","timestamp":1798273682.9227362,"text":"Sure?","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.\nx: int = 3"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('ZONZhc1RVqTw',3,'{"timestamp":1798273682.922785,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('ZONZhc1RVqTw',7,'{"timestamp":1798273682.9241552,"item":{"id":"fEPQNYae3he8","timestamp":1798273682.9240117,"text":"Yes.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('ZONZhc1RVqTw',11,'{"timestamp":1798273682.9242134,"state":"succeeded","seconds":0.001405544000590453,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('RfeMenz1xSFO',2,'{"timestamp":1798273682.925387,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('RfeMenz1xSFO',7,'{"timestamp":1798273682.9266849,"item":{"id":"AjaDongPmPVG","timestamp":1798273682.9266715,"text":"They counted.","keeps_from":"lUz6K7BP41s5","prompt_id":null,"context":{},"type":"summary"},"type":"item_added"}');
INSERT INTO "events" VALUES('RfeMenz1xSFO',9,'{"timestamp":1798273682.9267263,"state":"succeeded","seconds":0.0013144300000931253,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('EZy8y6bk5yoD',2,'{"timestamp":1798273682.9276555,"item":{"id":"OYmmVNjv96Ct","timestamp":1798273682.927649,"text":"Again?","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('EZy8y6bk5yoD',3,'{"timestamp":1798273682.927672,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('EZy8y6bk5yoD',6,'{"timestamp":1798273682.9289389,"item":{"id":"66sefiZXCWCh","timestamp":1798273682.9288456,"text":"Stored.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('EZy8y6bk5yoD',10,'{"timestamp":1798273682.9290142,"state":"succeeded","seconds":0.0013214099999458995,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('ZWRWC9YcDC5P',2,'{"timestamp":1798273682.9349496,"item":{"id":"xw8ZEGEMDGYt","timestamp":1798273682.9349256,"text":"Label {}","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('ZWRWC9YcDC5P',3,'{"timestamp":1798273682.9349947,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('ZWRWC9YcDC5P',0,'{"timestamp":1798273682.9388545,"standing":{"total":2,"succeeded":2,"failed":0,"per_second":521.2063215710021,"latest":[{"label":"0","cells":"a","output":{"output":"old"},"error":""},{"label":"1","cells":"b","output":{"output":"old"},"error":""}],"failures":[]},"type":"rows_changed"}');
INSERT INTO "events" VALUES('ZWRWC9YcDC5P',10,'{"timestamp":1798273682.9388964,"state":"succeeded","seconds":0.0038798539999334025,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('09RNY7Pt7BKg',2,'{"timestamp":1798273683.0100482,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('09RNY7Pt7BKg',3,'{"timestamp":1798273683.010385,"item":{"id":"5dJpe3ZfvWtz","timestamp":1798273683.0100029,"name":"load","arguments":{},"status":"running","call_id":"9MDXaBDcz","raw_arguments":null,"started":1798273683.010363,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('09RNY7Pt7BKg',5,'{"timestamp":1798273683.0161161,"item":{"id":"5dJpe3ZfvWtz","timestamp":1798273683.0100029,"name":"load","arguments":{},"status":"success","call_id":"9MDXaBDcz","raw_arguments":null,"started":1798273683.010363,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('09RNY7Pt7BKg',6,'{"timestamp":1798273683.0161395,"item":{"id":"X85SaOkHb2ov","timestamp":1798273683.0160916,"call_id":"9MDXaBDcz","name":"load","text":"   n\n0  1\n1  2","output":null,"error":null,"details":"","attachments":[],"changes":[],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('09RNY7Pt7BKg',7,'{"timestamp":1798273683.0164664,"item":{"id":"5bJphzBhAljc","timestamp":1798273683.0161767,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"running","call_id":"GhThchJTG","raw_arguments":null,"started":1798273683.0164487,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('09RNY7Pt7BKg',9,'{"timestamp":1798273683.018418,"item":{"id":"5bJphzBhAljc","timestamp":1798273683.0161767,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"error","call_id":"GhThchJTG","raw_arguments":null,"started":1798273683.0164487,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('09RNY7Pt7BKg',10,'{"timestamp":1798273683.0184429,"item":{"id":"y3wP7jQdEBTy","timestamp":1798273683.018399,"call_id":"GhThchJTG","name":"add","text":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 54, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","output":null,"error":"ZeroDivisionError: division by zero","details":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 54, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","attachments":[],"changes":[],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('09RNY7Pt7BKg',12,'{"timestamp":1798273683.0186548,"state":"failed","seconds":0.008541027999854123,"ending":{"kind":"NodeFailed","message":"Node `add` failed: ZeroDivisionError: division by zero","limit":""},"type":"state_changed"}');
INSERT INTO "events" VALUES('sZ4C0pWCFASV',2,'{"timestamp":1798273683.1478052,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('sZ4C0pWCFASV',3,'{"timestamp":1798273683.148326,"item":{"id":"XNtiWezMSZhm","timestamp":1798273683.1477475,"name":"see","arguments":{"name":"old.txt"},"status":"running","call_id":"BpBoJtVgp","raw_arguments":null,"started":1798273683.1482892,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('sZ4C0pWCFASV',5,'{"timestamp":1798273683.1528456,"item":{"id":"XNtiWezMSZhm","timestamp":1798273683.1477475,"name":"see","arguments":{"name":"old.txt"},"status":"success","call_id":"BpBoJtVgp","raw_arguments":null,"started":1798273683.1482892,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('sZ4C0pWCFASV',6,'{"timestamp":1798273683.1528633,"item":{"id":"w7vFOar0fyzH","timestamp":1798273683.152821,"call_id":"BpBoJtVgp","name":"see","text":"old.txt","output":"old.txt","error":null,"details":"","attachments":[],"changes":[],"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('sZ4C0pWCFASV',8,'{"timestamp":1798273683.1530094,"state":"succeeded","seconds":0.005143408000549243,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('sLkcM9DHcOs3',2,'{"timestamp":1798273684.1722848,"item":{"id":"IQ4I5dfLwSdU","timestamp":1798273684.1722643,"text":"Crash.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('sLkcM9DHcOs3',3,'{"timestamp":1798273684.1723304,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('sLkcM9DHcOs3',6,'{"timestamp":1798273684.176715,"item":{"id":"aiy06CPcsTLC","timestamp":1798273684.1762931,"name":"die","arguments":{},"status":"running","call_id":"eJ8o7aufO","raw_arguments":null,"started":1798273684.1766999,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            memory TEXT NOT NULL,
            text TEXT NOT NULL,
            updated REAL NOT NULL
        );
INSERT INTO "facts" VALUES(1,'work','Weights are in grams.',1.79827368293089818952e+09);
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
INSERT INTO "jobs" VALUES('notebook.ipynb','reviews','ZWRWC9YcDC5P');
CREATE TABLE nodes (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            node TEXT NOT NULL,
            status TEXT NOT NULL,
            error TEXT,
            lost TEXT NOT NULL,
            value TEXT,
            PRIMARY KEY (run_id, node)
        );
INSERT INTO "nodes" VALUES('09RNY7Pt7BKg','load','success',NULL,'','["frame",["tuple",0,2,1,null],["index",["extension","str",["list","n"]],null],["list",["array","<i8",["tuple",2],["bytes","AQAAAAAAAAACAAAAAAAAAA=="]]]]');
INSERT INTO "nodes" VALUES('sZ4C0pWCFASV','see','success',NULL,'','"old.txt"');
CREATE TABLE replies (slot TEXT PRIMARY KEY, run_id TEXT NOT NULL, reply TEXT NOT NULL);
INSERT INTO "replies" VALUES('905644fca7bcdf01515b935af1e6335f:0','EZy8y6bk5yoD','{"text":"Stored.","reasoning":"","opaque":{},"finish":"stop","input_tokens":2,"calls":[],"decisions":{}}');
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
INSERT INTO "runs" VALUES('FFCyklc1lKNR','FFCyklc1lKNR',NULL,NULL,NULL,'notebook.ipynb',1.79827368291224813463e+09,1.79827368292146754259e+09,'succeeded',0.00868230699961714,'{"requests":4,"input_tokens":11,"output_tokens":18,"usd":0.0024,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Count.','Three é.','"Three \u00e9."','{"timestamp":1798273682.9122481,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":null,"chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('lPCtURR2ycnj','FFCyklc1lKNR','FFCyklc1lKNR',NULL,NULL,'notebook.ipynb',1.79827368291887378691e+09,1.79827368292018127445e+09,'succeeded',1.08273600017128046602e-03,'{"requests":1,"input_tokens":3,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Spell 3.','Three.','"Three."','{"timestamp":1798273682.9188738,"agent":"helper","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":"FFCyklc1lKNR","parent_call_id":"cvBUylHfX","resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('ZONZhc1RVqTw','ZONZhc1RVqTw',NULL,NULL,NULL,'notebook.ipynb',1.79827368292241358761e+09,1.79827368292421340941e+09,'succeeded',1.40554400059045292437e-03,'{"requests":1,"input_tokens":29,"output_tokens":1,"usd":0.003,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Sure?','Yes.','"Yes."','{"timestamp":1798273682.9224136,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"FFCyklc1lKNR","chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('RfeMenz1xSFO','RfeMenz1xSFO',NULL,NULL,NULL,'notebook.ipynb',1.79827368292516636847e+09,1.7982736829267263412e+09,'succeeded',1.31443000009312527254e-03,'{"requests":1,"input_tokens":135,"output_tokens":4,"usd":0.0139,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','','','""','{"timestamp":1798273682.9251664,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"ZONZhc1RVqTw","chat":"sales","compact":"only"}');
INSERT INTO "runs" VALUES('EZy8y6bk5yoD','EZy8y6bk5yoD',NULL,NULL,NULL,'notebook.ipynb',1.79827368292753219606e+09,1.79827368292901420589e+09,'succeeded',1.32140999994589947164e-03,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Again?','Stored.','"Stored."','{"timestamp":1798273682.9275322,"agent":"replayer","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('ZWRWC9YcDC5P','ZWRWC9YcDC5P',NULL,NULL,NULL,'notebook.ipynb',1.79827368293416237836e+09,1.7982736829388964176e+09,'succeeded',3.87985399993340251967e-03,'{"requests":2,"input_tokens":4,"output_tokens":2,"usd":6e-06,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Label {}','','null','{"timestamp":1798273682.9341624,"agent":"reviews","model":"scripted","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"batch","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"first":"ZWRWC9YcDC5P","outline":{"prompt":"862a2053a0ceb207","instructions":"12ae32cb1ec02d01","tools":"1d8fc6ceb1f94c63","settings":"44136fa355b3678a","output schema":"74234e98afe7498f","model":"08f260b25cd3ac11"},"fields":null,"layout":"rows:2a574a7e089b5cb1","whole":"rows:2a574a7e089b5cb1"}');
INSERT INTO "runs" VALUES('09RNY7Pt7BKg','09RNY7Pt7BKg',NULL,NULL,NULL,'notebook.ipynb',1.7982736830096714497e+09,1.7982736830186548233e+09,'failed',8.54102799985412275418e-03,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','','','null','{"timestamp":1798273683.0096714,"agent":"totals","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"definition":{"name":"totals","nodes":[{"id":"load","agent":"load"},{"id":"add","agent":"add","input":{"table":"{{load.output}}"}}]},"path":null,"folder":".","asked":{},"first":"09RNY7Pt7BKg","part":false,"trigger":"[\"dict\",[\"list\"],[\"list\"]]"}');
INSERT INTO "runs" VALUES('sZ4C0pWCFASV','sZ4C0pWCFASV',NULL,NULL,NULL,'notebook.ipynb',1.79827368314682292942e+09,1.79827368315300941464e+09,'succeeded',5.14340800054924329742e-03,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','','','null','{"timestamp":1798273683.146823,"agent":"inbox","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null},"background":true,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null},"definition":{"name":"inbox","nodes":[{"id":"see","agent":"see","input":{"name":"{{trigger.fileName}}"}}]},"path":null,"folder":".","asked":{"usd":null,"concurrency":null},"first":"sZ4C0pWCFASV","part":false,"trigger":"[\"dict\",[\"list\",\"filePath\",\"fileName\",\"timestamp\"],[\"list\",\"./inbox/old.txt\",\"old.txt\",\"2026-12-26T08:28:03.143129+00:00\"]]"}');
INSERT INTO "runs" VALUES('sLkcM9DHcOs3','sLkcM9DHcOs3',NULL,NULL,'1HvhqEm06c0B','notebook.ipynb',1.79827368417051434512e+09,1.79827368417671489713e+09,'running',0.0,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":0,"replayed":0,"estimated":false,"unpriced":false}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false}','Crash.','',NULL,'{"timestamp":1798273684.1705143,"agent":"victim","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `die`":"fc33e8180094c08b"},"history":[],"previous":null,"chat":null,"compact":null}');
CREATE TABLE sightings (
            watcher INTEGER NOT NULL REFERENCES watchers ON DELETE CASCADE,
            path BLOB NOT NULL,
            mark TEXT NOT NULL,
            passed_over INTEGER NOT NULL,
            PRIMARY KEY (watcher, path)
        ) WITHOUT ROWID;
INSERT INTO "sightings" VALUES(1,X'6F6C642E747874','3:1798273683019529658',0);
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
INSERT INTO "turns" VALUES(1,'notebook.ipynb','sales','FFCyklc1lKNR',NULL,1);
INSERT INTO "turns" VALUES(2,'notebook.ipynb','sales','ZONZhc1RVqTw',NULL,1);
INSERT INTO "turns" VALUES(3,'notebook.ipynb','sales','RfeMenz1xSFO',NULL,1);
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
CREATE INDEX jobs_by_run ON jobs (first_id);
CREATE INDEX attempts_by_run ON attempts (run_id);
CREATE INDEX arrivals_by_watcher ON arrivals (watcher);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',3);
INSERT INTO "sqlite_sequence" VALUES('facts',1);
COMMIT;
