"""What a log's words say about a swipe."""

import re
from typing import Literal

from formats.access.settings import SignalSource
from formats.tables.cells import key, words

Meaning = Literal["granted", "refused", "ignored"]

# Whole phrases only: "access granted" with words that nobody listed may mean anything.
_GRANTED = re.compile(
    r"((access|entry|card|badge|local|host|door) )?"
    r"(granted|grant|permitted|allowed|allow|accepted|admitted|admit|authori[sz]ed|approved)"
    r"( (access|entry|in|entry made|door used|(with |by )?(token|card|badge)( only|( and)? pin)?))?"
    r"|valid( (card|badge|access|entry))?( (access|entry))?|normal (verify|punch) open"
    r"|ok|success|successful|pass|passed|yes|true"
    r"|(zutritt |zugang )?(gewährt|erlaubt|berechtigt)|(accès )?(autorisé|accordé)|(acceso )?(concedido|permitido)"
)
_REFUSED = re.compile(
    r"\b(denied|deny|refused|rejected|reject|declined|invalid|expired|unauthori[sz]ed|unregistered|disabled|blocked"
    r"|(not|no) (granted|permitted|allowed|accepted|authori[sz]ed|valid|access)"
    r"|(unknown|lost|stolen) (card|badge|token)"
    r"|verweigert|abgelehnt|unberechtigt|refusé|denegado)\b|^(no|false|fail|failed|failure)$"
)
_NO_ENTRY = re.compile(
    r"\b(no entry|not (used|opened)|unused|remote|exit|egress)\b"
    r"|^(?!.*(grant|permit|admit)).*\b(forced|held|ajar|left open|alarm|tamper|closed|locked|relocked|secured?)\b"
    r"|^door (is )?(open|opened|unlocked)$"
)


class Wording:
    def __init__(self, settings: SignalSource) -> None:
        listed: dict[Meaning, tuple[str, ...]] = {
            "granted": settings.granted,
            "refused": settings.refused,
            "ignored": settings.ignored,
        }
        self._declared = {key(phrase): meaning for meaning, phrases in listed.items() for phrase in phrases}

    def meaning(self, text: str) -> Meaning | None:
        """None for wording that is not known."""
        if declared := self._declared.get(key(text)):
            return declared
        phrase = " ".join(words(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)))
        if _GRANTED.fullmatch(phrase):
            return "granted"
        if _REFUSED.search(phrase):
            return "refused"
        return "ignored" if _NO_ENTRY.search(phrase) else None
