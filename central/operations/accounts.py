"""Users, sessions and API tokens. Only hashes of their secrets are stored."""

import hashlib
import re
import secrets
import sqlite3
import threading
import unicodedata
from dataclasses import dataclass, replace

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from central.operations.backup import revoke
from central.privacy.audit import AuditContext
from central.privacy.hashing import site_hasher
from central.privacy.subjects import NotFoundError
from central.store import accounts as stored
from central.store.accounts import Account, AccountKind, Role, UserRole
from central.store.database import transaction
from protocol.errors import InputError

INCLUDED_ROLES: dict[Role, set[Role]] = {
    "viewer": {"viewer"},
    "guard": {"viewer", "guard"},
    "admin": {"viewer", "guard", "admin"},
    "source": {"source"},
}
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

    def may(self, role: Role) -> bool:
        """Whether the caller may do what that role may."""
        return role in INCLUDED_ROLES[self.role]


def add_user(context: AuditContext, name: str, role: UserRole, password: str) -> None:
    user, password_hash = Account(_checked_name(name), role), _hash_password(password)
    with transaction(context.db):
        if not stored.add_user(context.db, user, password_hash):
            raise InputError(f"There is a user named {name!r} already. `doorsight user password` gives a new password.")
        context.record("add user", detail=f"{user.name}, {role}")


def set_password(context: AuditContext, name: str, password: str) -> None:
    """Also end the user's sessions and any lock-out."""
    name, password_hash = _checked_name(name), _hash_password(password)
    with transaction(context.db):
        revoke(context, "user", name)
        if not stored.set_password(context.db, name, site_hasher(context.db)(name), password_hash):
            raise _no_such("user", name)
        context.record("set password", detail=name)


def add_token(context: AuditContext, name: str, role: Role) -> str:
    token, secret = Account(_checked_name(name), role), f"doorsight_{secrets.token_urlsafe(32)}"
    with transaction(context.db):
        if not stored.add_token(context.db, token, _digest(secret), context.now_s):
            raise InputError(f"There is a token named {name!r} already. Remove it first, or choose another name.")
        context.record("add token", detail=f"{token.name}, {role}")
    return secret


def remove(context: AuditContext, kind: AccountKind, name: str) -> None:
    with transaction(context.db):
        revoke(context, kind, name.casefold())
        if not stored.remove_account(context.db, kind, name.casefold()):
            raise _no_such(kind, name.casefold())
        context.record(f"remove {kind}", detail=name.casefold())


def sign_in(context: AuditContext, name: str, password: str, address: str) -> str:
    """Return a new session's secret."""
    db, name = context.db, name.strip().casefold()
    name_hash = site_hasher(db)(name)
    _count_attempt(context, name_hash, address)
    password_hash = stored.password_hash_of(db, name)
    if not _verify(password_hash, password):
        context.record("sign-in failed", detail=f"{name if password_hash else 'unknown user'} from {address}")
        raise SignInError("Wrong name or password.")
    secret = secrets.token_urlsafe(32)
    with transaction(db):
        stored.forget_failures(db, name_hash, address)
        stored.start_session(db, _digest(secret), name, context.now_s, SESSION_S)
        replace(context, actor=name).record("sign in", detail=f"from {address}")
    return secret


def sign_out(db: sqlite3.Connection, secret: str) -> None:
    stored.end_session(db, _digest(secret))


def session_caller(db: sqlite3.Connection, secret: str, now_s: float) -> Caller | None:
    user = stored.session_user(db, _digest(secret), now_s)
    return Caller(user.name, user.role, _digest(f"csrf {secret}").hex()) if user else None


def token_caller(db: sqlite3.Connection, secret: str) -> Caller | None:
    token = stored.find_token(db, _digest(secret))
    return Caller(f"token:{token.name}", token.role) if token else None


def _count_attempt(context: AuditContext, name_hash: bytes, address: str) -> None:
    """Count it as failed before checking it, so that guesses made at once all count."""
    with transaction(context.db):
        both, either = stored.count_failures(context.db, name_hash, address, context.now_s - ATTEMPT_WINDOW_S)
        if both >= MOST_FAILURES or either >= MOST_FAILURES_WIDELY:
            raise SignInError(f"Too many attempts. Try again in {ATTEMPT_WINDOW_S // 60} minutes.", locked=True)
        stored.add_failure(context.db, name_hash, address, context.now_s)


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


def _no_such(kind: AccountKind, name: str) -> NotFoundError:
    return NotFoundError(f"There is no {kind} named {name!r}. `doorsight {kind} list` shows them.")


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
