"""Users, their sessions and failed sign-ins, and API tokens. Secrets arrive here already hashed."""

import sqlite3
from typing import Literal, NamedTuple

UserRole = Literal["viewer", "guard", "admin"]
Role = Literal["viewer", "guard", "admin", "source"]  # only a token may be a source, which pushes signals
AccountKind = Literal["user", "token"]


class Account(NamedTuple):
    name: str
    role: Role


def add_user(db: sqlite3.Connection, user: Account, password_hash: str) -> bool:
    """Return False if the name is taken."""
    statement = "INSERT INTO users (name, role, password_hash) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    return bool(db.execute(statement, (*user, password_hash)).rowcount)


def add_token(db: sqlite3.Connection, token: Account, digest: bytes, now_s: float) -> bool:
    """Return False if the name is taken."""
    statement = "INSERT INTO tokens (name, role, hash, made_s) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
    return bool(db.execute(statement, (*token, digest, now_s)).rowcount)


def set_password(db: sqlite3.Connection, name: str, name_hash: bytes, password_hash: str) -> bool:
    """Also end the user's sessions and any lock-out. Return False if there is no such user."""
    db.execute("DELETE FROM sessions WHERE user = ?", (name,))
    db.execute("DELETE FROM failed_sign_ins WHERE name_hash = ?", (name_hash,))
    return bool(db.execute("UPDATE users SET password_hash = ? WHERE name = ?", (password_hash, name)).rowcount)


def remove_account(db: sqlite3.Connection, kind: AccountKind, name: str) -> bool:
    return bool(db.execute(f"DELETE FROM {kind}s WHERE name = ?", (name,)).rowcount)


def list_accounts(db: sqlite3.Connection, kind: AccountKind) -> list[Account]:
    return [Account(*row) for row in db.execute(f"SELECT name, role FROM {kind}s ORDER BY name")]


def password_hash_of(db: sqlite3.Connection, name: str) -> str | None:
    return next((row[0] for row in db.execute("SELECT password_hash FROM users WHERE name = ?", (name,))), None)


def start_session(db: sqlite3.Connection, digest: bytes, name: str, now_s: float, length_s: float) -> None:
    db.execute("DELETE FROM sessions WHERE expires_s < ?", (now_s,))
    db.execute("INSERT INTO sessions (hash, user, expires_s) VALUES (?, ?, ?)", (digest, name, now_s + length_s))


def end_session(db: sqlite3.Connection, digest: bytes) -> None:
    db.execute("DELETE FROM sessions WHERE hash = ?", (digest,))


def session_user(db: sqlite3.Connection, digest: bytes, now_s: float) -> Account | None:
    query = "SELECT name, role FROM sessions JOIN users ON name = user WHERE hash = ? AND expires_s > ?"
    return next((Account(*row) for row in db.execute(query, (digest, now_s))), None)


def find_token(db: sqlite3.Connection, digest: bytes) -> Account | None:
    return next((Account(*row) for row in db.execute("SELECT name, role FROM tokens WHERE hash = ?", (digest,))), None)


def count_failures(db: sqlite3.Connection, name_hash: bytes, address: str, since_s: float) -> tuple[int, int]:
    """Failed sign-ins for this name from this address, and the most for either alone. Older ones are forgotten."""
    db.execute("DELETE FROM failed_sign_ins WHERE time_s < ?", (since_s,))
    query = """SELECT total(name_hash = ?1 AND address = ?2), max(total(name_hash = ?1), total(address = ?2))
               FROM failed_sign_ins"""
    both, either = db.execute(query, (name_hash, address)).fetchone()
    return both, either


def add_failure(db: sqlite3.Connection, name_hash: bytes, address: str, now_s: float) -> None:
    db.execute("INSERT INTO failed_sign_ins (name_hash, address, time_s) VALUES (?, ?, ?)", (name_hash, address, now_s))


def forget_failures(db: sqlite3.Connection, name_hash: bytes, address: str) -> None:
    db.execute("DELETE FROM failed_sign_ins WHERE name_hash = ? AND address = ?", (name_hash, address))
