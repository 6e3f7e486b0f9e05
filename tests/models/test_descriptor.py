from functools import cache

import numpy as np
import pytest

from demo import orl
from models.alignment import align
from models.correlation import FilterSums, face_spectra, match, uotsdf
from models.descriptor import Describer, filter_match, representatives
from models.errors import ModelError
from models.landmarks import LandmarkFinder
from models.shipped import FOLDER
from models.stills import cropped_face
from models.texture import filter_channels
from protocol.messages import MAX_MESSAGE_BYTES, MAX_THUMBNAIL_BYTES


@cache
def crops(person):
    return [align(photo, cropped_face(photo, LandmarkFinder()).landmarks) for photo in orl.people()[person]]


def describe(faces):
    return Describer().describe(faces, [1.0] * len(faces))


def test_one_photo_finds_its_owner_among_all_the_others():
    people = range(len(orl.people()))
    gallery, probes = (np.stack([describe([crops(person)[n]]).vector for person in people]) for n in (0, 5))
    assert np.mean((probes @ gallery.T).argmax(1) == people) >= 0.9


def test_a_descriptor_is_a_unit_vector_that_leaves_room_for_a_thumbnail():
    look = describe(crops(0))
    assert np.linalg.norm(look.vector) == pytest.approx(1, abs=1e-4)
    assert 2 * len(look.vector) + len(look.filter) + MAX_THUMBNAIL_BYTES < MAX_MESSAGE_BYTES / 2


def test_grey_and_colour_copies_and_mirror_images_agree():
    face = crops(0)[0]
    plain, colour, mirrored = (describe([view]).vector for view in (face, np.dstack([face] * 3), face[:, ::-1].copy()))
    assert plain @ colour > 0.999
    assert plain @ mirrored > 0.999


def test_a_black_crop_gives_finite_values():
    look = describe([np.zeros((112, 112), np.uint8)])
    assert np.isfinite([*look.vector, *filter_match([look.filter], [look.filter])]).all()


def test_packed_filters_merge_into_the_filter_of_all_their_faces():
    def exact(faces):
        return uotsdf(FilterSums.of(face_spectra(filter_channels(faces))))

    probes = [crops(person)[7:] for person in range(6)]
    profile = [describe(crops(0)[:2]).filter, describe(crops(0)[2:7]).filter]
    ratios = filter_match(profile, [describe(faces).filter for faces in probes])
    np.testing.assert_allclose(ratios, match(exact(crops(0)[:7]), np.stack([exact(p) for p in probes])), rtol=0.02)
    assert ratios.argmax() == 0


def test_a_filter_of_the_wrong_size_is_refused():
    with pytest.raises(ModelError, match="same version"):
        filter_match([b"short"], [b"short"])


def test_representatives_span_the_track_and_skip_poor_faces():
    assert representatives([0.1, 0.9, 1.0, 0.95, 0.6, 0.7, 0.6, 0.65, 0.2], 3) == [2, 5, 7]
    assert representatives([0.0], 8) == [0]


def test_shipped_weights_stay_small():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 8_000_000
