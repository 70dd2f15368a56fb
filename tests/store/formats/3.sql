PRAGMA application_id = 1245792084;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE answers (
            first_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            key TEXT NOT NULL,
            answer TEXT NOT NULL, source TEXT,
            PRIMARY KEY (first_id, key)
        ) WITHOUT ROWID;
INSERT INTO "answers" VALUES('YHXjjOqvjEa1','0c878c0208454e0df3609f60','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.013315352000063285, "items": [], "usd_up_to": 0.0, "saved_usd": null}',NULL);
INSERT INTO "answers" VALUES('YHXjjOqvjEa1','2d71bcaea73fdb20a394ba91','{"status": "succeeded", "output": "old", "error": null, "usd": 3e-06, "seconds": 0.024284293998789508, "items": [], "usd_up_to": 0.0, "saved_usd": null}',NULL);
INSERT INTO "answers" VALUES('YHXjjOqvjEa1','rows:2a574a7e089b5cb1','{"levels":[{"name":null,"dtype":"int64","labels":[0,1]}],"keys":["0c878c0208454e0df3609f60","2d71bcaea73fdb20a394ba91"]}',NULL);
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
INSERT INTO "arrivals" VALUES('cY4Us1bRnbiw',1,X'6F6C642E747874','3:1798622439344135038','cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4',0,'done',1.79862243945316123958e+09,1.79862243945606875422e+09,1.79862243948051547999e+09,'i9oOEexsiPcO','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}',NULL,NULL);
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
INSERT INTO "attempts" VALUES('5ylqZ1F3dgkb','totals','load','load','success',1.79862243927795290941e+09,1.79862243927844381329e+09,1.79862243930369806294e+09,0.0,0.0);
INSERT INTO "attempts" VALUES('5ylqZ1F3dgkb','totals','add','add','error',1.79862243930372619625e+09,1.79862243930825257305e+09,1.79862243933037924768e+09,0.0,0.0);
INSERT INTO "attempts" VALUES('i9oOEexsiPcO','inbox','see','see','success',1.79862243945642948147e+09,1.79862243945691752436e+09,1.79862243946929693219e+09,0.0,0.0);
CREATE TABLE copies (run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE);
CREATE TABLE events (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            seq INTEGER NOT NULL,
            event TEXT NOT NULL,
            UNIQUE (run_id, seq)
        );
