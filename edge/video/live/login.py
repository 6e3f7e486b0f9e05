"""Answer a camera's challenge: Basic, or Digest (RFC 7616) with SHA-256 too, which FFmpeg lacks."""

import base64
import hashlib
import re
import secrets
from collections.abc import Iterable
from urllib.request import parse_http_list

from edge.video.live.errors import StreamError

HASHES = {"SHA-512-256": "sha512_256", "SHA-256": "sha256", "MD5": "md5"}  # the strongest first


class Login:
    def __init__(self, user: str, password: str) -> None:
        self._user = user
        self._password = password
        self._challenge: dict[str, str] | None = None
        self._uses = 0

    def challenged(self, headers: Iterable[str]) -> None:
        """Take the strongest of the challenges in a reply's WWW-Authenticate headers."""
        offered = _challenges(headers)
        digests = {_algorithm(each): each for each in offered if each["scheme"] == "digest"}
        usable = [digests[name] for name in HASHES if name in digests]
        usable += [each for each in offered if each["scheme"] == "basic"]
        if not usable:
            raise StreamError("it asks for a way of signing in other than Basic or Digest. Set it to Digest")
        self._challenge = usable[0]
        self._uses = 0

    def authorization(self, method: str, uri: str) -> str | None:
        """The header's value for one request; None before any challenge."""
        if self._challenge is None:
            return None
        if self._challenge["scheme"] == "basic":
            return "Basic " + base64.b64encode(f"{self._user}:{self._password}".encode()).decode()
        return "Digest " + ", ".join(self._digest_fields(self._challenge, method, uri))

    def _digest_fields(self, challenge: dict[str, str], method: str, uri: str) -> list[str]:
        def hashed(*parts: str) -> str:
            return hashlib.new(HASHES[_algorithm(challenge)], ":".join(parts).encode()).hexdigest()

        self._uses += 1
        realm, nonce = challenge.get("realm", ""), challenge.get("nonce", "")
        count, own_nonce = f"{self._uses:08x}", secrets.token_hex(8)
        secret = hashed(self._user, realm, self._password)
        if challenge.get("algorithm", "").lower().endswith("-sess"):
            secret = hashed(secret, nonce, own_nonce)
        protection = (count, own_nonce, "auth") if "qop" in challenge else ()
        response = hashed(secret, nonce, *protection, hashed(method, uri))
        quoted = {"username": self._user, "realm": realm, "nonce": nonce, "uri": uri, "response": response}
        if "opaque" in challenge:
            quoted["opaque"] = challenge["opaque"]
        fields = ['{}="{}"'.format(name, re.sub(r'["\\]', r"\\\g<0>", value)) for name, value in quoted.items()]
        if "algorithm" in challenge:
            fields.append(f"algorithm={challenge['algorithm']}")
        return [*fields, "qop=auth", f"nc={count}", f'cnonce="{own_nonce}"'] if protection else fields


def _challenges(headers: Iterable[str]) -> list[dict[str, str]]:
    """Each one's parameters and its `scheme`. One header may hold several."""
    challenges: list[dict[str, str]] = []
    for item in parse_http_list(",".join(headers)):
        if match := re.match(r"([\w-]+)(?:\s+(?![\s=])|$)", item):
            challenges.append({"scheme": match[1].lower()})
            item = item[match.end() :]
        name, _, value = item.partition("=")
        if challenges:
            challenges[-1].setdefault(name.strip().lower(), value.strip().removeprefix('"').removesuffix('"'))
    return challenges


def _algorithm(challenge: dict[str, str]) -> str:
    return challenge.get("algorithm", "MD5").upper().removesuffix("-SESS")
