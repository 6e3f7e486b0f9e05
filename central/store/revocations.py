"""Keep a restore from bringing back a password, token or session that was ended after the backup."""

import hashlib
import sqlite3
from collections.abc import Callable
from typing import Literal

AccountKind = Literal["user", "token"]
SECRETS: dict[AccountKind, str] = {
    "user": "SELECT name, password_hash FROM users",
    "token": "SELECT name, hash FROM tokens",
}


def fingerprints(db: sqlite3.Connection, kind: AccountKind) -> dict[str, str]:
    """For each account's name, a digest of its stored secret."""
    return {name: hashlib.sha256(repr(secret).encode()).hexdigest()[:32] for name, secret in db.execute(SECRETS[kind])}


def drop_revoked(db: sqlite3.Connection, is_revoked: Callable[[str], bool]) -> list[str]:
    """End every session, delete the accounts whose fingerprints are revoked, and name those."""
    db.execute("DELETE FROM sessions")
    revoked = [(kind, name) for kind in SECRETS for name, mark in fingerprints(db, kind).items() if is_revoked(mark)]
    for kind, name in revoked:
        db.execute(f"DELETE FROM {kind}s WHERE name = ?", (name,))
    return [f"{kind} {name}" for kind, name in revoked]


def copy_accounts(source: sqlite3.Connection, db: sqlite3.Connection) -> None:
    """Give a store the users and tokens of another, and no others."""
    for table in ("users", "tokens"):
        rows = source.execute(f"SELECT * FROM {table}")
        columns = [column[0] for column in rows.description]
        db.execute(f"DELETE FROM {table}")
        db.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})", rows)
