"""Users, sessions and API tokens. Only hashes of their secrets are stored."""

import hashlib
import re
import secrets
import sqlite3
import threading
import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from central.privacy.audit import AuditContext
from central.privacy.hashing import site_hasher
from central.privacy.subjects import NotFoundError
from central.store.database import transaction
from protocol.errors import InputError

Role = Literal["viewer", "admin"]
NAME = re.compile(r"\w[\w.@-]{0,63}")
SHORTEST_PASSWORD = 12
SESSION_S = 12 * 3_600
# Failed sign-ins allowed in a window, for one name from one address, and for either alone. Raising them forgives
# more typing and allows more guesses. The second is larger so that one stranger cannot lock a user out.
ATTEMPT_WINDOW_S = 900
MOST_FAILURES = 5
MOST_FAILURES_WIDELY = 30

_hasher = PasswordHasher()
_hashing = threading.Lock()  # each hash takes 64 MB


class SignInError(Exception):
    def __init__(self, message: str, *, locked: bool = False) -> None:
        super().__init__(message)
        self.locked = locked


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    csrf: str | None = None  # None for an API token


def add_user(context: AuditContext, name: str, role: Role, password: str) -> None:
    row = (_checked_name(name), role, _hash_password(password))
    with transaction(context.db):
        if not context.db.execute("INSERT OR IGNORE INTO users VALUES (?, ?, ?)", row).rowcount:
            raise InputError(f"There is a user named {name!r} already. `doorsight user password` gives a new password.")
        context.record("add user", detail=f"{row[0]}, {role}")


def set_password(context: AuditContext, name: str, password: str) -> None:
    """Also end the user's sessions and any lock-out."""
    name, password_hash = _checked_name(name), _hash_password(password)
    with transaction(context.db):
        _change(context.db, "user", "UPDATE users SET password_hash = ? WHERE name = ?", password_hash, name)
        context.db.execute("DELETE FROM sessions WHERE user = ?", (name,))
        context.db.execute("DELETE FROM failed_sign_ins WHERE name_hash = ?", (site_hasher(context.db)(name),))
        context.record("set password", detail=name)


def add_token(context: AuditContext, name: str, role: Role) -> str:
    secret = f"doorsight_{secrets.token_urlsafe(32)}"
    row = (_checked_name(name), role, _digest(secret), context.now_s)
    with transaction(context.db):
        if not context.db.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?)", row).rowcount:
            raise InputError(f"There is a token named {name!r} already. Remove it first, or choose another name.")
        context.record("add token", detail=f"{row[0]}, {role}")
    return secret


def remove(context: AuditContext, kind: Literal["user", "token"], name: str) -> None:
    with transaction(context.db):
        _change(context.db, kind, f"DELETE FROM {kind}s WHERE name = ?", name.casefold())
        context.record(f"remove {kind}", detail=name.casefold())


def list_accounts(db: sqlite3.Connection, kind: Literal["user", "token"]) -> list[Caller]:
    return [Caller(*row) for row in db.execute(f"SELECT name, role FROM {kind}s ORDER BY name")]


def sign_in(context: AuditContext, name: str, password: str, address: str) -> str:
    """Return a new session's secret."""
    db, name = context.db, name.strip().casefold()
    attempt = _count_attempt(context, name, address)
    user = db.execute("SELECT password_hash FROM users WHERE name = ?", (name,)).fetchone()
    if not _verify(user and user[0], password):
        context.record("sign-in failed", detail=f"{name if user else 'unknown user'} from {address}")
        raise SignInError("Wrong name or password.")
    secret = secrets.token_urlsafe(32)
    with transaction(db):
        db.execute("DELETE FROM failed_sign_ins WHERE name_hash = ? AND address = ?", attempt)
        db.execute("DELETE FROM sessions WHERE expires_s < ?", (context.now_s,))
        db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (_digest(secret), name, context.now_s + SESSION_S))
        replace(context, actor=name).record("sign in", detail=f"from {address}")
    return secret


def sign_out(db: sqlite3.Connection, secret: str) -> None:
    db.execute("DELETE FROM sessions WHERE hash = ?", (_digest(secret),))


def session_caller(db: sqlite3.Connection, secret: str, now_s: float) -> Caller | None:
    query = "SELECT name, role FROM sessions JOIN users ON name = user WHERE hash = ? AND expires_s > ?"
    row = db.execute(query, (_digest(secret), now_s)).fetchone()
    return Caller(row["name"], row["role"], _digest(f"csrf {secret}").hex()) if row else None


def token_caller(db: sqlite3.Connection, secret: str) -> Caller | None:
    row = db.execute("SELECT name, role FROM tokens WHERE hash = ?", (_digest(secret),)).fetchone()
    return Caller(f"token:{row['name']}", row["role"]) if row else None


def _count_attempt(context: AuditContext, name: str, address: str) -> tuple[bytes, str]:
    """Count it as failed before checking it, so that guesses made at once all count."""
    attempt = (site_hasher(context.db)(name), address)
    with transaction(context.db):
        context.db.execute("DELETE FROM failed_sign_ins WHERE time_s < ?", (context.now_s - ATTEMPT_WINDOW_S,))
        both, either = context.db.execute(
            """SELECT total(name_hash = ?1 AND address = ?2), max(total(name_hash = ?1), total(address = ?2))
               FROM failed_sign_ins""",
            attempt,
        ).fetchone()
        if both >= MOST_FAILURES or either >= MOST_FAILURES_WIDELY:
            raise SignInError(f"Too many attempts. Try again in {ATTEMPT_WINDOW_S // 60} minutes.", locked=True)
        context.db.execute("INSERT INTO failed_sign_ins VALUES (?, ?, ?)", (*attempt, context.now_s))
    return attempt


def _verify(password_hash: str | None, password: str) -> bool:
    with _hashing:
        if password_hash is None:
            _hasher.hash(password)  # so that an unknown name takes as long as a known one
            return False
        try:
            return _hasher.verify(password_hash, unicodedata.normalize("NFKC", password))
        except VerifyMismatchError:
            return False


def _hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"The password has {len(password)} characters. Use at least {SHORTEST_PASSWORD}.")
    return _hasher.hash(unicodedata.normalize("NFKC", password))


def _checked_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot be a name. Use up to 64 letters, digits and . @ _ -")
    return name.casefold()


def _change(db: sqlite3.Connection, kind: str, statement: str, *parameters: str) -> None:
    if not db.execute(statement, parameters).rowcount:
        raise NotFoundError(f"There is no {kind} named {parameters[-1]!r}. `doorsight {kind} list` shows them.")


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
