"""Named columns that remember where in a file each row came from."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.limits import Limits
from alframe.wording import listed, quoted

TEXT = pa.large_string()
FLOAT = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?|inf|infinity|nan)$"
THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
# A column of vectors under the first name is the same as one column an entry under the second.
VECTORS = {"probs": "prob_", "logits": "logit_", "helper_probs": "helper_prob_", "features": "feature_"}
SNIFF_ROWS = 100  # that stand for a column
GAPS = ("", "na", "n/a", "#n/a", "null", "none", "nan")


@dataclass(frozen=True)
class Layout:
    """What a kind of table must have: a column to match each of `patterns`, in any case.

    Attributes:
        numeric: columns that match are never wanted as text, so a reader may parse them at once.
        named: columns that the user named, which may lie inside lists.
        loose: whether `patterns` only help to find the header, and the caller judges the columns.
    """

    patterns: tuple[str, ...]
    in_words: str
    numeric: str = "(?!)"
    limits: Limits = field(default_factory=Limits)
    named: tuple[str, ...] = ()
    loose: bool = False

    def is_numeric(self, name: str) -> bool:
        return bool(re.fullmatch(self.numeric, name, re.IGNORECASE))

    def opens(self, name: str) -> bool:
        """Whether a column of lists is wanted as one column an entry."""
        return any(f"{wanted}.".lower().startswith(f"{name}.".lower()) for wanted in self.named)

    def fits(self, names: Collection[str]) -> bool:
        return all(any(map(re.compile(wanted, re.IGNORECASE).fullmatch, names)) for wanted in self.patterns)

    def require(self, source: str, names: Collection[str]) -> None:
        found = [name for name in names if name]
        if not (found and self.loose) and not self.fits(found):
            raise InputError(f"{source} needs the columns {self.in_words}, but has {listed(found) or 'none'}")

    def checked(self, table: "Table") -> "Table":
        if table.columns:
            self.require(table.source, table.columns)
        self.limits.check(table.source, rows=len(table), cells=len(table) * len(table.columns))
        return table


ANY = Layout((), "")


@dataclass(frozen=True, eq=False)
class Table:
    """The cells of a file. Text stays text until `numbers` is asked for.

    Attributes:
        source: the file's name, for messages.
        places: each row's number in the file, counted in `unit`.
        decimal_comma: whether a comma in a number is known to be its decimal mark.
        classes: the class names, in a format that lists them apart from the rows.
    """

    source: str
    columns: Mapping[str, pa.Array | pa.ChunkedArray]
    places: np.ndarray
    unit: str = "line"
    decimal_comma: bool = False
    classes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.places)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.places[row]}"

    def fault(self, row: int, what: str) -> InputError:
        return InputError(f"{self.source}, {self.place(row)}: {what}")

    def find(self, *names: str) -> str | None:
        """The column called by the first of `names` that there is, in any case."""
        for name in names:
            found = [column for column in self.columns if column.lower() == name]
            if len(found) > 1:
                raise InputError(f"{self.source}: the columns {found[0]!r} and {found[1]!r} are one name")
            if found:
                return found[0]
        return None

    def called(self, name: str, purpose: str) -> str:
        """The column that a user means by `name`."""
        if (found := column_called(self.columns, name)) is None:
            raise InputError(
                f"{self.source} has no column {quoted(name)} {purpose}: it has {listed([*self.columns])}"
            )
        return found

    def prefixed(self, prefix: str) -> dict[str, str]:
        """The columns that begin with `prefix` in any case, by the rest of their names."""
        return {name[len(prefix) :].strip(): name for name in self.columns if name.lower().startswith(prefix)}

    def without(self, names: Collection[str]) -> "Table":
        gone = set(names)
        return replace(
            self, columns={name: cells for name, cells in self.columns.items() if name not in gone}
        )

    def only(self, name: str) -> "Table":
        return replace(self, columns={name: self.columns[name]})

    def is_flat(self, name: str) -> bool:
        """Whether a column can be read as text."""
        kind = self.columns[name].type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return not (
            pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind)
        )

    def may_be_respelt(self, name: str) -> bool:
        """Whether a program may have read a column as numbers, turning 007 into 7, or 1.10 into 1.1."""
        return self.unit == "line" or self.columns[name].type not in (TEXT, pa.string())

    def take(self, rows: Sequence[int] | np.ndarray) -> "Table":
        kept = np.asarray(rows, dtype=np.int64)
        columns = {name: column.take(kept) for name, column in self.columns.items()}
        return replace(self, columns=columns, places=self.places[kept])

    def text(self, name: str) -> pa.Array:
        """A column as trimmed text, which is empty where a cell is missing."""
        try:
            return as_text(self.columns[name])
        except pa.ArrowException as error:
            raise InputError(f"{self.source}: the column {name!r} must hold text or numbers") from error

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats. It may be written with decimal commas or thousands marks, or in per cent."""
        if not self.columns[name].null_count and (plain := self._cast(name)) is not None:
            return plain
        given = _ungrouped(self.text(name))
        digits = _with_points(given)
        self.require(pc.match_substring_regex(digits, FLOAT), name, "is not a number")
        self._check_marks(name, given)
        return np.asarray(digits.cast(pa.float64())) / np.where(pc.ends_with(given, "%"), 100, 1)

    def with_gaps(self, name: str) -> np.ndarray:
        """As `numbers`, with NaN for each cell that is no number."""
        if (plain := self._cast(name)) is not None:
            return plain.astype(np.float64)
        values, rows = np.full(len(self), np.nan), np.flatnonzero(looks_numeric(self.text(name)))
        values[rows] = self.only(name).take(rows).numbers(name)
        return values

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """Some columns as floats, side by side."""
        table = pa.table([self.columns[name] for name in names], names)
        kind, *others = {*table.schema.types}
        if others or not pa.types.is_floating(kind) or any(column.null_count for column in table.columns):
            columns = [self.numbers(name) for name in names]
            kind = pa.from_numpy_dtype(np.result_type(*columns))
            table = pa.table([pa.array(column, kind) for column in columns], names)
        matrix, start = np.empty(table.shape, kind.to_pandas_dtype()), 0
        for block in table.to_batches(2000):  # each is transposed in cache
            if len(block):
                matrix[start : (start := start + len(block))] = block.to_tensor(row_major=False)
        return matrix

    def require(self, good: Any, name: str, fault: str) -> None:
        """Raise unless `good` is true throughout, quoting the first cell of `name` where it is not."""
        if not np.all(good := np.asarray(good)):
            row = int(good.argmin())
            cell = self.text(name)[row].as_py()
            raise self.fault(row, f"{name} {quoted(cell)} {fault}" if cell else f"{name} is empty")

    def _cast(self, name: str) -> np.ndarray | None:
        """A column as floats, if Arrow reads every cell as it stands."""
        column = self.columns[name]
        if not (self.decimal_comma and column.type == TEXT):
            with suppress(pa.ArrowException):
                return np.asarray(column if pa.types.is_floating(column.type) else column.cast(pa.float64()))
        return None

    def _check_marks(self, name: str, given: pa.Array) -> None:
        commas, points = (np.asarray(pc.match_substring(given, mark)) for mark in ",.")
        if commas.any():
            self.require(~points, name, "has a point where other rows have a comma: use one decimal mark")
        marked = points if self.decimal_comma else commas
        if (marked == np.asarray(pc.match_substring_regex(given, THOUSANDS))).all():
            self.require(~marked, name, "may be thousands or a decimal: write it without a thousands mark")


