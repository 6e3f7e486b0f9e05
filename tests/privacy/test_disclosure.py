import base64
import io
import json
import zipfile

from central.console.archives import person_archive


def test_an_export_has_all_of_one_person_and_nothing_of_another(lobby):
    faces = lobby.owner("own-card", [0, 600], person="p")
    lobby.roster("own-card", "Holder A")
    lobby.owner("other-card", [2])
    lobby.roster("other-card", "Holder B")
    thief, borrowing = lobby.face(1200, "thief"), lobby.face(1800, "p", "own-card")
    lobby.swipe(1200, "own-card", thief)
    lobby.alert(thief, "wrong-face", "own-card")
    lobby.swipe(1800, "other-card", borrowing)
    lobby.alert(borrowing, "wrong-face", "other-card")

    archive = zipfile.ZipFile(io.BytesIO(person_archive(lobby.desk(), "own-card", None)))
    text = archive.read("person.json").decode()
    record = json.loads(text)
    pictures = [archive.read(name) for name in archive.namelist() if name.endswith(".jpg")]
    assert pictures == [face.thumbnail for face in (*faces, borrowing)]
    assert base64.b64decode(record["tracks"][0]["vector"]) == faces[0].descriptor.vector
    assert [len(record[part]) for part in ("signals", "alerts_about_their_ids", "alerts_about_their_face")] == [3, 1, 1]
    assert record["roster"][0]["name"] == "Holder A"
    assert [secret for secret in ("other-card", "Holder B", thief.name) if secret in text] == []


def test_an_id_that_is_not_linked_exports_no_face(lobby):
    candidate = lobby.face(0, "p")
    lobby.swipe(0, "card", candidate)
    lobby.identity("card", "learning", [candidate])
    assert zipfile.ZipFile(io.BytesIO(person_archive(lobby.desk(), "card", None))).namelist() == ["person.json"]
