BEGIN TRANSACTION;
CREATE TABLE blobs (hash TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
INSERT INTO "blobs" VALUES('a732fc30257db3a1ce860829cf3d753f',X'7B227468656D65223A20226461726B222C2022706F7274223A20333030307D');
INSERT INTO "blobs" VALUES('c57559fdec26ac16f28f365ddfd61855',X'7B227468656D65223A20226C69676874222C2022706F7274223A20333030307D');
INSERT INTO "blobs" VALUES('ff6d035ef4019cb2e5d1a7f02c495288',X'7B22636F6E6669672E6A736F6E223A20226335373535396664656332366163313666323866333635646466643631383535227D');
INSERT INTO "blobs" VALUES('c93202e8799dd777bd914a858683d9a9',X'7B2270726F6D7074223A2022536574207468656D6520746F206461726B20696E20636F6E6669672E6A736F6E2E222C202266696C6573223A20226666366430333565663430313963623265356431613766303263343935323838222C20227374617465223A207B226E6F7465223A206E756C6C7D2C202273797374656D5F70726F6D7074223A2022222C2022627564676574223A207B226D6F64656C5F7265717565737473223A20342C20227365636F6E6473223A203630307D2C2022746F6F6C73223A205B226C6973745F66696C6573222C20226F726465722E6C6F6F6B7570222C2022726561645F66696C65222C202277726974655F66696C65225D2C2022726561646F6E6C795F746F6F6C73223A205B226C6973745F66696C6573222C20226F726465722E6C6F6F6B7570222C2022726561645F66696C65225D2C2022756E7365656E5F746F6F6C73223A205B5D2C2022756E6B6E6F776E223A205B5D7D');
INSERT INTO "blobs" VALUES('86859477237aeb9e561e92332e9fef30',X'7B227468656D65223A20226461726B222C2022706F7274223A20383038307D');
CREATE TABLE events (
    trial INTEGER NOT NULL, seq INTEGER NOT NULL, parent INTEGER, kind TEXT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (trial, seq)
) WITHOUT ROWID;
INSERT INTO "events" VALUES(1,0,NULL,'user','{"text":"Set theme to dark in config.json."}');
INSERT INTO "events" VALUES(1,1,0,'model','{"at":0.000134,"seconds":0.000394,"calls":[{"id":"call_1","tool":"order.lookup","args":{"id":"A1"}}]}');
INSERT INTO "events" VALUES(1,2,1,'tool','{"at":0.000569,"seconds":2.7e-05,"tool":"order.lookup","args":{"id":"A1"},"result":{"paid":29900},"call_id":"call_1"}');
INSERT INTO "events" VALUES(1,3,0,'model','{"at":0.000661,"seconds":0.000192,"calls":[{"id":"call_3","tool":"write_file","args":{"path":"config.json","content":"{\"theme\": \"dark\", \"port\": 3000}"}}]}');
INSERT INTO "events" VALUES(1,4,3,'tool','{"at":0.000894,"seconds":8.3e-05,"changes":{"config.json":"a732fc30257db3a1ce860829cf3d753f"},"tool":"write_file","args":{"path":"config.json","content":"{\"theme\": \"dark\", \"port\": 3000}"},"result":"ok","call_id":"call_3"}');
INSERT INTO "events" VALUES(1,5,0,'model','{"at":0.001005,"seconds":0.000191,"text":"\u5b8c\u6210"}');
INSERT INTO "events" VALUES(2,0,NULL,'user','{"text":"Set theme to dark in config.json."}');
INSERT INTO "events" VALUES(2,1,0,'model','{"at":4.6e-05,"seconds":0.000307,"calls":[{"id":"call_1","tool":"order.lookup","args":{"id":"A1"}}]}');
INSERT INTO "events" VALUES(2,2,1,'tool','{"at":0.000373,"seconds":1e-05,"tool":"order.lookup","args":{"id":"A1"},"result":{"paid":29900},"call_id":"call_1"}');
INSERT INTO "events" VALUES(2,3,0,'model','{"at":0.000415,"seconds":0.000282,"calls":[{"id":"call_3","tool":"write_file","args":{"path":"config.json","content":"{\"theme\": \"dark\", \"port\": 3000}"}}]}');
INSERT INTO "events" VALUES(2,4,3,'tool','{"at":0.000711,"seconds":3.1e-05,"changes":{"config.json":"a732fc30257db3a1ce860829cf3d753f"},"tool":"write_file","args":{"path":"config.json","content":"{\"theme\": \"dark\", \"port\": 3000}"},"result":"ok","call_id":"call_3"}');
INSERT INTO "events" VALUES(2,5,0,'model','{"at":0.000762,"seconds":0.000943,"error":"the server is down (scripted)"}');
INSERT INTO "events" VALUES(3,0,NULL,'user','{"text":"Set theme to dark in config.json."}');
INSERT INTO "events" VALUES(3,1,0,'model','{"at":6.1e-05,"seconds":0.000349,"calls":[{"id":"call_1","tool":"order.lookup","args":{"id":"A1"}}]}');
INSERT INTO "events" VALUES(3,2,1,'tool','{"at":0.00043,"seconds":1.2e-05,"tool":"order.lookup","args":{"id":"A1"},"result":{"paid":29900},"call_id":"call_1"}');
INSERT INTO "events" VALUES(3,3,0,'model','{"at":0.00048,"seconds":0.000278,"calls":[{"id":"call_3","tool":"write_file","args":{"path":"config.json","content":"{\"theme\": \"dark\", \"port\": 3000}"}}]}');
INSERT INTO "events" VALUES(3,4,3,'tool','{"at":0.000774,"seconds":3.5e-05,"changes":{"config.json":"a732fc30257db3a1ce860829cf3d753f"},"tool":"write_file","args":{"path":"config.json","content":"{\"theme\": \"dark\", \"port\": 3000}"},"result":"ok","call_id":"call_3"}');
INSERT INTO "events" VALUES(3,5,0,'model','{"at":0.00083,"seconds":0.000903,"calls":[{"id":"call_5","tool":"write_file","args":{"path":"config.json","content":"{\"theme\": \"dark\", \"port\": 8080}"}}]}');
INSERT INTO "events" VALUES(3,6,5,'tool','{"at":0.001758,"seconds":4.9e-05,"changes":{"config.json":"86859477237aeb9e561e92332e9fef30"},"tool":"write_file","args":{"path":"config.json","content":"{\"theme\": \"dark\", \"port\": 8080}"},"result":"ok","call_id":"call_5"}');
INSERT INTO "events" VALUES(3,7,0,'model','{"at":0.001833,"seconds":0.000374,"text":"\u5b8c\u6210"}');
CREATE TABLE grades (
    id INTEGER PRIMARY KEY, trial INTEGER NOT NULL, status TEXT NOT NULL, data TEXT NOT NULL, at REAL NOT NULL,
    seal TEXT NOT NULL
);
INSERT INTO "grades" VALUES(1,1,'passed','{"status":"passed","checks":[{"name":"data","kind":"data","layer":"outcome","required":true,"status":"passed","reason":"","cause":"","undone":false,"by":""}],"oracle":"theme","fingerprint":"62d087c424fb2752"}',1.79820562112722277638e+09,'e125a91742e7847085589ff2');
INSERT INTO "grades" VALUES(2,2,'passed','{"status":"passed","checks":[{"name":"data","kind":"data","layer":"outcome","required":true,"status":"passed","reason":"","cause":"","undone":false,"by":""}],"oracle":"theme","fingerprint":"62d087c424fb2752"}',1.79820562112762689583e+09,'2e6f05ee72d923e7292c39fb');
INSERT INTO "grades" VALUES(3,3,'failed','{"status":"failed","checks":[{"name":"data","kind":"data","layer":"outcome","required":true,"status":"failed","reason":"/port: expected 3000, got 8080","cause":"","undone":false,"by":""}],"oracle":"theme","fingerprint":"62d087c424fb2752"}',1.79820562112811374666e+09,'90170e4ca385dbf4c82c2e65');
CREATE TABLE latest (
    slot INTEGER PRIMARY KEY, trial INTEGER NOT NULL, grade INTEGER, case_id TEXT NOT NULL, stop TEXT NOT NULL,
    status TEXT NOT NULL
);
INSERT INTO "latest" VALUES(0,1,1,'theme','','passed');
INSERT INTO "latest" VALUES(1,3,3,'theme','','failed');
INSERT INTO "latest" VALUES(2,2,2,'theme','model_error','passed');
CREATE TABLE live (
    slot INTEGER NOT NULL, seq INTEGER NOT NULL, parent INTEGER, kind TEXT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (slot, seq)
) WITHOUT ROWID;
CREATE TABLE manifest (data TEXT NOT NULL, seal TEXT NOT NULL);
INSERT INTO "manifest" VALUES('{"version":1,"kind":"run","created":"2026-12-25T13:33:40.986677+00:00","agent":"demo","scripted":true,"sandbox":"unused","warnings":[],"origin":{},"variables":{"kind":"script","steps":"8466982df6baec9d"},"environment":{"workbench":"0.1.0","python":"3.11.7","system":"Linux"},"cases":{"theme":{"trials":3,"task":"ddad1543febd5162","tools":"7bbfc84d668d4ced","oracle":"62d087c424fb2752","budget":{"model_requests":4.0,"seconds":600.0},"slices":["suite:regression","tag:config"]}}}','afc0ebabe96a2145e5d4ac54');
CREATE TABLE remarks (
    id INTEGER PRIMARY KEY, trial INTEGER NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL, author TEXT NOT NULL,
    at REAL NOT NULL, seal TEXT NOT NULL
);
CREATE TABLE tally (
    case_id TEXT NOT NULL, stop TEXT NOT NULL, status TEXT NOT NULL, count INTEGER NOT NULL,
    PRIMARY KEY (case_id, stop, status)
) WITHOUT ROWID;
INSERT INTO "tally" VALUES('theme','','',0);
INSERT INTO "tally" VALUES('theme','','failed',1);
INSERT INTO "tally" VALUES('theme','','passed',1);
INSERT INTO "tally" VALUES('theme','model_error','',0);
INSERT INTO "tally" VALUES('theme','model_error','passed',1);
CREATE TABLE trials (
    id INTEGER PRIMARY KEY, slot INTEGER NOT NULL, attempt INTEGER NOT NULL, case_id TEXT NOT NULL,
    number INTEGER NOT NULL, stop TEXT, start TEXT NOT NULL, record TEXT NOT NULL, seal TEXT NOT NULL
);
INSERT INTO "trials" VALUES(1,0,1,'theme',1,NULL,'c93202e8799dd777bd914a858683d9a9','{"answer":"\u5b8c\u6210","detail":"","started_at":1798205621.101,"usage":[3,2,0,0.0,0.001233],"assisted":false,"tools":["order.lookup","write_file"],"models":[],"imported_score":null}','3c2df7a2ebbcbd6209e3cfea');
INSERT INTO "trials" VALUES(2,2,1,'theme',3,'model_error','c93202e8799dd777bd914a858683d9a9','{"answer":"","detail":"the server is down (scripted)","started_at":1798205621.101,"usage":[3,2,0,0.0,0.001733],"assisted":false,"tools":["order.lookup","write_file"],"models":[],"imported_score":null}','94080de69387d16037fa959b');
INSERT INTO "trials" VALUES(3,1,1,'theme',2,NULL,'c93202e8799dd777bd914a858683d9a9','{"answer":"\u5b8c\u6210","detail":"","started_at":1798205621.101,"usage":[4,3,0,0.0,0.002244],"assisted":false,"tools":["order.lookup","write_file"],"models":[],"imported_score":null}','bcee654b0ef0a21f64c7f8c4');
CREATE INDEX remarks_of_trial ON remarks (trial);
CREATE TRIGGER count_new AFTER INSERT ON latest BEGIN
    INSERT INTO tally VALUES (new.case_id, new.stop, new.status, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER count_changed AFTER UPDATE ON latest BEGIN
    UPDATE tally SET count = count - 1 WHERE (case_id, stop, status) = (old.case_id, old.stop, old.status);
    INSERT INTO tally VALUES (new.case_id, new.stop, new.status, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
COMMIT;
