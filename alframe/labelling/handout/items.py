"""What a labeller is shown of a row: its text and its image, and never the model's answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.labelling.handout.pixels import UNREADABLE, data_uri, decoded
from alframe.labelling.preferences import LEFT, RIGHT, is_swapped
from alframe.labelling.settings import Settings
from alframe.labelling.store import Store
from alframe.tables import Predictions
from alframe.tables.names import NUMBER
from alframe.tables.table import column_called
from alframe.wording import listed, quoted

TEXT = ("text", "sentence", "content", "document", "review", "question", "prompt", "input")
ASKED = ("instruction", "context", *TEXT[::-1], "source", "reference")
RESPONSES = (
    "prediction",
    "hypothesis",
    "response",
    "answer",
    "completion",
    "output",
    "summary",
    "translation",
)
FEW_VALUES = 20  # a column with no more may name a system, or give a verdict
# These columns mean something in a file of answers.
RESERVED = ("sample_id", "alframe_study", "alframe_given", "labeller", "mark")
IMAGE_COLUMNS = ("image", "image_path", "image_url", "img")
IMAGE_PATH = r"(?i)^[^\n]*\.(png|jpe?g|gif|webp|bmp|tiff?)(\?\S*)?$"
ADDRESS = ("http://", "https://")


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

    @property
    def cells(self) -> dict[str, str]:
        return self.paths | self.texts


def choose_shown(predictions: Predictions, show: Sequence[str] | None, rated: bool = False) -> list[str]:
    """The columns called `show`; by default, the first of images and the first of text.

    Where responses are `rated`, all that look like a prompt or a response are shown, and none that may be
    the name of a system or the verdict of a judge.
    """
    columns = {**predictions.columns, "id": predictions.ids}
    if show is not None:
        return list(dict.fromkeys(find_column(columns, name, "show") for name in show))
    images = [name for name, cells in columns.items() if _holds_images(name, cells)]
    if rated:
        words = (*ASKED, *RESPONSES)
        found = [name for word in words for name in columns if name.lower() == word and name not in images]
        terse = {name for name in found if _is_terse(columns[name])}
        # Short answers are what is rated, unless a column of longer ones is there.
        longer = any(name.lower() in RESPONSES for name in {*found} - terse)
        doubtful = ("source", "prediction", *(RESPONSES if longer else ()))
        return images[:1] + [name for name in found if name not in terse or name.lower() not in doubtful]
    texts = [name for name in columns if name.lower() in TEXT and name not in images]
    return images[:1] + texts[:1]


def find_column(columns: Mapping[str, pa.Array], name: str, purpose: str) -> str:
    if found := column_called(columns, name):
        return found
    choice = f"choose from {listed([*columns])}" if columns else "the predictions have no other columns"
    raise InputError(f"there is no column {quoted(name)} to {purpose}: {choice}")


def image_columns(predictions: Predictions, show: Sequence[str]) -> list[str]:
    return [name for name in show if _holds_images(name, predictions.columns.get(name, predictions.ids))]


def load_items(
    store: Store, predictions: Predictions, ids: Sequence[str], images: bool = True
) -> Iterator[Item]:
    """The items of some of the ids that were asked for."""
    asked, show = store.asked(), store.settings().shown
    rows = np.array([asked[name] for name in ids], dtype=np.int64)
    cells = {name: predictions.columns.get(name, predictions.ids).take(rows).to_pylist() for name in show}
    pictured = image_columns(predictions, show)
    written = [column for column in show if column not in pictured]
    for place, name in enumerate(ids):
        paths = {column: cells[column][place] for column in pictured}
        found = _sources(store, paths, images) if paths else {}
        yield Item(name, {column: cells[column][place] for column in written}, paths, found)


def as_shown(item: Item, settings: Settings) -> Item:
    """With a pair's columns on their sides, under names that do not tell which is which."""
    if not settings.pair:
        return item
    left, right = settings.pair[::-1] if is_swapped(settings, item.id) else settings.pair
    names = {name: name for name in settings.shown[:-2]} | {LEFT: left, RIGHT: right}
    texts, paths, images = (
        {shown: cells[name] for shown, name in names.items() if name in cells}
        for cells in (item.texts, item.paths, item.images)
    )
    return Item(item.id, texts, paths, images)


def shown_names(settings: Settings) -> list[str]:
    """The names of the columns of `as_shown`, the id aside."""
    names = [*settings.shown[:-2], LEFT, RIGHT] if settings.pair else settings.show
    return [name for name in names if name != "id"]


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    formula = re.match(r"'*[=+\-@]", text) and not NUMBER.fullmatch(text)
    return f"'{text}" if formula else text


def heading(name: str) -> str:
    """A shown column's name in a sheet."""
    return as_cell(f"{name} (shown)" if name.lower() in RESERVED else name)


def _sources(store: Store, paths: Mapping[str, str], copies: bool) -> dict[str, str]:
    """By column, an image's address on the web, or the data URI of the study's copy."""
    found = {path: path for path in paths.values() if path.startswith(ADDRESS)}
    for copy in store.images(paths.values() if copies else ()):
        with suppress(*UNREADABLE):  # formats 1 and 2 kept small files as they were, even damaged ones
            found[copy.path] = copy.uri if copy.original else data_uri(decoded(copy.uri))
    return {column: found[path] for column, path in paths.items() if path in found}


def _holds_images(name: str, cells: pa.Array) -> bool:
    sample = cells[:200].filter(pc.not_equal(cells[:200], ""))
    paths = np.asarray(pc.match_substring_regex(sample, IMAGE_PATH))
    return name.lower() in IMAGE_COLUMNS or 2 * paths.sum() > len(paths)


def _is_terse(cells: pa.Array) -> bool:
    """Whether a column holds numbers, or a few values again and again."""
    values = cells.filter(pc.not_equal(cells, "")).unique()
    return len(values) <= min(FEW_VALUES, len(cells) // 2) or all(
        map(NUMBER.fullmatch, values[:200].to_pylist())
    )
