"""Which column of a predictions file plays which part."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.columns import PREDICTION, Columns, flag
from alframe.tables.scores import proxy_columns
from alframe.tables.table import SNIFF_ROWS, VECTORS, Table, as_text, looks_numeric
from alframe.wording import command, listed

ID = ("id", "ids")
ROW_NAMES = ("index", "idx", "", "unnamed: 0")  # of GLUE, of Hugging Face's data sets, of R and of pandas
LABEL = ("label", "labels")
LIKE_A_PREDICTION = "pred|guess|hat|class|output|answer|label|target"
LIKE_A_CONFIDENCE = "score|conf"


@dataclass(frozen=True)
class Roles:
    """Columns by their part. The keys of `blocks` and `singles` are arguments of `Pool`.

    Attributes:
        id: None if the rows have no names.
        blocks: the columns of each matrix, by their class or other name.
        singles: the column of predictions, of confidence and of uncertainty, where there is one.
        label: a column of true labels.
    """

    id: str | None
    blocks: dict[str, dict[str, str]]
    singles: dict[str, str]
    label: str | None

    @classmethod
    def of(cls, table: Table, columns: Columns, scored: bool = True) -> Self:
        """Unless they are `scored`, a file needs no predictions, and those in words are only text to show."""
        _require_header(table, scored)
        given = {
            key: table.called(name, f"for {flag(key)}")
            for key in ("id_column", "prediction_column", "confidence_column")
            if (name := getattr(columns, key)) is not None
        }
        chosen = _prob_columns(table, columns)
        proxies = proxy_columns(table, columns.proxies)
        free = table.without([*given.values(), *chosen.values(), *proxies])
        blocks = {name: found for name, prefix in VECTORS.items() if (found := free.prefixed(prefix))}
        if not all(_is_numeric(table, column) for column in blocks.get("features", {}).values()):
            del blocks["features"]  # such as feature_name
        singles = _singles(table, free, given, scored)
        if chosen:
            blocks["probs"] = chosen
        if proxies:
            blocks["proxies"] = proxies
        if "probs" in blocks:
            blocks.pop("logits", None)
        id_column = given["id_column"] if "id_column" in given else _id_column(free)
        roles = cls(id_column, blocks, singles, free.find(*LABEL))
        if scored and proxies and not roles.predicts:
            raise InputError(
                f"{table.source} has no predictions: for the mean of ratings, say --metric mean --bounds LOW "
                "HIGH; or name them, with --prediction-column or --prob-columns"
            )
        if scored and not roles.predicts:
            blocks["probs"] = _class_columns(table.without(roles.used), roles, columns.multilabel)
        return roles

    @property
    def scores(self) -> dict[str, str]:
        """The column of each class's probability or logit."""
        return self.blocks.get("probs") or self.blocks.get("logits") or {}

    @property
    def predicts(self) -> bool:
        return bool(self.scores) or "predictions" in self.singles

    @property
    def used(self) -> list[str]:
        matrices = [column for block in self.blocks.values() for column in block.values()]
        return [name for name in (self.id, self.label, *self.singles.values(), *matrices) if name is not None]


def possible_ids(table: Table) -> Iterator[str]:
    """The columns of short, distinct values that are not fractions."""
    for name in filter(table.is_flat, table.columns):
        first = as_text(table.columns[name][:SNIFF_ROWS])
        if not np.any(pc.match_substring_regex(first, r"\s|^$|^-?\d*[.,]\d+$")) and _is_distinct(table, name):
            yield name


def _require_header(table: Table, scored: bool) -> None:
    """Whole numbers may name classes. Any other row of numbers is data, and would be lost as a header."""
    names = as_text([*table.columns])
    classes = scored and all(map(str.isdecimal, table.columns))
    if table.unit == "line" and len(names) and looks_numeric(names).all() and not classes:
        raise InputError(f"{table.source} begins with numbers: put a row of the columns' names above them")


def _singles(table: Table, free: Table, given: Mapping[str, str], scored: bool) -> dict[str, str]:
    """The columns that were `given`, or else those of `free` that have the usual name and contents."""
    predictions = given.get("prediction_column", free.find(*PREDICTION))
    if predictions and not scored and not _all_numeric(table, predictions):
        predictions = None
    confidence, uncertainty = (
        name if (name := free.find(key)) and _is_numeric(table, name) else None  # not HIGH or LOW
        for key in ("confidence", "uncertainty")
    )
    if confidence and not scored and np.isnan(_probabilities(table, confidence)).any():
        confidence = None  # a log-probability, say
    confidence = given.get("confidence_column", confidence)
    found = {"predictions": predictions, "confidence": confidence, "uncertainty": uncertainty}
    return {key: name for key, name in found.items() if name}


