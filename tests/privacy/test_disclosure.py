import base64
import io
import json
import zipfile

from central.operations.archives import person_archive
from tests.privacy.lobby import START_S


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

    archive = zipfile.ZipFile(io.BytesIO(person_archive(lobby.context(), "own-card", None)))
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
    assert zipfile.ZipFile(io.BytesIO(person_archive(lobby.context(), "card", None))).namelist() == ["person.json"]


def test_whoever_used_a_card_after_its_return_is_not_in_its_holders_export(lobby):
    lobby.db.execute("INSERT INTO roster VALUES ('card', 0, ?, 'Holder A', '')", (START_S + 5000,))
    (own,) = lobby.owner("card", [0])
    lobby.owner("card", [6000, 7000], since_s=START_S + 5000)
    archive = zipfile.ZipFile(io.BytesIO(person_archive(lobby.context(), "card", START_S)))
    assert [track["track"] for track in json.loads(archive.read("person.json"))["tracks"]] == [own.name]
