"""Read a site's consent list. Every column must be understood, because one that is passed over may say no."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from central.roster.uploads import Sheet, read_sheet, read_titles
from formats.tables.cells import NOBODY, key, tidy
from formats.tables.header import CARD_NAMES, PERSON_NAMES, Columns
from formats.tables.table import Row
from formats.tables.times import read_spans
from protocol.errors import InputError

Meaning = Literal["withdrawn", "until", "from", "consent"]
COLUMNS = Columns(
    {"id": (*CARD_NAMES, "id", *PERSON_NAMES), "name": ("name", "full name", "cardholder", "employee name")},
    required=["id"],
    advice="Head the columns id, consent, from and until",
)

# A heading is understood if it is made of these words and fillers alone. It means the first that it has a word of.
WORDS: dict[Meaning, str] = {
    "withdrawn": """withdrawn withdrawal withdrew revoked revocation optout optedout declined refused refusal objected
        objection cancelled canceled widerrufen widerruf widerspruch abgelehnt retrait retiré ingetrokken revocado""",
    "until": """until till through validto dateto todate end expires expired expiry expiration lastday bis ende ablauf
        fin jusquau hasta caducidad scadenza""",
    "from": """from since start begin effective firstday date timestamp signed signature datum ab seit beginn
        unterschrieben unterschrift début signé fecha desde""",
    "consent": """consented consent agreed agreement agree optin optedin permission release accepted status
        einwilligung zustimmung einverstanden einverständnis consentement accord consentimiento consenso toestemming
        samtykke zgoda""",
}
FILLERS = """face facial recognition biometric data processing doorsight gdpr bipa form written valid validity given
    received obtained has is of to for on at the use yesno yn time gesichtserkennung biometrie gültig erteilt am zur
    janein de du au le reconnaissance faciale s"""
# The words of columns that only describe the person.
DESCRIPTIONS = """name surname forename first last given family middle full display holder cardholder employee staff
    person personnel user card badge number no nr id ref row department dept team division unit group company
    organisation organization employer site office location building job title role position manager email mail address
    phone telephone mobile dateofbirth birthdate dob signedby witness formversion vorname nachname abteilung firma
    standort personalnummer mitarbeiter nom prénom service nombre naam"""
# Answers, in lower case and without spaces.
YES = re.compile(
    "yes|y|true|1|[x✓✔]|given|granted|agreed|iagree|accepted|consented|signed|active|optedin|ja?|wahr|oui|vrai|s[iíì]|tak"
)
EMPTY = re.compile("|-|n/a")
PLAIN_NO = re.compile(f"{EMPTY.pattern}|no?|false|0|nein|falsch|non|faux|ne[ej]|nie")
NO = re.compile(
    f"{PLAIN_NO.pattern}|refused|declined|withdrawn|revoked|expired|pending|inactive|optedout|not(given|signed)"
)


@dataclass(frozen=True)
class Grant:
    """A consent to record. With no start it speaks of the one that is running, or else runs from today."""

    badge: str
    since_s: float | None = None
    until_s: float | None = None
    agreed: bool = True
    name: str = ""  # as a list gives it


@dataclass(frozen=True)
class ConsentList:
    read: dict[str, str]
    ignored: list[str]
    grants: list[Grant]
    skipped: int


class UnreadColumnsError(InputError):
    def __init__(self, path: Path, headings: list[str]) -> None:
        self.headings = headings
        super().__init__(
            f"{path}: cannot tell whether {', '.join(map(repr, headings))} bears on consent. If it does, head it "
            "consent, withdrawn, from or until. If not, delete the column or have it ignored."
        )


def _any_of(words: str) -> str:
    return "|".join(words.split())


_KINDS = "|".join(f"(?P<{meaning}>{_any_of(words)})" for meaning, words in WORDS.items())
_UNDERSTOOD = re.compile(f"(?:{_KINDS}|{_any_of(FILLERS)})+")
_DESCRIPTIVE = re.compile(f"(?:{_any_of(DESCRIPTIONS)})+")
_FORMAT_HINT = re.compile(
    r"\((?:column \d+|yes|no|ja|nein|oui|non|or|optional|required|if any|[dmytjnx\W01])*\)", re.IGNORECASE
)
_REFUSAL = re.compile(
    rf"\b(?:{_any_of(WORDS['withdrawn'])}|opt(?:ed)?.outs?|no.consent|not.consent\w*)\b", re.IGNORECASE
)
_REMARKS = re.compile("(remark|note|comment|bemerkung|anmerkung|kommentar|remarque|commentaire)(s|en|e)?")
# A remark beside a yes is passed over unless it has a date, a negation or a word about consent or leaving.
_DOUBT = re.compile(
    r"\d|n['’]t|\b(no[nt]?|never|only|mind|left|ends?|ended|until|nicht|keine?|nein|bis|pas)\b|\b(leav|stop|opt|consent)"
    "|withdr|revo[ck]|declin|refus|object|cancel|expir|eras|delet|remov|widerr|lehn|retir",
    re.IGNORECASE,
)
_SIGNATURE = re.compile("sign|unterschr|consent|einwillig")


def read_consent_list(path: Path, timezone: ZoneInfo, ignore: Collection[str] = ()) -> ConsentList:
    """`ignore` names the columns that the operator has said do not bear on consent."""
    sheet = read_sheet(path, COLUMNS)
    rows = [row for row in sheet.rows if not NOBODY.fullmatch(row.id())]
    if not rows:
        raise InputError(f"{path}: no row has an ID. Put one ID in each row below the header.")
    if len({row.place for row in rows}) < len(rows):
        raise InputError(f"{path}: several sheets list IDs, and one may be of those who declined. Put all in one.")
    heeded = [heading for heading in sheet.others if key(heading) not in map(key, ignore)]
    columns = _sort_columns(path, heeded, rows)
    # Where no column answers yes or no, the day of signing is the answer.
    signatures = [] if columns["consent"] else [each for each in columns["from"] if _SIGNATURE.search(key(each))]
    for heading in signatures or columns["consent"]:
        if not any(row[heading] for row in rows):
            raise InputError(f"{path}: the column {heading!r} is empty. Fill it in for each holder who has agreed.")
    grants = [
        Grant(row.id(), *span, _agrees(row, columns, signatures), tidy(row["name"]))
        for row, span in zip(rows, _read_dates(rows, columns, timezone), strict=True)
    ]
    read = sheet.read | {heading: meaning for meaning, headings in columns.items() for heading in headings}
    _refuse_stray_refusals(path, sheet, ["id", "name", *(each for each in heeded if each not in read)], columns)
    return ConsentList(read, [each for each in sheet.others if each not in read], grants, len(sheet.rows) - len(rows))


def _refuse_stray_refusals(path: Path, sheet: Sheet, others: Sequence[str], columns: dict[Meaning, list[str]]) -> None:
    """A title, a section's heading or a note beside a name may say no for rows that would otherwise count as yes."""
    texts = [(row.place, row[name]) for row in sheet.rows if not _says_no(row, columns) for name in others]
    if not columns["consent"] and not columns["withdrawn"]:
        texts += [(str(path), text) for text in (path.stem.replace("_", " "), *read_titles(path, sheet))]
    for place, text in texts:
        if found := _REFUSAL.search(text):
            raise InputError(
                f"{place}: {found[0]!r} is outside a column headed consent. Say yes or no in such a column."
            )