def _prob_columns(table: Table, columns: Columns) -> dict[str, str]:
    """The columns given as --prob-columns, by class. One name may stand for a vector or a record of them."""
    names = columns.prob_columns
    whole = names[0].lower() if len(names) == 1 else None
    if whole and (entries := table.prefixed(VECTORS.get(whole, f"{whole}."))):
        return entries
    return _by_class([table.called(name, "for --prob-columns") for name in names])


def _by_class(names: Sequence[str]) -> dict[str, str]:
    """What all the columns share of a path, or of a word for probability, is no part of a class's name."""
    shared = re.match(r"(?i)(.*\.(?=\D)|.*\D\.)?((prob|proba|probability|pred)[ _])?", "".join(names[:1]))
    prefix = shared[0] if shared and all(name.startswith(shared[0]) for name in names) else ""
    return {name.removeprefix(prefix) or name: name for name in names}


def _id_column(table: Table) -> str | None:
    if found := table.find(*ID):
        return found
    columns = (table.find(name) for name in ROW_NAMES)
    return next((name for name in columns if name is not None and _is_distinct(table, name)), None)


def _class_columns(table: Table, roles: Roles, multilabel: bool) -> dict[str, str]:
    """Columns with no known name are one a class, as on Kaggle, only if they add up to 1.

    Those of a multi-label file need not, so they must be its only numbers.
    """
    columns = ((name, _probabilities(table, name)) for name in table.columns)
    probs = {name: values for name, values in columns if np.isnan(values).mean() < 0.5}
    fractions = [name for name, values in probs.items() if ((values > 0) & (values < 1)).any()]
    if multilabel and len(probs) > 1 and len(fractions) in (0, len(probs)):
        if not any(_is_numeric(table, name) for name in table.without(probs).columns):
            return _by_class([*probs])
    elif len(probs) > 1 and fractions:
        # Where a few rows fail, the columns are right, and the check of the pool names those rows.
        # Rounding to two decimals moves a sum by about 0.003 times the root of its terms.
        whole = np.isclose(sum(probs.values()), 1, rtol=0, atol=max(0.03, 0.01 * len(probs) ** 0.5))
        if whole.mean() > 0.5:
            return _by_class([*probs])
    flags = []
    if roles.id is None and (ids := next(possible_ids(table), None)):
        flags += ["--id-column", ids]
    rest = [name for name in (*table.columns, roles.label) if name and name not in (*fractions, *flags)]
    likely = [name for name in rest if re.search(LIKE_A_PREDICTION, name, re.IGNORECASE)]
    likely = [name for name in likely if name not in table.columns or not table.prefixed(f"{name.lower()}.")]
    if fractions and (len(fractions) > 1 or not likely):
        flags += ["--prob-columns", ",".join(fractions)]
        other = "--prediction-column takes a column of classes or quantities"
    else:
        flags += ["--prediction-column", (likely or rest or ["NAME"])[0]]
        if len(fractions) == 1 and re.search(LIKE_A_CONFIDENCE, fractions[0], re.IGNORECASE):
            flags += ["--confidence-column", fractions[0]]
        other = "--prob-columns takes probabilities, and --confidence-column that of the predicted class"
    found = listed([*filter(None, roles.used), *table.columns])
    raise InputError(
        f"{table.source} has no column called prediction or prob_<class>, but has {found}: "
        f"name yours, as in `{command(*flags)}` ({other})"
    )


def _probabilities(table: Table, name: str) -> np.ndarray:
    """The column, with NaN for each cell that is no probability."""
    values = table.with_gaps(name) if _is_numeric(table, name) else np.full(len(table), np.nan)
    return np.where((values >= 0) & (values <= 1), values, np.nan)


def _is_distinct(table: Table, name: str) -> bool:
    return table.is_flat(name) and len({*table.text(name).unique().to_pylist()} - {""}) == len(table)


def _all_numeric(table: Table, name: str) -> bool:
    return table.is_flat(name) and bool(looks_numeric(table.text(name)).all())


def _is_numeric(table: Table, name: str) -> bool:
    return table.is_flat(name) and bool(looks_numeric(as_text(table.columns[name][:SNIFF_ROWS])).any())