def column_called(columns: Collection[str], name: str) -> str | None:
    """The column of this name, or else one that differs from it only in case."""
    alike = (column for column in columns if column.lower() == str(name).strip().lower())
    return name if name in columns else next(alike, None)


def repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if name and count > 1]


def as_text(values: Any) -> pa.Array:
    """Any column as trimmed text, which is empty for a null or a float's NaN."""
    column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    text = column.cast(TEXT)
    if pa.types.is_floating(column.type):
        text = pc.replace_substring(text, "nan", "")
        # Arrow writes 1e10 and more with an exponent, which an id must not have.
        numbers = np.asarray(column.cast(pa.float64()))
        if (long := (abs(numbers) >= 1e10) & (abs(numbers) < 2**53) & (numbers == numbers.round())).any():
            text = pc.if_else(long, pa.array(np.where(long, numbers, 0).astype(np.int64)).cast(TEXT), text)
    return pc.utf8_trim_whitespace(text.fill_null(""))


def holds_lists(column: pa.Array | pa.ChunkedArray) -> bool:
    kinds = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(kind(column.type) for kind in kinds)


def nested(array: np.ndarray) -> pa.Array:
    """An array of any shape as a column, with lists for its further axes."""
    column = pa.array(array.ravel())
    for width in reversed(array.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, width)
    return column


def infer_type(column: pa.Array) -> np.ndarray:
    """A column as an array: text that spells numbers or truth values as those, and equal lists as an axis.

    >>> infer_type(as_text(["3", "4"])).tolist(), infer_type(as_text(["1.5", ""])).tolist()
    ([3, 4], [1.5, nan])
    >>> infer_type(as_text(["007"])).tolist()
    ['007']
    """
    if holds_lists(column) and not column.null_count and len(column.value_lengths().unique()) == 1:
        inner = infer_type(column.flatten())
        return inner.reshape(len(column), len(inner) // len(column), *inner.shape[1:])
    if column.type == TEXT and not np.any(pc.match_substring_regex(column, r"^0\d")):
        for kind in (pa.int64(), pa.float64(), pa.bool_()):
            with suppress(pa.ArrowInvalid):
                return np.asarray(pc.if_else(pc.equal(column, ""), None, column).cast(kind))
    return np.asarray(column)


def looks_numeric(text: pa.Array) -> np.ndarray:
    """Which cells `Table.numbers` could read."""
    return np.asarray(pc.match_substring_regex(_with_points(_ungrouped(text)), FLOAT))


def _ungrouped(text: pa.Array) -> pa.Array:
    """Without the marks between thousands, if some cell leaves no doubt that they are such."""
    for mark, point in ((",", r"\."), (r"\.", ","), (r"[\p{Zs}']", "[.,]")):
        start = rf"^[+-]?[1-9]\d{{0,2}}{mark}\d{{3}}"
        sure = rf"{start}({mark}\d{{3}}|{point}\d+)" if point != "[.,]" else start
        if np.any(pc.match_substring_regex(text, sure)):
            grouped = pc.match_substring_regex(text, rf"{start}({mark}\d{{3}})*({point}\d*)?$")
            return pc.if_else(grouped, pc.replace_substring_regex(text, mark, ""), text)
    return text


def _with_points(text: pa.Array) -> pa.Array:
    signed = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    return pc.utf8_rtrim(pc.replace_substring(signed, ",", "."), "% \N{NO-BREAK SPACE}")