def _sort_columns(path: Path, headings: Sequence[str], rows: Sequence[Row]) -> dict[Meaning, list[str]]:
    columns: dict[Meaning, list[str]] = defaultdict(list)
    unread = []
    for heading in headings:
        text = key(_FORMAT_HINT.sub("", heading))[:100]
        values = [value for value in {_answer(row, heading) for row in rows} if not EMPTY.fullmatch(value)]
        answers = bool(values) and all(YES.fullmatch(value) or NO.fullmatch(value) for value in values)
        if meaning := _meaning(text, answers=answers, numbers="".join(values).isdigit()):
            columns[meaning].append(heading)
        elif values and (not _DESCRIPTIVE.fullmatch(text) or (answers and not "".join(values).isdigit())):
            unread.append(heading)
    if columns["consent"]:
        unread = [each for each in unread if not _is_plain_remark(each, rows)]
    if unread:
        raise UnreadColumnsError(path, unread)
    return columns


def _is_plain_remark(heading: str, rows: Sequence[Row]) -> bool:
    return bool(_REMARKS.fullmatch(key(heading))) and not any(_DOUBT.search(row[heading]) for row in rows)


def _meaning(text: str, *, answers: bool, numbers: bool) -> Meaning | None:
    """A column of dates by its heading, such as Signed or Expired, may hold `answers` instead: yes and no."""
    if (match := _UNDERSTOOD.fullmatch(text)) is None:
        return None
    meaning = next((meaning for meaning in WORDS if match[meaning]), None)
    if answers and (meaning or not numbers):
        return "withdrawn" if meaning in ("withdrawn", "until") else "consent"
    return "until" if meaning != "withdrawn" and text.endswith(("to", "au", "todate")) else meaning


def _read_dates(
    rows: Sequence[Row], columns: dict[Meaning, list[str]], timezone: ZoneInfo
) -> list[tuple[float | None, float | None]]:
    """Of several first days the latest counts, and of several last days the earliest."""
    padded = [Row(row.place, {**row.cells, "": ""}) for row in rows]
    pairs = list(zip_longest(columns["from"], columns["until"], fillvalue="")) or [("", "")]
    spans = []
    for row, *found in zip(rows, *(read_spans(padded, *pair, timezone) for pair in pairs), strict=True):
        since_s = max((since_s for since_s, _ in found if since_s is not None), default=None)
        until_s = min((until_s for _, until_s in found if until_s is not None), default=None)
        if since_s is not None and until_s is not None and until_s <= since_s:
            raise InputError(f"{row.place}: `until` is before `from`. Correct the dates.")
        spans.append((since_s, until_s))
    return spans


def _agrees(row: Row, columns: dict[Meaning, list[str]], signatures: Sequence[str]) -> bool:
    for heading in columns["consent"]:
        if not any(kind.fullmatch(_answer(row, heading)) for kind in (YES, NO)):
            raise InputError(
                f"{row.place}: `{heading}` is {row[heading]!r}. Write yes or no, and any date under `from`."
            )
    return not _says_no(row, columns) and all(re.search(r"[1-9]", row[heading]) for heading in signatures)


def _says_no(row: Row, columns: dict[Meaning, list[str]]) -> bool:
    agreed = all(YES.fullmatch(_answer(row, heading)) for heading in columns["consent"])
    return not agreed or not all(PLAIN_NO.fullmatch(_answer(row, heading)) for heading in columns["withdrawn"])


def _answer(row: Row, heading: str) -> str:
    return tidy(row[heading]).casefold().replace(" ", "")
