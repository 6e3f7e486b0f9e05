from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.video.tracking.counting import LINGER_S, SETTLE_S
from edge.video.tracking.face_tracker import STILL_S
from models.detection import Body
from protocol.codec import decode, encode
from protocol.messages import Coverage
from protocol.topics import Address
from tests.edge.video.figures import COLOURS, ColourDetector, Figure, across, count, frames, with_bodies
from tests.edge.video.footage import START_S, assert_coverage_is_honest, builtin, events, filmed, tracks
from tests.scenes import Walk

UPRIGHT = {"line": ((0.5, 0), (0.5, 1)), "entry": "right"}
LEVEL = {"line": ((0, 0.85), (1, 0.85)), "entry": "down"}


def entries_s(batches):
    assert_coverage_is_honest(batches)
    return [track.crossed_s - START_S for track in tracks(batches) if track.entering]


def approaching(faces):
    return Figure([(1, 0.3, 1.1, 1.0), (9, 0.6, 1.6, 1.4)], faces=faces)


def test_someone_with_no_face_is_a_track_with_a_picture_of_their_body_and_a_path():
    scene = frames([across(1)], 8)
    (track,) = tracks(count(scene))
    assert (track.face, track.descriptor, track.entering, track.crossed_s) == ("none", None, True, None)
    assert track.box[3] == pytest.approx(0.4 * 360, abs=8)
    assert track.path[0][0] < 0.1 < 0.9 < track.path[1][0]
    picture = cv2.imdecode(np.frombuffer(track.thumbnail, np.uint8), cv2.IMREAD_COLOR)
    assert picture.shape == (112, 112, 3) and picture[10, 56].tolist() == pytest.approx(COLOURS[0], abs=25)
    assert decode(Address("v1", "lobby", "track"), encode(track)) == track
    assert not tracks(count(scene, builtin()))


@pytest.mark.parametrize("mirrored", [False, True])
def test_people_who_pass_each_other_keep_their_tracks_and_only_one_enters(mirrored):
    figures = [across(1, 0, y=0.75, rightwards=not mirrored), across(1.3, 1, rightwards=mirrored)]
    batches = count(frames(figures, 8), **UPRIGHT | {"entry": "left" if mirrored else "right"})
    assert [(track.entering, track.path) for track in tracks(batches)] == [(True, None), (False, None)]
    assert entries_s(batches) == pytest.approx([3], abs=0.2)


def test_a_tailgater_half_hidden_behind_the_first_is_counted():
    batches = count(frames([across(1), across(1.25, 1, y=0.78)], 8), **UPRIGHT)
    assert entries_s(batches) == pytest.approx([3, 3.25], abs=0.3)


def test_a_body_behind_a_pillar_for_most_of_a_second_stays_one_track():
    scene = frames([across(1)], 8)
    for _, picture in scene:
        picture[:, 170:310] = 60
    assert entries_s(count(scene, **UPRIGHT)) == pytest.approx([3], abs=0.3)


@pytest.mark.parametrize(
    ("way", "expected_s"),
    [
        ([(1, 0.1), (3, 0.46), (4, 0.1)], []),
        ([(1, 0.1), (3, 0.5), (3.5, 0.51), (4, 0.49), (4.5, 0.51), (5, 0.49), (7, 0.9)], [4]),
        ([(1, 0.1), (3, 0.7), (5, 0.3), (7, 0.3), (9, 0.9)], [2.3, 7.7]),
        ([(1, 0.5), (3, 0.9)], [1]),
        ([(1, 0.1), (3, 0.5)], [3]),
        ([(1, 0.65), (3, 0.95)], []),
        ([(1, 0.1), (3, 0.5), (LINGER_S + 8, 0.5), (LINGER_S + 10, 0.9)], [LINGER_S + 6.7]),
    ],
    ids=["turns back", "sways", "twice", "door opens", "door closes", "was inside", "waits on it"],
)
def test_each_inward_crossing_is_one_entry(way, expected_s):
    batches = count(frames([Figure([(time_s, x, 0.8, 0.4) for time_s, x in way])], way[-1][0] + 3), **UPRIGHT)
    assert entries_s(batches) == pytest.approx(expected_s, abs=0.5)
    assert len(tracks(batches)) == max(1, len(expected_s))


