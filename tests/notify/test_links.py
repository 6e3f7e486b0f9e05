import pytest

from central.config.daemon import CentralSettings
from central.notify.notifier import console_url
from cli.setup.authority import Authority


@pytest.mark.parametrize(
    ("settings", "url"),
    [
        ({}, "http://127.0.0.1:8080"),
        ({"listen": "[::1]:81"}, "http://[::1]:81"),
        ({"url": "https://example.org/doors/"}, "https://example.org/doors"),
    ],
)
def test_messages_link_to_where_the_console_listens_unless_told_otherwise(settings, url):
    assert console_url(CentralSettings(**settings)) == url


def test_a_console_on_every_address_goes_by_the_name_in_its_certificate(tmp_path):
    Authority.create().issue("console", ["central.example.org", "localhost"]).save(tmp_path, "console")
    settings = CentralSettings(listen="0.0.0.0:8443", certificate=tmp_path / "console.crt")
    assert console_url(settings) == "https://central.example.org:8443"
