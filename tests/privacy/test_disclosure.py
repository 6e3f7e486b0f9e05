import base64
import io
import json
import zipfile

from central.operations.archives import person_archive
from central.privacy.audit import read_audit
from central.privacy.disclosure import disclose
from central.privacy.holds import record_incident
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


def test_neither_a_borrower_nor_a_lender_is_given_the_others_data(lobby):
    own = lobby.owner("own-card", [0, 600, 1200], person="p")
    borrowed = lobby.owner("lent-card", [1800, 2400], person="p")
    lobby.roster("own-card", "Holder A")
    lobby.roster("lent-card", "Holder B")
    borrower, lender = (disclose(lobby.context(), card, None)[0] for card in ("own-card", "lent-card"))
    assert [track["track"] for track in borrower["tracks"]] == [face.name for face in (*own, *borrowed)]
    assert (borrower["ids"], len(borrower["signals"])) == ([{"id": "own-card", "name": "Holder A"}], 3)
    assert (lender["ids"], lender["tracks"]) == ([{"id": "lent-card", "name": "Holder B"}], [])


def test_a_shared_cards_export_has_none_of_its_users_faces(lobby):
    faces = lobby.owner("card", [0]) + lobby.owner("card", [600])
    assert len(disclose(lobby.context(), "card", None)[1]) == len(faces)
    lobby.identity("card", "shared", faces)
    assert disclose(lobby.context(), "card", None)[1] == {}


def test_an_incident_is_in_the_audit_trail_of_everyone_in_it(lobby):
    lobby.owner("companion", [3])
    lobby.owner("absent", [600])
    lobby.roster("companion", "Holder C")
    thief = lobby.face(0, "thief")
    lobby.swipe(0, "stolen", thief)
    record_incident(lobby.context(), "export incident", lobby.alert(thief, "wrong-face", "stolen"))
    trails = [read_audit(lobby.context(), [card], 9, 0) for card in ("stolen", "companion", "absent")]
    assert [[entry.action for entry in trail] for trail in trails] == [["export incident"]] * 2 + [[]]
    assert trails[1][0].name == "Holder C"
    assert len(read_audit(lobby.context(), [], 9, 0, actor="officer")) == 2


def test_todays_work_on_an_old_holders_alert_is_in_their_export_and_not_the_next_holders(lobby):
    lobby.roster("card", "Holder A")
    lobby.roster("card", "Holder B", since_s=START_S + 5000)
    record_incident(lobby.context(), "confirm", lobby.alert(lobby.face(0), "wrong-face", "card"))
    assert read_audit(lobby.context(), None, 9, 0)[0].name == "Holder A"
    records = [disclose(lobby.context(), "card", START_S + at_s)[0] for at_s in (0, 6000)]
    actions = [[access["action"] for access in record["accesses"]] for record in records]
    assert actions == [["confirm", "export person"], ["export person"]]


def test_an_id_that_is_not_linked_exports_no_face(lobby):
    candidate = lobby.face(0, "p")
    lobby.swipe(0, "card", candidate)
    lobby.identity("card", "learning", [candidate])
    assert zipfile.ZipFile(io.BytesIO(person_archive(lobby.context(), "card", None))).namelist() == [
        "person.html",
        "person.json",
    ]


def test_whoever_used_a_card_after_its_return_is_not_in_its_holders_export(lobby):
    lobby.db.execute("INSERT INTO roster VALUES ('card', 0, ?, 'Holder A', '')", (START_S + 5000,))
    (own,) = lobby.owner("card", [0])
    lobby.owner("card", [6000, 7000], since_s=START_S + 5000)
    archive = zipfile.ZipFile(io.BytesIO(person_archive(lobby.context(), "card", START_S)))
    assert [track["track"] for track in json.loads(archive.read("person.json"))["tracks"]] == [own.name]
