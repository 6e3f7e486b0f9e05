"""Pack an incident, or all that is held about one person, as a ZIP file."""

import io
import zipfile
from collections.abc import Mapping

import msgspec

from central.documents.environment import documents
from central.operations.alerts import incident
from central.operations.passages import picture
from central.privacy.audit import AuditContext
from central.privacy.disclosure import disclose


def person_archive(context: AuditContext, badge: str, held_s: float | None) -> bytes:
    record, pictures = disclose(context, badge, held_s)
    return _zipped({"person.json": _json(record), **pictures})


def incident_archive(context: AuditContext, name: str) -> bytes:
    found = incident(context, name, purpose="export incident")
    shown = [face for face in (found.alert.passage, found.alert.owner, *found.others) if face and face.has_picture]
    files = {face.track: f"faces/{number}.jpg" for number, face in enumerate(shown, start=1)}
    page = documents.get_template("incident.html").render(
        incident=found, pictures=files, actor=context.actor, now=context.local(context.now_s)
    )
    jpegs = {file: picture(context, track) for track, file in files.items()}
    record = {"incident": found, "pictures": files}
    return _zipped({"incident.html": page.encode(), "incident.json": _json(record), **jpegs})


def _json(record: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record))


def _zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
