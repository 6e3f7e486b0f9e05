import pytest

from protocol.connection import Connection
from protocol.endpoint import resolve_endpoint
from protocol.errors import InputError
from protocol.messages import MAX_MESSAGE_BYTES
from protocol.settings import Broker
from tests.brokers import wait_until


def payloads(connection):
    return [message.payload for message in wait_until(lambda: connection.receive(0.1))]


@pytest.mark.parametrize("confirm", [False, True])
def test_publish_reaches_a_subscriber(broker, confirm):
    with Connection(broker, ["a/+"]) as listener, Connection(broker) as speaker:
        assert listener.wait_connected(30) and speaker.wait_connected(30)
        assert speaker.publish("a/b", b"hello", confirm=confirm)
        assert payloads(listener) == [b"hello"]


def test_publish_while_disconnected_is_refused_and_never_sent(mosquitto):
    with Connection(mosquitto.settings, ["a"]) as connection:
        first = wait_until(lambda: connection.session)
        mosquitto.kill()
        wait_until(lambda: connection.problem)
        assert not connection.publish("a", b"stale", confirm=True)
        mosquitto.start()
        assert wait_until(lambda: connection.session) != first
        connection.publish("a", b"fresh")
        assert payloads(connection) == [b"fresh"]


def test_close_sends_what_was_published_and_no_will(broker):
    with Connection(broker, ["a"]) as listener:
        assert listener.wait_connected(30)
        with Connection(broker, will=("a", b"lost")) as speaker:
            assert speaker.wait_connected(30)
            speaker.publish("a", b"stopped")
        assert payloads(listener) == [b"stopped"]
        listener.publish("a", b"next")
        assert payloads(listener) == [b"next"]


def test_publish_refuses_what_would_make_a_broker_hang_up():
    with pytest.raises(ValueError, match="hang up"):
        Connection(Broker()).publish("a", bytes(MAX_MESSAGE_BYTES + 1))


def test_connect_without_rights_names_the_refusal(mosquitto):
    mosquitto.kill()
    mosquitto.start("allow_anonymous false")
    with Connection(mosquitto.settings) as connection:
        assert "Not authorized" in wait_until(lambda: connection.problem)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "mqtt://broker.invalid"}, "needs TLS and credentials"),
        ({"url": "mqtts://broker.invalid"}, "needs TLS and credentials"),
        ({"url": "mqtts://box:hunter2@broker.invalid"}, "holds credentials"),
        ({"url": "127.0.0.1:1883"}, "not a broker's address"),
        ({"url": "mqtt://127.0.0.1:port"}, "not a broker's address"),
        ({"url": "mqtts://localhost", "ca": "absent.pem"}, "absent.pem"),
        ({"url": "mqtt://localhost", "ca": "ca.pem"}, "no TLS"),
    ],
)
def test_unsafe_or_mistyped_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        resolve_endpoint(Broker(**settings))
    assert "hunter2" not in str(refusal.value)
