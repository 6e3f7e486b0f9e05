"""Upload a consent list or a roster. Central keeps no copy: the preview's button sends the same file again."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile

from central.console.forms import Text
from central.console.guard import Admin, require_csrf_token
from central.console.rendering import render
from central.operations.concluding import conclude
from central.operations.roster import import_roster
from central.privacy.audit import AuditContext
from central.privacy.consent import import_list
from central.privacy.consent_list import UnreadColumnsError
from central.roster.uploads import Upload
from protocol.errors import InputError

router = APIRouter(include_in_schema=False, dependencies=[Depends(require_csrf_token)])


def read_upload(context: AuditContext, file: UploadFile, reader: Callable[..., Upload], *, apply: bool) -> Upload:
    """Messages name the file as its sender knows it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, re.sub(r"[^\w .-]", "_", file.filename or "")[-60:].lstrip(".") or "upload")
        path.write_bytes(file.file.read())
        try:
            upload = reader(context, path, apply=apply)
        except InputError as error:
            error.args = (str(error).replace(f"{folder}/", ""),)
            raise
    if apply:
        conclude(context)
    return upload


@router.post("/consent/upload")
def upload_consents(
    request: Request,
    context: Admin,
    file: UploadFile,
    ignore: Annotated[list[str], Form(default_factory=list)],
    previewed: Text = "",
) -> Response:
    try:
        return _preview_or_apply(request, context, file, partial(import_list, ignore=ignore), previewed, ignore)
    except UnreadColumnsError as error:
        return render(request, "upload", upload=None, unread=error.headings, ignore=ignore, done=False, digest="")


@router.post("/roster/upload")
def upload_roster(request: Request, context: Admin, file: UploadFile, previewed: Text = "") -> Response:
    return _preview_or_apply(request, context, file, import_roster, previewed, [])


def _preview_or_apply(
    request: Request,
    context: AuditContext,
    file: UploadFile,
    reader: Callable[..., Upload],
    previewed: str,
    ignore: list[str],
) -> Response:
    """Only the very file that was previewed is recorded."""
    digest = hashlib.sha256(file.file.read()).hexdigest()
    file.file.seek(0)
    upload = read_upload(context, file, reader, apply=previewed == digest)
    return render(request, "upload", upload=upload, unread=[], ignore=ignore, done=previewed == digest, digest=digest)
