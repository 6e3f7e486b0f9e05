import pytest

from evaluation.counts import Counts
from evaluation.site import score_site
from protocol.errors import InputError

TRUTH = """camera,start,end,x,person,owns,alert
front,2026-03-02T08:00:00Z,2026-03-02T08:00:02Z,100,Holder A,007,
front,2026-03-02T08:00:00Z,2026-03-02T08:00:02Z,400,Visitor,,tailgate
lab,2026-03-02T09:00:00Z,2026-03-02T09:00:02Z,,Holder A,007,
lab,2026-03-02T10:00:00Z,2026-03-02T10:00:02Z,,Holder A,007,
"""
TRACKS = """track,camera,time,x,width,person,id
t1,front,2026-03-02T09:00:01+01:00,350,80,p2,007
t2,front,2026-03-02T08:00:01Z,70,80,p1,007
t3,lab,2026-03-02T09:00:01Z,0,80,p1,007
t4,front,2026-03-02T10:00:01Z,0,80,,
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "truth.csv").write_text(TRUTH)
    (tmp_path / "tracks.csv").write_text(TRACKS)
    (tmp_path / "alerts.csv").write_text("track,kind\nt1,tailgate\nt2,tailgate\n")
    return tmp_path


def test_tracks_are_paired_with_passages_by_camera_time_and_place(folder):
    scores = score_site(folder / "truth.csv", folder)
    assert scores["passages"] == Counts(right=3, given=4, wanted=4)
    assert scores["links"] == Counts(right=2, given=3, wanted=3)
    assert scores["journeys"] == Counts(right=1, given=1, wanted=3)
    assert scores["tailgate alerts"] == Counts(right=1, given=2, wanted=1)
    assert scores["unbadged alerts"].precision is None


def test_a_time_with_no_offset_is_refused_with_its_line(folder):
    (folder / "truth.csv").write_text(TRUTH.replace("09:00:00Z", "09:00:00"))
    with pytest.raises(InputError, match=r"truth\.csv, line 4.*offset"):
        score_site(folder / "truth.csv", folder)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(",400,", ",NaN,", "line 3: `x`"), ("09:00:02Z", "08:00:02Z", "line 4: `end` is before")],
)
def test_a_passage_that_could_meet_no_track_is_refused(folder, old, new, message):
    (folder / "truth.csv").write_text(TRUTH.replace(old, new))
    with pytest.raises(InputError, match=message):
        score_site(folder / "truth.csv", folder)
