"""Mosquitto where it is installed, and waiting for conditions."""

import pytest

from benchmarks import mosquitto
from benchmarks.mosquitto import MOSQUITTO, wait_until

__all__ = ["MOSQUITTO", "Mosquitto", "wait_until"]


class Mosquitto(mosquitto.Mosquitto):
    def __init__(self, folder):
        if not MOSQUITTO:
            pytest.skip("Mosquitto is not installed")
        super().__init__(folder)
