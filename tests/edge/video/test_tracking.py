from dataclasses import replace
from itertools import combinations

import av
import cv2
import numpy as np
import pytest

from demo import orl
from edge.video.picture import Picture
from edge.video.tracking.counting import LINGER_S
from edge.video.tracking.face_tracker import LOST_S, STILL_S
from edge.video.tracking.face_tracklet import View
from edge.video.tracking.motion_state import Detection
from models.alignment import TEMPLATE
from models.detection import Face
from models.landmarks import LandmarkFinder
from protocol.messages import MAX_THUMBNAIL_BYTES, VECTOR_DTYPE, Coverage, Track
from tests.edge.video.footage import (
    SIZE,
    START_S,
    STEM,
    assert_coverage_is_honest,
    builtin,
    events,
    filmed,
    tracks,
    watch,
    write,
)
from tests.scenes import Walk, draw_frame


@pytest.fixture
def path(tmp_path):
    return tmp_path / f"{STEM}.mp4"


def vector(track):
    return np.frombuffer(track.descriptor.vector, VECTOR_DTYPE).astype(float)


def test_each_of_a_group_gets_one_track_at_its_own_time_and_place(path):
    walks = [Walk(0, 1.0, lane=0.25), Walk(1, 1.6, lane=0.5), Walk(2, 2.2, lane=0.75)]
    batches = watch(write(path, filmed(walks, 7)))
    for walk, track in zip(walks, tracks(batches), strict=True):
        x, y, height = walk.head(track.time_s - START_S, SIZE)
        left, top, width, tall = track.box
        assert (left + width / 2, top + tall / 2) == pytest.approx((x, y), abs=height / 4)
        assert (track.start_s - START_S, track.end_s - START_S) == pytest.approx((walk.start_s, walk.end_s), abs=0.4)
        assert len(track.thumbnail) <= MAX_THUMBNAIL_BYTES
        assert cv2.imdecode(np.frombuffer(track.thumbnail, np.uint8), cv2.IMREAD_COLOR).shape == (112, 112, 3)
    assert_coverage_is_honest(batches)


def test_the_same_footage_gives_the_same_events_and_thumbnails_can_be_left_out(path):
    write(path, filmed([Walk(0, 1)], 4))
    assert events(watch(path)) == events(watch(path))
    assert [track.thumbnail for track in tracks(watch(path, thumbnails=False))] == [b""]


@pytest.mark.parametrize("gap_s", [0.0, 0.5, 1.2])
def test_people_who_follow_each_other_closely_stay_apart(path, gap_s):
    walks = [Walk(person, 1 + turn * (2 + gap_s), photo=turn) for turn, person in enumerate((0, 4, 0))]
    found = tracks(watch(write(path, filmed(walks, 11))))
    first_second, first_third, second_third = (vector(a) @ vector(b) for a, b in combinations(found, 2))
    assert first_third > max(first_second, second_third)


def test_a_face_hidden_for_most_of_a_second_stays_one_track(path):
    frames = filmed([Walk(0, 1, duration_s=4)], 7)
    for _, picture in frames[25:33]:
        picture[:, 150:250] = 90
    (track,) = tracks(watch(write(path, frames)))
    assert track.end_s - track.start_s > 3.5


def test_a_poster_is_nobody_though_people_pass_and_the_light_flips(path):
    frames = filmed([Walk(0, 1, lane=0.4), Walk(1, 6, lane=0.4)], 10)
    for time_s, picture in frames:
        picture[40:152, 270:362] = orl.people()[5][0][..., None]
        if time_s > 4:
            picture[:] = 255 * (picture.mean(2, keepdims=True) / 255) ** 0.5
    assert [track.box[0] < 200 for track in tracks(watch(write(path, frames)))] == [True, True]


def test_a_face_that_comes_up_on_a_screen_is_nobody_and_does_not_hold_coverage(path):
    frames = filmed([], 12)
    for _, picture in frames[10:]:
        picture[40:152, 150:242] = orl.people()[5][0][..., None]
    batches = watch(write(path, frames))
    assert not tracks(batches)
    assert events(batches, Coverage)[0].until_s - START_S > 5 - STILL_S


