"""The filters against the maths, stated again with loops, full spectra and dense matrices."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from models.correlation import FilterSums, face_spectra, mach, match, peak_to_sidelobe, sdf, uotsdf
from models.fourier import invert, transform


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def normalised(faces):
    centred = faces - faces.mean((2, 3), keepdims=True)
    return centred / np.sqrt((centred**2).sum((1, 2, 3), keepdims=True))


def correlate_in_space(template, probe):
    shifts = range(template.shape[-1])
    return np.array([[(np.roll(probe, (-y, -x), (1, 2)) * template).sum() for x in shifts] for y in shifts])


def psr_by_hand(plane):
    side = len(plane)
    y, x = np.unravel_index(plane.argmax(), plane.shape)

    def square(reach):
        return {
            ((y + dy) % side, (x + dx) % side) for dy in range(-reach, reach + 1) for dx in range(-reach, reach + 1)
        }

    sidelobe = [plane[place] for place in square(10) - square(2)]
    return (plane.max() - np.mean(sidelobe)) / np.std(sidelobe)


@pytest.mark.parametrize("count", [1, 3, 64, 150])
def test_transforms_agree_with_numpy_and_leave_their_input_alone(count):
    planes = noise(count, 32, 32)
    spectra = transform(planes)
    restored = invert(spectra)
    np.testing.assert_allclose(spectra, np.fft.rfft2(planes), atol=1e-3)
    np.testing.assert_allclose(restored, noise(count, 32, 32), atol=1e-5)


def test_threads_do_not_share_buffers():
    batches = [noise(200, 16, 16, seed=seed) for seed in range(24)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(transform, batches)), np.fft.rfft2(batches), atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 32, 32), (8, 16, 16)])
def test_match_equals_direct_spatial_correlation(shape):
    template, probes = noise(*shape), noise(3, *shape, seed=1)
    probes[0] += np.roll(template, (-3, 1), (1, 2))
    expected = [psr_by_hand(correlate_in_space(template, probe)) for probe in probes]
    np.testing.assert_allclose(match(transform(template), transform(probes)), expected, rtol=1e-3)
    assert expected[0] > 15


def test_match_does_not_depend_on_batching():
    probes = face_spectra(noise(150, 1, 32, 32))
    singly = [match(probes[0], probe[None])[0] for probe in probes]
    np.testing.assert_allclose(match(probes[0], probes), singly, rtol=1e-4)


def test_noise_scores_about_three_and_a_flat_plane_zero():
    assert peak_to_sidelobe(noise(500, 32, 32)).mean() == pytest.approx(3.25, abs=0.1)
    assert peak_to_sidelobe(np.zeros((1, 32, 32), np.float32)) == 0


def test_sdf_meets_its_constraints_with_the_least_energy():
    faces = noise(5, 1, 16, 16)
    template = invert(sdf(face_spectra(faces), ridge=0)).ravel()
    rows = normalised(faces).reshape(5, -1)
    np.testing.assert_allclose(rows @ template, 1, atol=1e-4)
    np.testing.assert_allclose(template, np.linalg.pinv(rows) @ np.ones(5), atol=1e-4)


def test_sdf_survives_repeated_frames():
    faces = np.repeat(noise(1, 1, 16, 16), 4, 0)
    assert (invert(sdf(face_spectra(faces))) * normalised(faces)[0]).sum() == pytest.approx(1, abs=0.01)


def test_uotsdf_and_mach_equal_their_dense_spatial_forms():
    faces = noise(4, 1, 8, 8).cumsum(2).cumsum(3)
    sums, faces = FilterSums.of(face_spectra(faces)), normalised(faces)[:, 0]

    def correlation_energy(images):
        shifted = np.array([np.roll(images, shift, (1, 2)) for shift in np.ndindex(8, 8)]).reshape(-1, 64)
        return shifted.T @ shifted / len(images)

    mean, white = faces.mean(0).ravel(), np.eye(64)
    trade_off = np.linalg.solve(0.6 * correlation_energy(faces) + 0.8 * white, mean)
    tolerant = np.linalg.solve(correlation_energy(faces - faces.mean(0)) + white, mean)
    np.testing.assert_allclose(invert(uotsdf(sums, 0.6)).ravel(), trade_off, atol=1e-5)
    np.testing.assert_allclose(invert(mach(sums)).ravel(), tolerant, atol=1e-5)


def test_sums_of_parts_make_the_filter_of_the_whole():
    spectra = face_spectra(noise(7, 8, 16, 16))
    merged = FilterSums.of(spectra[:2]) + FilterSums.of(spectra[2:])
    np.testing.assert_allclose(uotsdf(merged), uotsdf(FilterSums.of(spectra)), atol=1e-5)
