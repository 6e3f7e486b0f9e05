"""What an access system's words say about an event."""

import re
from typing import Literal

from formats.access.settings import SignalSource
from formats.tables.cells import MAX_NAME_CHARACTERS, key, words

# "released": the door was opened for someone from elsewhere, so any ID in the row is the operator's.
# "no entry": an exit, or a swipe that nobody followed through the door.
# "door open": said of the door itself, though some systems log a swipe in no other way.
Meaning = Literal["granted", "refused", "released", "no entry", "door open", "ignored"]

_CREDENTIAL = (
    "card|badge|token|fob|key|tag|credential|punch|punching|swipe|verify|finger|fingerprint|face|facial|palm|iris"
    "|biometric|pin|password|passcode|code|keypad|qr|nfc|rfid|mobile|bluetooth|ble|swiping|anpr"
)
_GRANT = (
    "granted|grant|permitted|allowed|allow|accepted|admitted|admit|authori[sz]ed|approved"
    "|gewährt|gestattet|erteilt|erlaubt|berechtigt|autorisée?|accordé|accepté|concedido|permitido|autorizado"
    "|liberado|consentito|toegestaan|verleend|разрешен|разрешён"
)
_SUCCESS = (
    "valid|legal|ok|success|successful|successfully|succeeded|pass|passed|authenticated|verified|matched"
    "|yes|true|exitosa"
)
# A grant has no other words than these: "access granted" with words that nobody listed may mean anything.
_PLAIN = re.compile(
    rf"{_CREDENTIAL}|{_GRANT}|{_SUCCESS}|\d+|n|access|entry|entered|made|in|door|used|local|host|user|holder|cardholder"
    "|visitor|with|by|via|and|plus|or|only|on|to|normal|normally|open|opened|unlock|unlocked|press|first|multi|dual"
    "|during|time|zone|emergency|event|read|authentication|verification|recognition|identify|identification"
    "|extended|offline|escort|person|facility|super|touch|hand|wave"
    "|zutritt|zugang|accès|acceso|acesso|accesso|toegang|доступ|autenticación|tarjeta|huella|dactilar|rostro"
)
_GRANTED = re.compile(
    rf"\b({_GRANT}|{_SUCCESS}|multi card authentication)\b|^(?=.*\b({_CREDENTIAL})\b).*\b(open|unlock)(ed)?\b"
)
_CHECKED_IN = re.compile(
    r"(check|c|clock|sign|break|overtime)(ed)? ?in|duty on|in|entry|card entry|entry unlock(ed)?"
    r"|apertura con verificación normal"
)
_DENIED = re.compile(
    r"\b(denied|deny|refused|rejected|reject|declined|unauthori[sz]ed|forbidden|(not|no|nicht|kein|non|não|niet) "
    rf"({_GRANT}|valid|access|successful|authenticated|zutritt)"
    r"|verweigert|abgelehnt|unberechtigt|refusé|denegado|negado|negato|geweigerd|запрещен|запрещён)\b|^(no|false)$"
)
_REASON_TO_DENY = re.compile(
    r"\b(invalid|illegal|expired|inactive|unregistered|disabled|blocked|revoked|suspended|deactivated|void|wrong"
    r"|incorrect|mismatch(ed)?|blacklist(ed)?|blocklist|anti ?pass ?back|interlock|too short"
    r"|fail|failed|failure|unsuccessful|unrecogni[sz]ed|violation|out(side| of) schedule"
    r"|fallida|inconnu|unbekannte?|keine berechtigung"
    r"|not (exist|found|registered|recogni[sz]ed|enrolled|in allowed|in panel)|no (permission|privilege|rights)"
    rf"|(unknown|lost|stolen) ({_CREDENTIAL}|user)|({_CREDENTIAL}) (error|unknown|lost|stolen))\b"
)
_NO_ENTRY = re.compile(
    r"\b(no entry|not (used|opened)|unused|exit|egress|rex|rte|push ?button|by button|inside handle)\b"
    r"|^((check|c|clock|sign|break|overtime|access|admit|(access )?granted)(ed)? ?)?out$|^duty off$"
)
_RELEASED = re.compile(
    r"^(?=.*\b(remote|remotely|intercom|doorbell|entry panel|reception|operator|manual|manually|momentary|command"
    r"|software|network)\b)"
    r"(with|by|via|.*\b(open|opened|opening|unlock|unlocked|release|released|granted))\b"
    r"|\b(buzzer|buzzed)\b|^(remote( through \w+)?|call|open during normal open time zone)$"
)
_DOOR_EVENT = re.compile(
    r"\b(remote|forced|held|ajar|left open|too long|timeout|accidentally|alarm|tamper|closed|locked|relocked|secured?"
    r"|abnormally|door event|added|deleted|enrolled|enrollment|updated?)\b"
)
_DOOR_OPEN = re.compile(r"door (is )?(open|opened|unlocked)( correctly)?")
_OUT = re.compile(
    "(check|c|clock|break|overtime)?(out|exit|egress|outbound|leave)(direction)?|dutyoff|o|ausgang|sortie|salida|saída"
)
_IN = re.compile("(check|c|clock|break|overtime)?(in|entry|enter|inbound)(direction)?|dutyon|i|eingang|entrée|entrada")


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
        if len(text) > MAX_NAME_CHARACTERS:
            return None
        return self.declared(text) or _built_in(" ".join(words(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text))))

    def declared(self, text: str) -> Meaning | None:
        return self._declared.get(key(text))


def read_direction(text: str) -> Literal["in", "out"] | None:
    way = key(text)
    return "in" if _IN.fullmatch(way) else "out" if _OUT.fullmatch(way) else None


def _built_in(phrase: str) -> Meaning | None:
    if _DENIED.search(phrase):
        return "no entry" if re.search(r"\b(exit|egress)\b", phrase) else "refused"
    if _NO_ENTRY.search(phrase):
        return "no entry"
    if _CHECKED_IN.fullmatch(phrase) or (_GRANTED.search(phrase) and all(map(_PLAIN.fullmatch, phrase.split()))):
        return "granted"
    says_granted = re.search(rf"\b({_GRANT}|entry made)\b", phrase.replace("not in allowed", ""))
    if _REASON_TO_DENY.search(phrase):
        return None if says_granted else "refused"
    if _RELEASED.search(phrase):
        return "released"
    if _DOOR_OPEN.fullmatch(phrase):
        return "door open"
    return "ignored" if _DOOR_EVENT.search(phrase) and not says_granted else None
