"""Pack an incident, or all that is held about one person, as a ZIP file. Its page also works without the rest."""

import base64
import io
import re
import zipfile
from collections.abc import Collection, Mapping

import msgspec
from anyascii import anyascii

from central.documents.environment import documents
from central.operations.alerts import incident
from central.operations.passages import picture
from central.privacy.audit import AuditContext
from central.privacy.disclosure import disclose
from central.store.database import transaction


def person_archive(context: AuditContext, badge: str, held_s: float | None, also: Collection[str] = ()) -> bytes:
    record, jpegs = disclose(context, badge, held_s, also)
    page = documents.get_template("disclosure.html").render(record=record, pictures=_inline(jpegs))
    return _zipped({"person.html": page.encode(), "person.json": _json(record), **jpegs})


def incident_archive(context: AuditContext, name: str) -> tuple[str, bytes]:
    """Return a file name that tells it from other incidents, and the content."""
    with transaction(context.db):
        found = incident(context, name, "export incident")
        alert = found.alert
        shown = (alert.passage, alert.owner, *found.others)
        jpegs = {face.track: picture(context, face.track) for face in shown if face and face.has_picture}
    page = documents.get_template("incident.html").render(
        incident=found, pictures=_inline(jpegs), actor=context.actor, now=context.local(context.now_s)
    )
    files = {track: f"faces/{number}.jpg" for number, track in enumerate(jpegs, start=1)}
    content = {"incident.html": page.encode(), "incident.json": _json({"incident": found, "pictures": files})}
    label = re.sub(r"\W+", "-", anyascii(f"{alert.zone[:40]} {alert.alert[:7]}")).strip("-")
    file_name = f"incident-{alert.time:%Y-%m-%d-%H%M%S}-{label}.zip"
    return file_name, _zipped(content | {files[track]: jpeg for track, jpeg in jpegs.items()})


def _inline(jpegs: Mapping[str, bytes]) -> dict[str, str]:
    return {key: f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" for key, jpeg in jpegs.items()}


def _json(record: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record))


def _zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
