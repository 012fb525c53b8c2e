"""An image as a data URI that holds its pixels, and none of its author, place, camera or comments."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence, JpegImagePlugin

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
LONGEST_SIDE = 1280
SMALL_FILE = 150_000
QUALITY = 88
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)  # what Pillow raises


def data_uri(data: bytes) -> str:
    """A small file at its own size and in its own format, and any other scaled down."""
    with Image.open(io.BytesIO(data), formats=FORMATS) as image:
        kind, file = image.format or "", io.BytesIO()
        if kind in FORMATS[:4] and len(data) <= SMALL_FILE:
            _save_frames(image, file)
        else:
            _scaled_down(image).save(file, kind := "JPEG", quality=QUALITY)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"


def decoded(uri: str) -> bytes:
    return base64.b64decode(uri.partition(",")[2])


def _save_frames(image: Image.Image, file: io.BytesIO) -> None:
    frames = [ImageOps.exif_transpose(frame) for frame in ImageSequence.Iterator(image)]
    options: dict[str, Any] = {"quality": QUALITY}
    if isinstance(image, JpegImagePlugin.JpegImageFile):  # its own tables lose next to nothing
        options = {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
    elif len(frames) > 1:
        durations = [frame.info.get("duration", 0) for frame in frames]
        options |= {"save_all": True, "append_images": frames[1:], "duration": durations, "loop": 0}
    for frame in frames:  # Pillow writes back some of what it finds here
        frame.info = {key: frame.info[key] for key in frame.info.keys() & {"transparency"}}
    frames[0].save(file, image.format, **options)


def _scaled_down(image: Image.Image) -> Image.Image:
    image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # more than 8 bits, which `convert` would clip
        values = np.asarray(image, dtype=np.float32)
        image = Image.fromarray((255 * ((values - values.min()) / (np.ptp(values) or 1))).astype(np.uint8))
    image = image.convert("RGBA")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat
