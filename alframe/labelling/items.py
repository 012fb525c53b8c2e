"""What a labeller is shown of a row: its text and its image, and never the model's answer."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image, ImageOps
from tqdm import tqdm

from alframe.errors import InputError
from alframe.labelling.store import Store
from alframe.tables import Predictions
from alframe.tables.table import column_called, listed, quoted

TEXT = ("text", "sentence", "content", "document", "review", "question", "prompt", "input")
IMAGE_COLUMNS = ("image", "image_path", "image_url", "img")
IMAGE_PATH = r"(?i)^[^\n]*\.(png|jpe?g|gif|webp|bmp|tiff?)(\?\S*)?$"
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
ADDRESS = ("http://", "https://")
LONGEST_SIDE = 1280
SMALL_FILE = 150_000
MAX_IMAGE_BYTES = 200 * 10**6  # of one page; a browser holds it all in memory


@dataclass(frozen=True)
class Item:
    """A row as a labeller sees it.

    Attributes:
        texts: the shown columns of text, by name.
        paths: the shown columns of image paths, by name.
        images: for those that were found, a data URI or an address on the web.
    """

    id: str
    texts: dict[str, str]
    paths: dict[str, str]
    images: dict[str, str]


def choose_shown(predictions: Predictions, show: Sequence[str] | None) -> list[str]:
    """The columns called `show`; by default, the first of images and the first of text."""
    columns = {**predictions.columns, "id": predictions.ids}
    if show is not None:
        return list(dict.fromkeys(find_column(columns, name, "show") for name in show))
    images = [name for name, cells in columns.items() if _holds_images(name, cells)]
    texts = [name for name in columns if name.lower() in TEXT and name not in images]
    return images[:1] + texts[:1]


def find_column(columns: Mapping[str, pa.Array], name: str, purpose: str) -> str:
    if found := column_called(columns, name):
        return found
    choice = f"choose from {listed([*columns])}" if columns else "the predictions have no other columns"
    raise InputError(f"there is no column {quoted(name)} to {purpose}: {choice}")


def image_columns(predictions: Predictions, show: Sequence[str]) -> list[str]:
    return [name for name in show if _holds_images(name, predictions.columns.get(name, predictions.ids))]


def load_items(store: Store, predictions: Predictions, ids: Sequence[str]) -> list[Item]:
    """The items of some of the ids that were asked for."""
    asked, show = store.asked(), store.settings().show
    rows = np.array([asked[name] for name in ids], dtype=np.int64)
    cells = {name: predictions.columns.get(name, predictions.ids).take(rows).to_pylist() for name in show}
    pictured, items = image_columns(predictions, show), []
    for place, name in enumerate(ids):
        texts = {column: cells[column][place] for column in show if column not in pictured}
        paths = {column: cells[column][place] for column in pictured}
        found = {path: path for path in paths.values() if path.startswith(ADDRESS)}
        found |= store.images(paths.values())
        items.append(
            Item(name, texts, paths, {key: found[path] for key, path in paths.items() if path in found})
        )
    return items


def copy_images(store: Store, items: Sequence[Item], root: Path) -> list[str]:
    """Copy into the study each image that it lacks. Returns why each that failed did so."""
    wanted = [path for item in items for key, path in item.paths.items() if path and key not in item.images]
    size, faults = sum(len(uri) for item in items for uri in item.images.values()), []
    for done, path in enumerate(tqdm(dict.fromkeys(wanted), "copying", unit="image", delay=2)):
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


def _holds_images(name: str, cells: pa.Array) -> bool:
    sample = cells[:200].filter(pc.not_equal(cells[:200], ""))
    paths = np.asarray(pc.match_substring_regex(sample, IMAGE_PATH))
    return name.lower() in IMAGE_COLUMNS or 2 * paths.sum() > len(paths)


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