INSERT INTO "events" VALUES('L0SZnuK9LSFn',2,'{"timestamp":1798622438.619841,"item":{"id":"aTkJ8qPk9lY4","timestamp":1798622438.6198077,"text":"Count.","attachments":[{"media_type":"image/gif","data":"R0lGODlhAQABAAAAADs=","name":""}],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('L0SZnuK9LSFn',3,'{"timestamp":1798622438.6199477,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('L0SZnuK9LSFn',6,'{"timestamp":1798622438.7301593,"item":{"id":"rpLH8HAkLejm","timestamp":1798622438.7289584,"name":"python","arguments":{"code":"x = 3\nx"},"status":"running","call_id":"RKadTgMXc","raw_arguments":null,"started":1798622438.7301173,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('L0SZnuK9LSFn',12,'{"timestamp":1798622438.751492,"item":{"id":"rpLH8HAkLejm","timestamp":1798622438.7289584,"name":"python","arguments":{"code":"x = 3\nx"},"status":"success","call_id":"RKadTgMXc","raw_arguments":null,"started":1798622438.7301173,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('L0SZnuK9LSFn',13,'{"timestamp":1798622438.7515385,"item":{"id":"39J4lrbIpQes","timestamp":1798622438.7514448,"call_id":"RKadTgMXc","name":"python","text":"3","output":3,"error":null,"details":"","attachments":[],"changes":[{"name":"x","kind":"created","detail":"int","restorable":true}],"effects":[],"variable":null,"returned_none":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('L0SZnuK9LSFn',16,'{"timestamp":1798622438.7929893,"item":{"id":"190U7eoBkndo","timestamp":1798622438.792372,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"running","call_id":"MekE4g1II","raw_arguments":null,"started":1798622438.792957,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('mj7lDieRgchL',2,'{"timestamp":1798622438.813521,"item":{"id":"WBR5Q5hXc6Me","timestamp":1798622438.8134966,"text":"Spell 3.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('mj7lDieRgchL',3,'{"timestamp":1798622438.8135648,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('mj7lDieRgchL',6,'{"timestamp":1798622438.8409817,"item":{"id":"1mCaOJNQ330A","timestamp":1798622438.8406897,"text":"Three.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('mj7lDieRgchL',10,'{"timestamp":1798622438.841144,"state":"succeeded","seconds":0.02752349900038098,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('L0SZnuK9LSFn',24,'{"timestamp":1798622438.841697,"item":{"id":"190U7eoBkndo","timestamp":1798622438.792372,"name":"helper","arguments":{"prompt":"Spell 3."},"status":"success","call_id":"MekE4g1II","raw_arguments":null,"started":1798622438.792957,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('L0SZnuK9LSFn',25,'{"timestamp":1798622438.8417182,"item":{"id":"lPcx0vixBbEr","timestamp":1798622438.8416686,"call_id":"MekE4g1II","name":"helper","text":"Three.","output":"Three.","error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('L0SZnuK9LSFn',28,'{"timestamp":1798622438.87235,"item":{"id":"upCDgsHWOmTi","timestamp":1798622438.8720489,"text":"Three \u00e9.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('L0SZnuK9LSFn',33,'{"timestamp":1798622438.8724756,"state":"succeeded","seconds":0.2524740530025156,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('CBU4DptFQzOL',2,'{"timestamp":1798622438.9003172,"item":{"id":"pUPqwy32Icba","timestamp":1798622438.8962004,"text":"Sure?","attachments":[],"context":{"python":"These variables are already loaded. Use them, and do not create them again.\nx: int = 3"},"type":"user_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('CBU4DptFQzOL',3,'{"timestamp":1798622438.8964984,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('CBU4DptFQzOL',7,'{"timestamp":1798622438.9205525,"item":{"id":"yMMoCQ04D3Mz","timestamp":1798622438.9203067,"text":"Yes.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('CBU4DptFQzOL',11,'{"timestamp":1798622438.9206665,"state":"succeeded","seconds":0.02412182900297921,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('xwakCStb90X5',2,'{"timestamp":1798622438.9341643,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('xwakCStb90X5',7,'{"timestamp":1798622438.966238,"item":{"id":"eZ9pariVEnAn","timestamp":1798622438.966167,"text":"They counted.","keeps_from":"pUPqwy32Icba","prompt_id":null,"context":{},"type":"summary"},"type":"item_added"}');
INSERT INTO "events" VALUES('xwakCStb90X5',9,'{"timestamp":1798622438.9664264,"state":"succeeded","seconds":0.032190983001783025,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('QIik0wt4i7Gk',2,'{"timestamp":1798622439.0562217,"item":{"id":"sOMeQhpbkmwy","timestamp":1798622439.056192,"text":"Again?","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('QIik0wt4i7Gk',3,'{"timestamp":1798622439.056265,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('QIik0wt4i7Gk',6,'{"timestamp":1798622439.0889807,"item":{"id":"jcYsoXylO9LQ","timestamp":1798622439.088618,"text":"Stored.","reasoning":"","status":"complete","opaque":{},"type":"assistant_message"},"type":"item_updated"}');
INSERT INTO "events" VALUES('QIik0wt4i7Gk',10,'{"timestamp":1798622439.0893385,"state":"succeeded","seconds":0.0330244059987308,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('YHXjjOqvjEa1',2,'{"timestamp":1798622439.1732697,"item":{"id":"uRlAeZgSaYKO","timestamp":1798622439.1732335,"text":"Label {}","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('YHXjjOqvjEa1',3,'{"timestamp":1798622439.1733136,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('YHXjjOqvjEa1',0,'{"timestamp":1798622439.2164524,"standing":{"total":2,"succeeded":2,"failed":0,"per_second":46.47097660988953,"latest":[{"label":"0","cells":"a","output":{"output":"old"},"error":""},{"label":"1","cells":"b","output":{"output":"old"},"error":""}],"failures":[]},"type":"rows_changed"}');
INSERT INTO "events" VALUES('YHXjjOqvjEa1',10,'{"timestamp":1798622439.2165449,"state":"succeeded","seconds":0.04318334900017362,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('5ylqZ1F3dgkb',2,'{"timestamp":1798622439.278005,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('5ylqZ1F3dgkb',3,'{"timestamp":1798622439.2784796,"item":{"id":"3Q6ciQE93XmC","timestamp":1798622439.277953,"name":"load","arguments":{},"status":"running","call_id":"L4hPrGwdB","raw_arguments":null,"started":1798622439.2784438,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('5ylqZ1F3dgkb',5,'{"timestamp":1798622439.3036437,"item":{"id":"3Q6ciQE93XmC","timestamp":1798622439.277953,"name":"load","arguments":{},"status":"success","call_id":"L4hPrGwdB","raw_arguments":null,"started":1798622439.2784438,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('5ylqZ1F3dgkb',6,'{"timestamp":1798622439.3036847,"item":{"id":"cMofaD63IEdR","timestamp":1798622439.3036015,"call_id":"L4hPrGwdB","name":"load","text":"   n\n0  1\n1  2","output":null,"error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('5ylqZ1F3dgkb',7,'{"timestamp":1798622439.3083043,"item":{"id":"bZEhidcgjkJi","timestamp":1798622439.3037262,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"running","call_id":"fY3Dilglm","raw_arguments":null,"started":1798622439.3082526,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('5ylqZ1F3dgkb',9,'{"timestamp":1798622439.330322,"item":{"id":"bZEhidcgjkJi","timestamp":1798622439.3037262,"name":"add","arguments":{"table":"[DataFrame of 2 \u00d7 1]"},"status":"error","call_id":"fY3Dilglm","raw_arguments":null,"started":1798622439.3082526,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('5ylqZ1F3dgkb',10,'{"timestamp":1798622439.3303661,"item":{"id":"c3Cbzkw93s79","timestamp":1798622439.3302794,"call_id":"fY3Dilglm","name":"add","text":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 54, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","output":null,"error":"ZeroDivisionError: division by zero","details":"Traceback (most recent call last):\n  File \"./tests/store/formats/make.py\", line 54, in <lambda>\n    agents = {\"load\": lambda: pd.DataFrame({\"n\": [1, 2]}), \"add\": lambda table: 1 / 0}\nZeroDivisionError: division by zero","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":true,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('5ylqZ1F3dgkb',12,'{"timestamp":1798622439.3306172,"state":"failed","seconds":0.052528103999065934,"ending":{"kind":"NodeFailed","message":"Node `add` failed: ZeroDivisionError: division by zero","limit":"","needed":0,"fix":"","code":""},"type":"state_changed"}');
INSERT INTO "events" VALUES('i9oOEexsiPcO',2,'{"timestamp":1798622439.4564865,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('i9oOEexsiPcO',3,'{"timestamp":1798622439.4569535,"item":{"id":"ln1oNPfvyqgI","timestamp":1798622439.4564295,"name":"see","arguments":{"name":"old.txt"},"status":"running","call_id":"fJ7j9RaTy","raw_arguments":null,"started":1798622439.4569175,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('i9oOEexsiPcO',5,'{"timestamp":1798622439.4692445,"item":{"id":"ln1oNPfvyqgI","timestamp":1798622439.4564295,"name":"see","arguments":{"name":"old.txt"},"status":"success","call_id":"fJ7j9RaTy","raw_arguments":null,"started":1798622439.4569175,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
INSERT INTO "events" VALUES('i9oOEexsiPcO',6,'{"timestamp":1798622439.4692838,"item":{"id":"UHua8xbPsaV9","timestamp":1798622439.4692032,"call_id":"fJ7j9RaTy","name":"see","text":"old.txt","output":"old.txt","error":null,"details":"","attachments":[],"changes":[],"effects":[],"variable":null,"returned_none":false,"type":"tool_result"},"type":"item_added"}');
INSERT INTO "events" VALUES('i9oOEexsiPcO',8,'{"timestamp":1798622439.4694517,"state":"succeeded","seconds":0.012896416999865323,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('LHGvRBboc4Px',2,'{"timestamp":1798622440.567133,"item":{"id":"6zZxmXLsBOjb","timestamp":1798622440.5671058,"text":"Crash.","attachments":[],"context":{},"type":"user_message"},"type":"item_added"}');
INSERT INTO "events" VALUES('LHGvRBboc4Px',3,'{"timestamp":1798622440.5671751,"state":"running","seconds":0,"ending":null,"type":"state_changed"}');
INSERT INTO "events" VALUES('LHGvRBboc4Px',6,'{"timestamp":1798622440.5930963,"item":{"id":"wa8dZaAKh8Cv","timestamp":1798622440.5924575,"name":"die","arguments":{},"status":"running","call_id":"3sU6JGhNT","raw_arguments":null,"started":1798622440.5930626,"retry_of":null,"opaque":{},"type":"tool_call"},"type":"item_updated"}');
CREATE TABLE facts (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            memory TEXT NOT NULL,
            text TEXT NOT NULL,
            updated REAL NOT NULL
        );
INSERT INTO "facts" VALUES(1,'work','Weights are in grams.',1.79862243911300539967e+09);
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
INSERT INTO "jobs" VALUES('notebook.ipynb','reviews','YHXjjOqvjEa1');
CREATE TABLE nodes (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            node TEXT NOT NULL,
            status TEXT NOT NULL,
            error TEXT,
            lost TEXT NOT NULL,
            value TEXT,
            PRIMARY KEY (run_id, node)
        );
INSERT INTO "nodes" VALUES('5ylqZ1F3dgkb','load','success',NULL,'','["frame",["tuple",0,2,1,null],["index",["extension","str",["list","n"]],null],["list",["array","<i8",["tuple",2],["bytes","AQAAAAAAAAACAAAAAAAAAA=="]]]]');
INSERT INTO "nodes" VALUES('i9oOEexsiPcO','see','success',NULL,'','"old.txt"');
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
INSERT INTO "recordings" VALUES('notebook.ipynb','90a1e85d460dfd1da57a6153',0,'xjD00PzsJ2y9','','QIik0wt4i7Gk','QIik0wt4i7Gk',1.79862243909038257601e+09,'{"prompt":"Again?","model":"scripted","steps":[{"reasoning":"","text":"Stored.","calls":[],"finish":"stop","data":{},"middleware":"","request":"","opaque":{}}],"summaries":{},"id":"xjD00PzsJ2y9","key":"90a1e85d460dfd1da57a6153","number":0,"cell":"","setup":{},"turns":"","notes":"","code":""}');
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
INSERT INTO "runs" VALUES('L0SZnuK9LSFn','L0SZnuK9LSFn',NULL,NULL,NULL,'notebook.ipynb',1.79862243861919140815e+09,1.79862243887247562411e+09,'succeeded',2.52474053002515574917e-01,'{"requests":4,"input_tokens":11,"output_tokens":18,"usd":0.00024,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Count.','Three é.','"Three \u00e9."','{"timestamp":1798622438.6191914,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":null,"chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('mj7lDieRgchL','L0SZnuK9LSFn','L0SZnuK9LSFn',NULL,NULL,'notebook.ipynb',1.79862243881317496307e+09,1.79862243884114408496e+09,'succeeded',2.75234990003809798508e-02,'{"requests":1,"input_tokens":3,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Spell 3.','Three.','"Three."','{"timestamp":1798622438.813175,"agent":"helper","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":"L0SZnuK9LSFn","parent_call_id":"MekE4g1II","resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('CBU4DptFQzOL','CBU4DptFQzOL',NULL,NULL,NULL,'notebook.ipynb',1.79862243889384651181e+09,1.7986224389206664562e+09,'succeeded',2.41218290029792115092e-02,'{"requests":1,"input_tokens":29,"output_tokens":1,"usd":0.0003,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Sure?','Yes.','"Yes."','{"timestamp":1798622438.8938465,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"L0SZnuK9LSFn","chat":"sales","compact":null}');
INSERT INTO "runs" VALUES('xwakCStb90X5','xwakCStb90X5',NULL,NULL,NULL,'notebook.ipynb',1.7986224389335560799e+09,1.79862243896642637255e+09,'succeeded',3.21909830017830245196e-02,'{"requests":1,"input_tokens":135,"output_tokens":4,"usd":0.00139,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','','','""','{"timestamp":1798622438.933556,"agent":"analyst","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{"budget":{"name":"team","usd":5.0,"per":null}},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `python`":"d32a4caf91e6ea27","the tool `helper`":"798c76dadf578883"},"history":[],"previous":"CBU4DptFQzOL","chat":"sales","compact":"only"}');
INSERT INTO "runs" VALUES('QIik0wt4i7Gk','QIik0wt4i7Gk',NULL,NULL,NULL,'notebook.ipynb',1.79862243905414843558e+09,1.79862243908933854105e+09,'succeeded',0.0330244059987308,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Again?','Stored.','"Stored."','{"timestamp":1798622439.0541484,"agent":"replayer","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14"},"history":[],"previous":null,"chat":null,"compact":null}');
INSERT INTO "runs" VALUES('YHXjjOqvjEa1','YHXjjOqvjEa1',NULL,NULL,NULL,'notebook.ipynb',1.79862243914926600452e+09,1.79862243921654486661e+09,'succeeded',4.31833490001736208796e-02,'{"requests":2,"input_tokens":4,"output_tokens":2,"usd":6e-06,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Label {}','','null','{"timestamp":1798622439.149266,"agent":"reviews","model":"scripted","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"batch","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"first":"YHXjjOqvjEa1","outline":{"prompt":"862a2053a0ceb207","instructions":"12ae32cb1ec02d01","tools":"1d8fc6ceb1f94c63","settings":"44136fa355b3678a","output schema":"74234e98afe7498f","model":"08f260b25cd3ac11"},"fields":null,"layout":"rows:2a574a7e089b5cb1","whole":"rows:2a574a7e089b5cb1"}');
INSERT INTO "runs" VALUES('5ylqZ1F3dgkb','5ylqZ1F3dgkb',NULL,NULL,NULL,'notebook.ipynb',1.79862243927743554114e+09,1.79862243933061718937e+09,'failed',5.2528103999065933749e-02,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":2,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','','','null','{"timestamp":1798622439.2774355,"agent":"totals","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"concurrency":4,"depth":null,"files":null},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"seconds":null,"depth":null,"files":null},"asked":{},"definition":{"name":"totals","nodes":[{"id":"load","agent":"load"},{"id":"add","agent":"add","input":{"table":"{{load.output}}"}}]},"path":null,"folder":".","first":"5ylqZ1F3dgkb","part":false,"trigger":"[\"dict\",[\"list\"],[\"list\"]]"}');
INSERT INTO "runs" VALUES('i9oOEexsiPcO','i9oOEexsiPcO',NULL,NULL,NULL,'notebook.ipynb',1.79862243945399546624e+09,1.79862243946945166584e+09,'succeeded',1.28964169998653233051e-02,'{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":1,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','','','null','{"timestamp":1798622439.4539955,"agent":"inbox","model":"","limits":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null},"background":true,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"workflow","type":"run_created"}','{"quota":{"steps":null,"tool_calls":null,"tokens":null,"usd":null,"seconds":null,"concurrency":null,"depth":null,"files":null},"asked":{"depth":null},"definition":{"name":"inbox","nodes":[{"id":"see","agent":"see","input":{"name":"{{trigger.fileName}}"}}]},"path":null,"folder":".","first":"i9oOEexsiPcO","part":false,"trigger":"[\"dict\",[\"list\",\"filePath\",\"fileName\",\"timestamp\"],[\"list\",\"./inbox/old.txt\",\"old.txt\",\"2026-12-30T09:20:39.453161+00:00\"]]"}');
INSERT INTO "runs" VALUES('LHGvRBboc4Px','LHGvRBboc4Px',NULL,NULL,'4JA4o50kSZLW','notebook.ipynb',1.79862244056673717491e+09,1.79862244059309625632e+09,'running',0.0,'{"requests":1,"input_tokens":2,"output_tokens":2,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":1,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','{"requests":0,"input_tokens":0,"output_tokens":0,"usd":0.0,"cache_read_tokens":0,"cache_write_tokens":0,"tool_calls":0,"files":0,"replayed":0,"estimated":false,"unpriced":false,"usd_up_to":0.0}','Crash.','',NULL,'{"timestamp":1798622440.5667372,"agent":"victim","model":"scripted","limits":{"steps":25,"tool_calls":100,"tokens":500000,"usd":1.0,"seconds":900.0,"concurrency":4,"depth":3,"files":100},"background":false,"parent_id":null,"parent_call_id":null,"resumed_from":null,"kind":"agent","type":"run_created"}','{"quota":{},"asked":{},"outline":{"the model":"f4e1a209c1327917","the text of the instructions":"e3b0c44298fc1c14","the output type":"e3b0c44298fc1c14","the tool `die`":"fc33e8180094c08b"},"history":[],"previous":null,"chat":null,"compact":null}');
CREATE TABLE sightings (
            watcher INTEGER NOT NULL REFERENCES watchers ON DELETE CASCADE,
            path BLOB NOT NULL,
            mark TEXT NOT NULL,
            passed_over INTEGER NOT NULL,
            PRIMARY KEY (watcher, path)
        ) WITHOUT ROWID;
INSERT INTO "sightings" VALUES(1,X'6F6C642E747874','3:1798622439344135038',0);
CREATE TABLE spend (
            budget TEXT NOT NULL,
            day TEXT NOT NULL,
            usd REAL NOT NULL,
            PRIMARY KEY (budget, day)
        );
INSERT INTO "spend" VALUES('team','2026-12-30',1.92999999999999985803e-03);
CREATE TABLE turns (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            scope TEXT NOT NULL,
            chat TEXT NOT NULL,
            run_id TEXT NOT NULL UNIQUE,
            cell TEXT,
            kept INTEGER NOT NULL
        , cell_text TEXT NOT NULL DEFAULT '', dropped REAL);
INSERT INTO "turns" VALUES(1,'notebook.ipynb','sales','L0SZnuK9LSFn',NULL,1,'',NULL);
INSERT INTO "turns" VALUES(2,'notebook.ipynb','sales','CBU4DptFQzOL',NULL,1,'',NULL);
INSERT INTO "turns" VALUES(3,'notebook.ipynb','sales','xwakCStb90X5',NULL,1,'',NULL);
CREATE TABLE watchers (
            id INTEGER PRIMARY KEY,
            workflow TEXT NOT NULL,
            folder BLOB NOT NULL,
            filter TEXT,
            owner TEXT, quota TEXT NOT NULL DEFAULT '{"usd": 1.0,
            "steps": null, "tool_calls": null, "tokens": null, "depth": null, "files": null}',
            UNIQUE (workflow, folder)
        );
INSERT INTO "watchers" VALUES(1,'inbox',X'696E626F78','{"patterns": ["*"], "depth": 2}',NULL,'{"steps":null,"tool_calls":null,"tokens":null,"usd":1.0,"seconds":null,"depth":null,"files":null}');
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
INSERT INTO "sqlite_sequence" VALUES('turns',3);
INSERT INTO "sqlite_sequence" VALUES('facts',1);
COMMIT;
