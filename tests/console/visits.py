"""Callers of a console."""

import re

from fastapi.testclient import TestClient

from central.operations import accounts

PASSWORD = "correct horse battery"


def signed_in(app, context, role):
    """A client with a new user's session, and its forms' token as `csrf`."""
    accounts.add_user(context, role, role, PASSWORD)
    client = TestClient(app)
    page = client.post("/sign-in", data={"name": role, "password": PASSWORD})
    client.csrf = re.search(r'name="csrf" value="(\w+)"', page.text)[1]
    return client


def with_token(app, context, role):
    return TestClient(app, headers={"Authorization": f"Bearer {accounts.add_token(context, role, role)}"})