def test_passing_beyond_the_end_of_the_line_is_no_entry():
    scene = frames([across(1, 0, y=0.5), across(2, 1, y=0.9)], 9)
    assert entries_s(count(scene, line=((0.5, 0.7), (0.5, 1)), entry="right")) == pytest.approx([4], abs=0.2)


@pytest.mark.parametrize(
    ("stops", "entries"),
    [
        ([(1, 0.5, 0.6, 0.4), (4, 0.5, 1.4, 1.0)], 1),
        ([(1, 0.5, 1.1, 0.8), (3, 0.5, 1.7, 1.3)], 1),
        ([(1, 0.5, 1.4, 1.0), (4, 0.5, 0.6, 0.4)], 0),
        ([(1, 0.0, 1.2, 0.9), (4, 1.0, 1.2, 0.9)], 0),
    ],
    ids=["approaches", "feet never show", "leaves", "goes by inside"],
)
def test_a_line_on_the_floor_counts_those_who_come_towards_the_camera(stops, entries):
    batches = count(frames([Figure(stops)], 7), **LEVEL)
    assert (len(tracks(batches)), len(entries_s(batches))) == (1, entries)


@pytest.mark.parametrize(("lane", "entering"), [(0.75, True), (0.25, False)])
def test_with_faces_only_the_feet_are_estimated(lane, entering):
    (track,) = tracks(count(filmed([Walk(0, 1, lane=lane)], 5), builtin(), line=((0.5, 0.9), (1, 0.9)), entry="down"))
    assert track.entering == entering


def test_someone_who_comes_in_and_sits_down_is_reported_in_time_and_then_costs_nothing():
    models = with_bodies()
    batches = count(
        frames([Figure([(1, 0.1, 0.8, 0.4), (4, 0.8, 0.8, 0.4), (30, 0.8, 0.8, 0.4)])], 30), models, **UPRIGHT
    )
    assert entries_s(batches[: round(8 * (SETTLE_S + 4))]) == entries_s(batches) == pytest.approx([2.7], abs=0.2)
    assert events(batches[:-1], Coverage)[-1].until_s > START_S + 29 - STILL_S
    assert models.body_detector.searches < 8 * 4


@pytest.mark.parametrize(
    ("faces", "expected"),
    [
        (((1, 9, 0),), ["clear"]),
        (((1, 3, 0), (6.5, 9, 0)), ["clear"]),
        (((1, 3, 0), (6.5, 9, 4)), ["clear", "clear"]),
        ((), ["none"]),
    ],
    ids=["throughout", "at times", "two faces", "never"],
)
def test_a_body_and_its_face_are_one_track(faces, expected):
    batches = count(frames([approaching(faces)], 12))
    assert [track.face for track in tracks(batches)] == expected
    assert_coverage_is_honest(batches)


def test_a_faceless_follower_is_not_taken_for_the_one_in_front():
    follower = Figure([(1, 0.55, 0.9, 0.85), (9, 0.8, 1.3, 1.2)], 1)
    assert sorted(track.face for track in tracks(count(frames([approaching(((1, 9, 0),)), follower], 12)))) == [
        "clear",
        "none",
    ]


def test_a_coat_a_light_and_a_trolley_are_nobody_beside_someone_who_walks():
    scene = frames([across(6), Figure([(1, 0.8, 0.45, 0.4), (12, 0.8, 0.45, 0.4)], 1)], 12)
    for time_s, picture in scene:
        cv2.rectangle(picture, (round(100 * time_s), 280, 70, 60), (40, 40, 40), -1)
        if time_s < 3:
            picture //= 3
    (track,) = tracks(count(scene))
    assert track.start_s > START_S + 5.9


