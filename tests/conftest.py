import os

import pytest

from demo.broker import embedded_broker
from tests.brokers import Mosquitto

# As the command does. On a busy machine, BLAS threads make small matrices a hundred times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keep the prepared ONNX graphs out of the user's own cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def mosquitto(tmp_path_factory):
    """A running Mosquitto that admits anyone on loopback."""
    server = Mosquitto(tmp_path_factory.mktemp("mosquitto"))
    server.start()
    yield server
    server.kill()


@pytest.fixture(params=["amqtt", "mosquitto"])
def broker(request):
    """The settings of each kind of broker in turn."""
    if request.param == "mosquitto":
        yield request.getfixturevalue("mosquitto").settings
    else:
        with embedded_broker() as settings:
            yield settings
