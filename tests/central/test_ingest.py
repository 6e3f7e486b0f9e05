import datetime
import time
from contextlib import closing

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from central.monitoring.health import SILENT_S, Fleet
from central.monitoring.metrics import render_metrics
from central.service.ingest import LAZY_S, QUIET_S, Ingest, receipts
from central.store.database import open_store
from protocol.codec import encode
from protocol.connection import Message
from protocol.health import BoxStatus, CentralStatus, OutboxHealth, SourceHealth
from protocol.messages import MAX_MESSAGE_BYTES
from protocol.receipts import digest
from tests.parcels import coverage, message, swipe, track, unit_vector


@pytest.fixture
def db(tmp_path):
    with closing(open_store(tmp_path)) as store:
        yield store


@pytest.fixture
def fleet():
    return Fleet((), time.time())


@pytest.fixture
def ingest(db, fleet):
    return Ingest(db, fleet, thumbnails=False)


def hear(fleet, box="lobby", state="online", instance="a", **facts):
    fleet.hear(box, BoxStatus(state=state, instance=instance, **facts), None, 0, retained=False)


def warnings(fleet, now_s=0):
    return " ".join(fleet.health(now_s).all_warnings)


def certificate(days):
    key, name, now = Ed25519PrivateKey.generate(), x509.Name([]), datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(days))
    return builder.sign(key, None).public_bytes(Encoding.PEM).decode()


def test_repeats_are_receipted_and_stored_once_without_thumbnails(db, fleet, ingest):
    messages = [message(track(1, thumbnail=b"picture")), message(swipe(1))] * 300
    ingest.take(messages)
    answers = list(receipts(ingest.commit(0)["lobby"], "session", 0))
    assert [name for answer in answers for name in answer.stored] == [digest(each.payload) for each in messages]
    assert all(len(encode(answer)) <= MAX_MESSAGE_BYTES for answer in answers)
    assert fleet.health(0).stored == {"lobby": 2}
    assert [row[0] for row in db.execute("SELECT thumbnail FROM faces")] == [b""]


def test_a_vector_of_another_length_is_refused_also_after_a_restart(db, fleet, ingest):
    ingest.take([message(track(1))])
    ingest.commit(0)
    restarted, odd = Ingest(db, fleet, thumbnails=True), message(track(2, vector=unit_vector(size=32)))
    restarted.take([odd])
    assert restarted.commit(0)["lobby"].refused == [digest(odd.payload)]


def test_another_version_gets_no_receipt(fleet, ingest):
    ingest.take([Message("doorsight/v2/lobby/signal", encode(swipe(1)), False, 0)])
    assert ingest.commit(0) == {}
    assert "wrong-version" in warnings(fleet)


def test_coverage_is_committed_at_once_only_while_events_are_coming(ingest):
    now_s = time.time()
    ingest.take([message(swipe(1))])
    for later_s, expected in ((1, True), (QUIET_S + 1, False)):
        ingest.commit(now_s + later_s)
        ingest.take([message(coverage(later_s))])
        assert ingest.due(now_s + later_s) == expected
    assert ingest.due(now_s + QUIET_S + 1 + LAZY_S)


def test_a_restart_and_its_late_will_are_not_two_boxes(fleet):
    hear(fleet, instance="a")
    hear(fleet, instance="b")
    hear(fleet, instance="a", state="lost")
    assert warnings(fleet) == ""
    hear(fleet, instance="a")
    assert "Two boxes" in warnings(fleet)


def test_another_central_on_the_broker_is_reported(fleet, ingest):
    for instance, retained, warned in (("former", True, False), (fleet.instance, False, False), ("rival", False, True)):
        status = encode(CentralStatus(state="online", instance=instance))
        ingest.take([Message("doorsight/v1/central/status", status, retained, 0)])
        assert ("Another central" in warnings(fleet)) == warned


def test_an_expected_box_that_never_reports_is_missed_until_forgotten():
    fleet = Fleet(["lobby"], 0)
    assert warnings(fleet) == ""
    assert "lobby: It is not reporting" in warnings(fleet, SILENT_S + 1)
    fleet.forget_absent([], SILENT_S + 1)
    assert warnings(fleet, SILENT_S + 1) == ""


def test_the_box_whose_models_differ_is_named(fleet):
    for box, models in (("a", "old"), ("b", "new"), ("c", "new"), ("logs", None)):
        hear(fleet, box, models=models)
    assert [box.name for box in fleet.health(0).boxes if box.warnings] == ["a"]


@pytest.mark.parametrize(("days", "warned"), [(10, True), (100, False)])
def test_a_certificate_is_reported_before_it_expires(fleet, days, warned):
    hear(fleet, certificate=certificate(days))
    assert ("certificate expires" in warnings(fleet, time.time())) == warned


def test_missing_receipts_are_reported(fleet):
    hear(fleet, outbox=OutboxHealth(waiting=3, unanswered_s=100))
    assert "no receipts" in warnings(fleet)


def test_metrics_count_events_and_name_no_badge(tmp_path, fleet, ingest):
    hear(fleet, sources=(SourceHealth(name='no"rth', role="camera", state="running", counts={"frames": 7}),))
    ingest.take([message(swipe(1, badge="card-4711"))])
    ingest.commit(0)
    text = render_metrics(fleet.health(0), tmp_path).decode()
    assert 'doorsight_events_stored_total{box="lobby"} 1.0' in text
    assert 'doorsight_source_count_total{box="lobby",role="camera",source="no\\"rth",what="frames"} 7.0' in text
    assert "card-4711" not in text