@pytest.mark.parametrize("with_owner", [True, False])
def test_a_small_figure_that_fades_beside_someone_near_is_their_reflection(with_owner):
    owner, small = (
        Figure([(1, 0.6, 0.7, 0.5), (4, 0.6, 1.6, 1.2)]),
        Figure([(1.5, 0.25, 0.6, 0.4), (3.5, 0.15, 0.7, 0.45)], 1),
    )
    (track,) = tracks(count(frames([owner] * with_owner + [small], 7)))
    assert (track.box[0] > 150) == with_owner


def test_a_mask_hides_only_the_bodies_inside_it():
    scene = frames([across(1, 0, y=0.42), across(1, 1, y=0.95)], 8)
    (track,) = tracks(count(scene, mask=(((0, 0), (1, 0), (1, 0.5), (0, 0.5)),)))
    assert track.box[1] > 180


class LooseDetector(ColourDetector):
    """Its boxes reach far above the head, as around an umbrella."""

    def detect(self, image):
        boxes = (body.box for body in super().detect(image))
        return [Body((x, y - width, width, height + width), 0.9) for x, y, width, height in boxes]


@pytest.mark.parametrize(("faces", "expected"), [(((1, 9, 0),), "clear"), ((), "none")])
def test_a_loose_box_around_a_face_is_no_second_person(faces, expected):
    scene = frames([Figure([(1, 0.3, 1.5, 1.0), (6, 0.6, 1.9, 1.4)], faces=faces)], 9)
    assert [track.face for track in tracks(count(scene, replace(builtin(), body_detector=LooseDetector())))] == [
        expected
    ]


class FlickeringDetector(ColourDetector):
    """It misses bodies now and then, and from some time on misses them all."""

    def __init__(self, random):
        super().__init__()
        self.random, self.last_search = random, random.integers(40, 400)

    def detect(self, image):
        found = [body for body in super().detect(image) if self.searches < self.last_search]
        return [replace(body, score=self.random.uniform(0.1, 1)) for body in found if self.random.random() < 0.85]


@pytest.mark.parametrize("seed", range(3))
def test_milling_people_give_valid_tracks_and_never_hold_up_coverage_for_long(seed):
    random, figures = np.random.default_rng(seed), []
    for colour in range(3):
        times_s, heights = np.sort(random.uniform(0, 40, 9)), random.uniform(0.5, 1.3, 9)
        stops = list(
            zip(times_s, random.uniform(0.3, 0.7, 9), heights + random.uniform(0.05, 0.3, 9), heights, strict=True)
        )
        faces = tuple((*span_s, colour) for span_s in np.sort(random.uniform(0, 40, 8)).reshape(4, 2))
        figures.append(Figure(stops, colour, faces if colour else ((0, 40, 0),)))
    models = replace(builtin(), body_detector=FlickeringDetector(random))
    batches = count(frames(figures, 40), models, **({}, UPRIGHT, LEVEL)[seed % 3])
    found = tracks(batches)
    assert len({track.name for track in found}) == len(found) > 0
    assert [decode(Address("v1", "lobby", "track"), encode(track)) for track in found] == found
    assert_coverage_is_honest(batches)
    for index, batch in enumerate(batches[1:-1], 1):
        assert all(START_S + index / 8 - span.until_s < LINGER_S + SETTLE_S + 3 for span in events([batch], Coverage))


def test_someone_who_passes_near_the_camera_does_not_hide_an_entry_at_a_far_door():
    passer = Figure([(1, 0.8, 1.6, 1.3), (4, 0.95, 1.6, 1.3)], 1)
    entrant = Figure([(1, 0.2, 0.7, 0.4), (3, 0.58, 0.7, 0.4)])
    assert entries_s(count(frames([passer, entrant], 7), **UPRIGHT)) == pytest.approx([2.6], abs=0.2)
