import numpy as np

from models.alignment import TEMPLATE
from models.landmarks import activations
from models.lsed import block_textures
from models.recipe.augment import turned
from models.recipe.dictionary import train_dictionary
from models.recipe.landmarks import fit_network
from models.recipe.photos import Photo
from models.recipe.projection import discriminant_axes


def test_the_network_learns_offsets_and_a_score():
    random = np.random.default_rng(0)
    features = random.standard_normal((4000, 12), np.float32)
    faces = features[:, 11] > 0
    output = activations(fit_network(features, np.c_[features[:, :10], faces], random, epochs=30), features)[-1]
    assert np.abs(output[faces, :10] - features[faces, :10]).mean() < 0.15
    assert np.mean((output[:, 10] > 0) == faces) > 0.97


def test_the_dictionary_gives_each_texture_its_own_word():
    random = np.random.default_rng(1)
    ramp = np.tile(np.arange(64) * 3, (64, 1))
    faces = np.stack([ramp, ramp.T] * 4) + random.normal(0, 2, (8, 64, 64))
    dictionary = train_dictionary(faces, 6, random)
    across, down = (set(dictionary.likelihoods(block_textures(face)).argmax(1)) for face in faces[:2])
    assert across.isdisjoint(down)


def test_the_projection_keeps_who_and_drops_how():
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(100), 4)
    who, light = random.normal(size=100)[people], random.normal(0, 3, 400)
    features = np.c_[who, light] + random.normal(0, 0.1, (400, 2))
    kept, dropped = np.abs(discriminant_axes(features, people.astype(str), 1)[:, 0])
    assert kept > 5 * dropped


def test_landmarks_move_with_their_pixels():
    image = np.zeros((112, 112), np.uint8)
    image[71:74, 55:58] = 255
    for photo in (Photo("", image, TEMPLATE).mirrored(), turned(Photo("", image, TEMPLATE), np.random.default_rng(3))):
        np.testing.assert_allclose(np.argwhere(photo.image > 100).mean(0)[::-1], photo.landmarks[2], atol=0.8)
