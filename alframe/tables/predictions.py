"""A model's predictions on named rows."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.formats import VECTORS, read_table
from alframe.tables.names import Names, meaning
from alframe.tables.table import Layout, Table, as_text, listed, looks_numeric, quoted

if TYPE_CHECKING:
    from alframe.core import Pool

MAX_CLASSES = 10_000
FEW = 20  # distinct numbers that are more likely classes than quantities
WHOLE = r"([+-]?\d+)(?:[.,]0+)?"
TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")
ID = ("id", "ids")
PREDICTION = ("prediction", "predictions", "predicted")
LABEL = ("label", "labels")
LAYOUT = Layout(
    ("|".join(ID), "|".join([*PREDICTION, "prob_.+", "logit_.+"])),
    "id, and prediction or one prob_<class> for each class",
    numeric="(prob|logit|helper_prob)_.+",
)
BY_CLASS = {"probs": 0.0, "helper_probs": 0.0, "logits": -np.inf}  # with the entry of an impossible class


@dataclass(frozen=True, eq=False)
class Predictions:
    """All that a predictions file says, but for true labels.

    Attributes:
        ids: distinct text, one a row.
        outputs: arguments of `Pool`, with predicted classes as places in `classes`.
        classes: their names, or None in regression.
        columns: the other columns, as text.
    """

    ids: pa.Array
    outputs: Mapping[str, np.ndarray]
    classes: tuple[str, ...] | None
    columns: Mapping[str, pa.Array] = field(default_factory=dict)

    @cached_property
    def pool(self) -> "Pool":
        from alframe.core import Pool  # only now, since recording labels needs no torch

        outputs = dict(self.outputs)
        if self.classes is not None and "predictions" in outputs:
            outputs["predictions"] = np.array(self.classes, dtype=object)[outputs["predictions"]]
        return Pool(**outputs, classes=self.classes)

    @property
    def usual_metric(self) -> str:
        return "mae" if self.classes is None else "error"

    @classmethod
    def from_pool(cls, pool: "Pool", regression: bool | None = None) -> "Predictions":
        names = ("probs", "helper_probs", "predictions", "confidence", "uncertainty", "features")
        outputs = {name: held.cpu().numpy() for name in names if (held := getattr(pool, name)) is not None}
        classes = pool.classes
        if classes is None and regression:
            outputs["predictions"] = outputs["predictions"].astype(np.float64)
        elif classes is None and pool.classifies:
            distinct, outputs["predictions"] = np.unique(outputs["predictions"], return_inverse=True)
            classes = distinct.tolist()
        ids = as_text(np.arange(len(pool)) if pool.ids is None else pool.ids.astype(str))
        check_ids(Table("the pool", {"id": ids}, np.arange(len(ids)), "row"), "id")
        return cls(ids, outputs, None if classes is None else tuple(str(name).strip() for name in classes))

    def with_classes(self, classes: Sequence[str] | None) -> "Predictions":
        """The same predictions among `classes`, which hold the present ones in any order."""
        if self.classes is None or classes is None or tuple(classes) == self.classes:
            return self
        known, index = Names(classes), {name: place for place, name in enumerate(classes)}
        places = np.array([index[known.meant(name)[0]] for name in self.classes])
        outputs = dict(self.outputs)
        if "predictions" in outputs:
            outputs["predictions"] = places[outputs["predictions"]]
        for name in BY_CLASS.keys() & outputs.keys():
            outputs[name] = np.full((len(self.ids), len(classes)), BY_CLASS[name], outputs[name].dtype)
            outputs[name][:, places] = self.outputs[name]
        return replace(self, outputs=outputs, classes=tuple(classes))

    def take(self, rows: np.ndarray) -> "Predictions":
        outputs = {name: values[rows] for name, values in self.outputs.items()}
        columns = {name: values.take(rows) for name, values in self.columns.items()}
        return Predictions(self.ids.take(rows), outputs, self.classes, columns)


def read_predictions(source: str | Path | pd.DataFrame, regression: bool | None = None) -> Predictions:
    """Read a CSV, TSV, Parquet, JSON Lines or npz file, or a DataFrame. True labels are left behind.

    Args:
        regression: whether a `prediction` column holds quantities, where the file leaves that unclear.
    """
    return _predictions(read_table(source, LAYOUT), regression)


def read_labelled_pool(path: str | Path, regression: bool | None = None) -> tuple["Pool", np.ndarray]:
    """The pool in a predictions file, and apart from it the true labels: class names, or quantities."""
    table = read_table(path, LAYOUT)
    predictions = _predictions(table, regression)
    if (column := table.find(*LABEL)) is None:
        raise InputError(f"{path} has no true labels: it needs a column or array called label or labels")
    if predictions.classes is None:
        return predictions.pool, table.numbers(column)
    if "probs" not in predictions.outputs and "logits" not in predictions.outputs:
        predictions = predictions.with_classes(widened(predictions.classes, _classes_in(table, column)))
    classes = predictions.classes or ()
    return predictions.pool, np.array(classes)[_places(table, column, classes)]


def widened(classes: Sequence[str], more: Iterable[str]) -> tuple[str, ...]:
    """`classes`, then those of `more` that are new."""
    known = Names(classes)
    result = (*classes, *(name for name in dict.fromkeys(more) if not known.meant(name)))
    if len(result) > MAX_CLASSES:
        raise InputError(f"there are {len(result):,} classes, and the limit is {MAX_CLASSES:,}")
    return result


def check_ids(table: Table, column: str) -> pa.Array:
    ids = table.text(column)
    table.require(pc.not_equal(ids, ""), column, "is empty")
    growth = np.diff(pc.binary_length(ids))
    if np.all((growth > 0) | ((growth == 0) & np.asarray(pc.less(ids[:-1], ids[1:])))):
        return ids  # most files count their ids upwards, which shows them distinct without hashing
    places = np.asarray(ids.dictionary_encode().indices)
    if (repeats := np.flatnonzero(places != np.arange(len(ids)))).size:
        row = int(repeats[0])
        raise table.fault(row, f"the id {quoted(ids[row].as_py())} is also on {table.place(places[row])}")
    return ids


def _predictions(table: Table, regression: bool | None) -> Predictions:
    if not len(table):
        raise InputError(f"{table.source} has no rows")
    ids = check_ids(table, table.find(*ID) or "id")
    if ids[-1].as_py().lower().rstrip(":") in TOTALS:
        raise table.fault(
            len(ids) - 1, f"{quoted(ids[-1].as_py())} looks like a summary, not a row: remove or rename it"
        )
    blocks = {name: found for name, prefix in VECTORS.items() if (found := _prefixed(table, prefix))}
    if not all(_is_numeric(table, column, 100) for column in blocks.get("features", {}).values()):
        del blocks["features"]  # such as feature_name
    if "probs" in blocks:
        blocks.pop("logits", None)
    classes = _classes(table, blocks, regression)
    outputs = {name: _matrix(table, name, block, classes) for name, block in blocks.items()}
    for name in ("confidence", "uncertainty"):
        if (column := table.find(name)) and (name == "uncertainty") == (classes is None):
            outputs[name] = table.numbers(column)
    if column := table.find(*PREDICTION):
        outputs["predictions"] = table.numbers(column) if classes is None else _places(table, column, classes)
    used = {column for block in blocks.values() for column in block.values()}
    others = {
        name: table.text(name)
        for name, cells in table.columns.items()
        if name not in used and name.lower() not in (*ID, *PREDICTION, *LABEL, *outputs) and _is_flat(cells)
    }
    predictions = Predictions(ids, outputs, classes, others)
    try:
        predictions.pool  # noqa: B018 - building it checks the numbers
    except InputError as error:
        raise _in_file_terms(error, table) from error
    return predictions


def _prefixed(table: Table, prefix: str) -> dict[str, str]:
    """The columns that begin with `prefix`, by the rest of their names."""
    return {name[len(prefix) :].strip(): name for name in table.columns if name.lower().startswith(prefix)}


def _classes(
    table: Table, blocks: Mapping[str, Mapping[str, str]], regression: bool | None
) -> tuple[str, ...] | None:
    if scores := blocks.get("probs") or blocks.get("logits"):
        if len(scores) == 1 or "" in scores:
            raise InputError(
                f"{table.source} needs a named column for each class, but has {listed([*scores.values()])}"
            )
        return widened((), scores)
    column = table.find(*PREDICTION) or "prediction"
    if table.classes or not (_holds_quantities(table, column) if regression is None else regression):
        return widened(table.classes or tuple(blocks.get("helper_probs", ())), _classes_in(table, column))
    return None


def _holds_quantities(table: Table, column: str) -> bool:
    confident = bool(table.find("confidence"))
    if table.find("uncertainty") and not confident:
        return True
    distinct = table.text(column).unique()
    numeric = distinct.filter(looks_numeric(distinct))
    if 2 * len(numeric) <= len(distinct) or (confident and len(distinct) <= FEW):
        return False
    if not np.all(pc.match_substring_regex(numeric, f"^{WHOLE}$")):
        return True
    if not confident and len(distinct) > max(FEW, len(table) // 2):
        raise InputError(
            f"{table.source}: {column} holds {len(distinct):,} whole numbers, which may be classes or "
            "quantities: name the metric, such as error or mae"
        )
    return False


def _classes_in(table: Table, column: str) -> list[str]:
    """The classes that a column names, sorted, and by value if all are numbers. 3.0 is the class 3."""
    cells = table.text(column)
    table.require(pc.not_equal(cells, ""), column, "is empty")
    written = pc.replace_substring_regex(cells.unique(), f"^{WHOLE}$", r"\1").to_pylist()
    names = sorted({unicodedata.normalize("NFC", name) for name in written})
    if all(isinstance(meaning(name), Decimal) for name in names):
        return sorted(names, key=meaning)
    known = Names(names)
    for name in names:  # a and A are two classes of handwriting, but cat and CAT are a slip
        if len(alike := known.alike(name)) > 1 and len(name) > 1 and isinstance(meaning(name), str):
            table.require(
                pc.not_equal(cells, name), column, f"is also spelt {quoted(alike[-1])}: use one way"
            )
    return names


def _places(table: Table, column: str, classes: Sequence[str]) -> np.ndarray:
    known, index = Names(classes), {name: place for place, name in enumerate(classes)}
    cells = table.text(column).dictionary_encode()
    meant = [known.meant(cell) for cell in cells.dictionary.to_pylist()]
    places = np.array([index[names[0]] if len(names) == 1 else -1 for names in meant])[cells.indices]
    table.require(places >= 0, column, f"is not one of the classes {listed(classes)}")
    return places


def _matrix(table: Table, name: str, block: Mapping[str, str], classes: Sequence[str] | None) -> np.ndarray:
    if name == "helper_probs" and set(block) != set(classes or ()):
        raise InputError(f"{table.source}: the helper_prob_ columns must name the model's own classes")
    keys = classes or () if name in BY_CLASS else block
    return table.matrix([block[key] for key in keys])


def _is_numeric(table: Table, column: str, first: int) -> bool:
    cells = table.columns[column][:first]
    return _is_flat(cells) and bool(looks_numeric(as_text(cells)).any())


def _is_flat(cells: pa.Array) -> bool:
    kinds = (pa.types.is_nested, pa.types.is_binary, pa.types.is_large_binary)
    return not any(kind(cells.type) for kind in kinds)


def _in_file_terms(error: InputError, table: Table) -> InputError:
    """`Pool` speaks of arguments and rows; the user has columns and lines."""
    found = re.fullmatch(r"(\w+): row (\d+) (.*)", str(error))
    if not found:
        return InputError(f"{table.source}: {error}")
    fault = found[3].replace("pass logits as logits=", "logits go in logit_<class> columns")
    return table.fault(int(found[2]), f"{found[1]} {fault}")
