"""Copies of the images to label, kept in the study and small enough for one page."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from alframe.errors import InputError
from alframe.labelling.handout.items import Item
from alframe.labelling.store import Store
from alframe.progress import progress
from alframe.tables.table import quoted

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
LONGEST_SIDE = 1280
SMALL_FILE = 150_000
MAX_IMAGE_BYTES = 200 * 10**6  # of one page; a browser holds it all in memory


def copy_images(store: Store, items: Sequence[Item], root: Path) -> list[str]:
    """Copy into the study each image that it lacks. Returns why each that failed did so."""
    wanted = [path for item in items for key, path in item.paths.items() if path and key not in item.images]
    size, faults = sum(len(uri) for item in items for uri in item.images.values()), []
    for done, path in enumerate(progress(dict.fromkeys(wanted), "copying", unit="image")):
        try:
            uri = _data_uri(root / path)
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            faults.append(f"{quoted(path)}: {getattr(error, 'strerror', None) or 'not a readable image'}")
            continue
        if (size := size + len(uri)) > MAX_IMAGE_BYTES:
            raise InputError(
                f"the images to label pass the limit of {MAX_IMAGE_BYTES // 10**6} MB after {done:,} new "
                "ones: ask for fewer at a time, and top up once they are recorded"
            )
        store.add_image(path, uri)
    return faults


def _data_uri(path: Path) -> str:
    """A small file as it is, and any other scaled down. What does not open as an image is never copied."""
    if not path.is_file():
        raise FileNotFoundError(0, "no such file")
    with Image.open(path, formats=FORMATS) as image:
        kind = (image.format or "").lower()
        if kind in ("png", "jpeg", "gif", "webp") and path.stat().st_size <= SMALL_FILE:
            data = path.read_bytes()
        else:
            kind, data = "jpeg", _scaled_down(image)
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _scaled_down(image: Image.Image) -> bytes:
    image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # more than 8 bits, which `convert` would clip
        values = np.asarray(image, dtype=np.float32)
        image = Image.fromarray((255 * ((values - values.min()) / (np.ptp(values) or 1))).astype(np.uint8))
    image = image.convert("RGBA")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat, file = Image.new("RGB", image.size, "white"), io.BytesIO()
    flat.paste(image, mask=image)
    flat.save(file, "JPEG", quality=88)
    return file.getvalue()
