"""What a check finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from models.errors import ModelError
from protocol.errors import InputError

Outcome = Literal["ok", "warn", "fail"]
Findings = Iterator[tuple[Outcome, str]]


@dataclass(frozen=True)
class Check:
    subject: str
    verdict: Outcome
    text: str


def run_check(subject: str, findings: Findings) -> Iterator[Check]:
    """A fault ends this check only."""
    try:
        for verdict, text in findings:
            yield Check(subject, verdict, text)
    except (InputError, ModelError) as error:
        yield Check(subject, "fail", str(error))
