import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from demo import orl
from models.alignment import grey
from offline.images import find_tracks, read_image
from protocol.errors import InputError


@pytest.fixture
def face():
    return (orl.people()[0][0] * (255 / orl.people()[0][0].max())).round().astype(np.uint8)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("L", "pgm"), ("RGB", "webp"), ("RGBA", "png"), ("LA", "png"), ("P", "gif"), ("CMYK", "jpg"), ("RGB", "tif")],
)
def test_every_mode_gives_the_same_face(tmp_path, face, mode, suffix):
    Image.fromarray(face).convert(mode).save(tmp_path / f"face.{suffix}", quality=98)
    assert np.abs(grey(read_image(tmp_path / f"face.{suffix}")) - face.astype(int)).mean() < 2


@pytest.mark.parametrize("factor", [4, 257])
def test_deep_pixels_are_scaled_not_clipped(tmp_path, face, factor):
    Image.fromarray(face.astype(np.uint16) * factor).save(tmp_path / "deep.png")
    np.testing.assert_allclose(read_image(tmp_path / "deep.png"), face, atol=1)


def test_a_phone_s_photo_is_turned_upright_and_shrunk(tmp_path, face):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(face).resize((3680, 4480)).rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=exif)
    pixels = read_image(tmp_path / "phone.jpg")
    assert 1000 <= len(pixels) < 2000
    assert np.abs(np.asarray(Image.fromarray(pixels).resize((92, 112))) - face.astype(int)).mean() < 3


def test_what_is_transparent_stays_unseen(tmp_path, face):
    Image.fromarray(np.dstack([face, np.zeros_like(face)])).save(tmp_path / "clear.png")
    assert np.ptp(read_image(tmp_path / "clear.png")) == 0


@pytest.mark.parametrize(("share", "message"), [(0, "not an image"), (0.5, "damaged")])
@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_cut_file_is_named(tmp_path, face, suffix, share, message):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(face).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"cut.{suffix}: {message}"):
        read_image(path)


def test_a_huge_image_is_refused_from_its_header(tmp_path, face):
    path = tmp_path / "huge.png"
    Image.fromarray(face).save(path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(InputError, match="exceeds limit"):
        read_image(path)


def test_tracks_are_in_number_order_without_stray_files(tmp_path):
    for name in ("a/10.JPG", "a/9.jpg", "a/._9.jpg", "a/Thumbs.db", "b/1.png", "__MACOSX/1.png", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = {name: [path.name for path in paths] for name, paths in find_tracks(tmp_path).items()}
    assert found == {"a": ["9.jpg", "10.JPG"], "b": ["1.png"]}
