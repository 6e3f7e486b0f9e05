"""Callers of a console."""

import re

from fastapi.testclient import TestClient

from central.console import accounts

PASSWORD = "correct horse battery"


def signed_in(app, desk, role):
    """A client with a new user's session, and its forms' token as `csrf`."""
    accounts.add_user(desk, role, role, PASSWORD)
    client = TestClient(app)
    page = client.post("/sign-in", data={"name": role, "password": PASSWORD})
    client.csrf = re.search(r'name="csrf" value="(\w+)"', page.text)[1]
    return client


def with_token(app, desk, role):
    return TestClient(app, headers={"Authorization": f"Bearer {accounts.add_token(desk, role, role)}"})