def test_someone_who_lingers_is_reported_once_owes_no_swipe_and_frees_the_zone(path):
    walk, stay_s = Walk(0, 1), LINGER_S + 12
    frames = [(i / 5, draw_frame([walk], min(i / 5, 2.9), SIZE)) for i in range(round(5 * stay_s))]
    batches = watch(write(path, frames))
    (track,) = tracks(batches)
    assert not track.entering
    assert events(batches[:-1], Coverage)[-1].until_s > START_S + LINGER_S + 5
    assert_coverage_is_honest(batches)


def test_a_track_is_given_as_soon_as_it_closes(path):
    batches = watch(write(path, filmed([Walk(0, 1, duration_s=3.4 - LOST_S)], 12)))
    assert isinstance(events(batches)[0], Track)  # ahead of the first coverage, at five seconds


def test_a_face_too_small_to_describe_is_still_a_passer(path):
    (track,) = tracks(watch(write(path, filmed([Walk(0, 1)], 4, size=(128, 72)))))
    assert track.descriptor is None


class Surrogate:
    """Gives landmarks as YuNet does, so that the neural finder runs without its weights."""

    def detect(self, image):
        fits = [(face, LandmarkFinder().find(image, face.box)) for face in builtin().detector.propose(image)]
        return [Face(face.box, 0.9 * fit.score, fit.landmarks) for face, fit in fits if fit.score > 0.6]


def test_a_detector_with_its_own_landmarks_gives_the_same_people(path):
    write(path, filmed([Walk(0, 1, lane=0.3), Walk(1, 1.5, lane=0.7)], 5))
    pairs = zip(tracks(watch(path)), tracks(watch(path, replace(builtin(), detector=Surrogate()))), strict=True)
    assert [vector(one) @ vector(other) > 0.8 for one, other in pairs] == [True, True]


def test_a_mask_hides_only_the_faces_inside_it(path):
    write(path, filmed([Walk(0, 1, lane=0.25), Walk(1, 1, lane=0.75)], 4))
    (track,) = tracks(watch(path, mask=(((0, 0), (0.5, 0), (0.5, 1), (0, 1)),)))
    assert track.box[0] > SIZE[0] / 2


@pytest.mark.parametrize(("entry", "expected"), [("closer", True), ("down", True), ("farther", False), ("up", False)])
def test_the_direction_of_entry_tells_coming_from_going(path, entry, expected):
    coming = filmed([Walk(0, 1)], 5)
    going = [(5 + time_s, picture) for (time_s, _), (_, picture) in zip(coming, coming[::-1], strict=True)]
    found = tracks(watch(write(path, coming + going), entry=entry))
    assert [track.entering for track in found] == [expected, not expected]


@pytest.mark.parametrize(("lines", "gain"), [(480, 1), (1920, 2**0.5)])
def test_in_a_large_picture_a_near_view_wins_over_a_distant_one_with_enough_pixels(lines, gain):
    picture = Picture(av.VideoFrame(2 * lines, lines, "yuv420p"), 0)
    patch = cv2.resize(orl.people()[0][0], (32, 32))
    faces = (Face((0, 0, 112, 112), 0.9, TEMPLATE).placed(scale) for scale in (1, 2))
    distant, near = (View.of(picture, Detection(0, face, patch, patch), 0, 0).worth for face in faces)
    assert near / distant == pytest.approx(gain)


@pytest.mark.parametrize(("shade", "expected"), [(1, "clear"), (0.2, "covered")])
def test_a_face_with_its_eyes_hidden_is_marked_and_keeps_its_descriptor(path, shade, expected):
    walk, frames = Walk(0, 1), filmed([Walk(0, 1)], 4, size=(640, 360))
    for time_s, picture in (frame for frame in frames if walk.start_s <= frame[0] < walk.end_s):
        x, y, height = walk.head(time_s, (640, 360))
        for left in (x - 0.3 * height, x + 0.02 * height):
            lens = picture[
                round(y - 0.12 * height) : round(y + 0.07 * height), round(left) : round(left + 0.28 * height)
            ]
            lens[:] = lens * shade
    (track,) = tracks(watch(write(path, frames)))
    assert (track.face, track.descriptor is not None) == (expected, True)
