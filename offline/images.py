"""Still images as people have them: turned by EXIF, with alpha or 16 bits, very large, or among other files."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from edge.video.recordings.names import natural_order
from models.arrays import Pixels
from protocol.errors import InputError

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF")
# HEIC cannot be read, but is listed so that a folder of it is named as the cause, not taken for empty.
SUFFIXES = {"jpg", "jpeg", "jfif", "png", "webp", "tif", "tiff", "bmp", "gif", "pgm", "ppm", "avif", "heic"}
# Larger images are shrunk to between this and twice this. Raising it costs time and helps only very small faces.
ENOUGH_PX = 1000


def read_image(path: Path) -> Pixels:
    """Upright 8-bit pixels, grey or BGR. Transparent parts come out mid-grey."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            image.draft(None, (ENOUGH_PX, ENOUGH_PX))
            ImageOps.exif_transpose(image, in_place=True)
            return _pixels(image)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: {error} Shrink it or crop it to the face.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image that can be read. Save it as JPEG or PNG.") from error
    except (OSError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or f"damaged ({error})"
        raise InputError(f"{path}: {reason}. Replace it or leave it out.") from error


def _pixels(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):  # more than 8 bits, of which cameras fill anything from 10 to 16
        image = Image.fromarray(cv2.normalize(np.asarray(image, np.float32), np.empty(0), 255, 0, cv2.NORM_INF))
        image = image.convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    image = image.convert("L" if image.mode == "L" else "RGB").reduce(max(max(image.size) // ENOUGH_PX, 1))
    return np.asarray(image) if image.mode == "L" else cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)


def find_tracks(folder: Path) -> dict[str, list[Path]]:
    """Each subfolder's images, in the order of the numbers in their names. Hidden and other files are passed over."""
    try:
        subfolders = [entry for entry in _visible(folder) if entry.is_dir()]
        tracks = {each.name: [p for p in _visible(each) if p.suffix[1:].lower() in SUFFIXES] for each in subfolders}
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Give a folder with a subfolder a track.") from error
    if (found := sum(map(bool, tracks.values()))) < 2:
        raise InputError(f"{folder}: two subfolders of images are needed, and it has {found}. Make one for each track.")
    return tracks


def _visible(folder: Path) -> list[Path]:
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX", "@eaDir"))]
    return sorted(entries, key=natural_order)
