"""Keyed hashes, which recognise an ID or an event without keeping its text."""

import hashlib
import sqlite3
from dataclasses import dataclass

from central.store.audit import site_key


@dataclass(frozen=True)
class Hasher:
    key: bytes

    def __call__(self, text: str) -> bytes:
        return hashlib.blake2b(text.encode(errors="surrogatepass"), key=self.key, digest_size=16).digest()


def site_hasher(db: sqlite3.Connection) -> Hasher:
    return Hasher(site_key(db))
