"""A box of release 0.1.0 with today's central. The payloads are the bytes that it sends, and never change."""

import json
import time
from contextlib import closing

from central.monitoring.health import Fleet
from central.service.ingest import Ingest, receipts
from central.store.database import open_store
from protocol.codec import encode
from protocol.connection import Message
from protocol.receipts import digest

TRACK = bytes.fromhex(
    "8ca474797065a5747261636ba46e616d65a27431a663616d657261a56e6f727468a47a6f6e65a56e6f727468a773746172745f73cb41daac4e"
    "e0000000a5656e645f73cb41daac4ee0800000a674696d655f73cb41daac4ee0400000a3626f789400005050a77175616c697479cb3feccccc"
    "cccccccdaa64657363726970746f7283a56d6f64656ca474657374a6766563746f72c404003c0000a666696c746572c400a97468756d626e61"
    "696cc4046a706567a8656e746572696e67c3"
)
SWIPE = (
    b'{"type":"signal","name":"s1","badge":"4711","zone":"north","start_s":1790000001.0,"end_s":1790000001.0,'
    b'"kind":"swipe","result":"granted"}'
)
COVERAGE = (
    b'{"type":"coverage","source":"reader","role":"swipe","zones":["north"],"since_s":1790000000.0,'
    b'"until_s":1790000005.0}'
)
DOUBT = b'{"type":"doubt","since_s":1,"until_s":2}'
STATUS = (
    b'{"state":"online","instance":"a","models":"test","sources":[{"name":"north","role":"camera","state":"running",'
    b'"problem":"","counts":{"frames":9}}],"outbox":{"waiting":0,"size_bytes":0,"cap_bytes":0,"dropped":0,'
    b'"set_aside":0,"unanswered_s":0,"problem":""},"clock":null,"certificate":""}'
)


def test_its_messages_are_stored_and_get_a_receipt_that_it_can_read(tmp_path):
    sent = {TRACK: "track", SWIPE: "signal", COVERAGE: "signal", DOUBT: "signal", STATUS: "status"}
    with closing(open_store(tmp_path)) as db:
        fleet = Fleet((), time.time())
        ingest = Ingest(db, fleet, thumbnails=True)
        ingest.take([Message(f"doorsight/v1/lobby/{kind}", each, False, time.time()) for each, kind in sent.items()])
        (receipt,) = [json.loads(encode(each)) for each in receipts(ingest.commit(0)["lobby"], "session", 5)]
        assert receipt.keys() == {"session", "clock_s", "stored"}
        assert sorted(receipt["stored"]) == sorted(map(digest, (TRACK, SWIPE, COVERAGE, DOUBT)))
        assert [(box.name, box.state) for box in fleet.health(0).boxes] == [("lobby", "online")]
        stored = db.execute("SELECT entering, face, crossed_s, path, badge, holder_name FROM tracks, signals")
        assert [tuple(row) for row in stored] == [(1, "clear", None, None, "4711", "")]
