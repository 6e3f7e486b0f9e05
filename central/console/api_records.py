"""The JSON API of the records that an administrator keeps: consents, the roster and the audit log."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Annotated

from fastapi import Query, UploadFile

from central.console.guard import Admin, api_router
from central.console.parameters import HeldS, Id, Page
from central.console.uploads import read_upload
from central.operations import audit_trail, passages, roster
from central.operations.concluding import conclude
from central.operations.roster_form import RosterChange, save_row
from central.privacy import consent
from central.roster.uploads import Upload

router = api_router()


@dataclass(frozen=True)
class NewConsent:
    id: str
    since: date | None = None
    until: date | None = None  # the last day


@router.get("/consents")
def list_consents(context: Admin, q: str = "", page: Page = 1) -> list[consent.Consent]:
    """Consents, the ended among them."""
    return consent.list_consents(context, q, *passages.page_window(page))


@router.post("/consents", status_code=204)
def add_consent(context: Admin, new: NewConsent) -> None:
    """Record a consent, from today and without end unless days are given."""
    consent.add(context, consent.grant_for_days(new.id, new.since, new.until, context.policy.timezone))
    conclude(context)


@router.delete("/consents", status_code=204)
def withdraw_consent(context: Admin, badge: Id, held_s: HeldS) -> None:
    """End an ID's consent now, and forget its profile."""
    consent.withdraw(context, badge, held_s)
    conclude(context)


@router.post("/consents/upload")
def upload_consents(
    context: Admin, file: UploadFile, ignore: Annotated[list[str], Query(default_factory=list)], apply: bool = False
) -> Upload:
    """Preview a consent list, or with `apply` record it. `ignore` names columns with no bearing on consent."""
    return read_upload(context, file, partial(consent.import_list, ignore=ignore), apply=apply)


@router.get("/roster")
def list_roster(context: Admin, q: str = "", page: Page = 1) -> list[roster.RosterEntry]:
    """Who holds each ID, and when."""
    return roster.list_roster(context, q, *passages.page_window(page))


@router.put("/roster", status_code=204)
def save_roster_row(context: Admin, change: RosterChange) -> None:
    """Add a row, or change one. A first day later than the ID's last is a reissue."""
    save_row(context, change)


@router.delete("/roster", status_code=204)
def remove_roster_row(context: Admin, badge: Id, since_s: float = 0) -> None:
    """Remove a row. It erases nobody."""
    roster.remove_row(context, badge, since_s)
    conclude(context)


@router.post("/roster/upload")
def upload_roster(context: Admin, file: UploadFile, apply: bool = False) -> Upload:
    """Preview a roster, or with `apply` record its rows. Rows that it leaves out stay."""
    return read_upload(context, file, roster.import_roster, apply=apply)


@router.get("/audit")
def list_audit(context: Admin, badge: Id = "", q: str = "", page: Page = 1) -> list[audit_trail.TrailEntry]:
    """Who looked up, exported, corrected or erased whom, latest first. `q` is a holder's or a user's name."""
    return audit_trail.search(context, q, badge, page)
