"""Matches whatever is given by row to a pool's rows: by id, by pandas index, by a shared column, or by place.

An index that counts 0, 1, 2... may name rows or may be only pandas' default. Where the two readings
differ, the input is refused.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from alframe.data.shared_columns import check_columns, places_by_column
from alframe.errors import InputError
from alframe.tensors import as_array

By = Literal["id", "index", "column", "place"]
FEW = 10
PANDAS = pd.Series | pd.DataFrame


class Match(NamedTuple):
    """For each row its int64 place on the other side, or -1; and what matched them."""

    places: np.ndarray
    by: By

    @property
    def moves(self) -> bool:
        return not np.array_equal(self.places, np.arange(len(self.places)))


@dataclass(frozen=True, eq=False)
class RowKeys:
    """All that tells `size` rows apart.

    Attributes:
        index: that of the pandas objects that the rows came from.
        columns: other values by row, such as texts or the paths of images.
    """

    size: int
    ids: pd.Index | None = None
    index: pd.Index | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> dict[By, pd.Index]:
        """The ids, and the index unless it is the default one."""
        keys: dict[By, pd.Index | None] = {
            "id": self.ids,
            "index": None if is_default(self.index) else self.index,
        }
        return {by: names for by, names in keys.items() if names is not None}

    def align(self, values: Any, what: str, rows: Any = None) -> tuple[Any, By]:
        """`values` in the order of `rows`, by default all. Only a dict or a pandas object has keys."""
        if not isinstance(values, Mapping | PANDAS):
            return values, "place"
        wanted = np.arange(self.size) if rows is None else as_array(rows).astype(np.int64)
        if ((wanted < 0) | (wanted >= self.size)).any():
            raise InputError(f"the rows of {what} must lie from 0 to {self.size - 1}")
        if isinstance(values, Mapping):
            found, listed = self._among_keys(_keys_of(values), wanted, what), [*values.values()]
            return [listed[place] for place in found.places], found.by
        found = self._among_index(values.index, wanted, what, whole=rows is None)
        in_order = len(values) == len(found.places) and not found.moves
        return values if in_order else values.iloc[found.places], found.by

    def locate(self, keyed: Any, what: str) -> tuple[np.ndarray, Any, By]:
        """The rows and the values of a Series, a DataFrame, a dict, or a tuple (rows, values)."""
        if isinstance(keyed, Mapping):
            keys, values = _keys_of(keyed), [*keyed.values()]
        elif isinstance(keyed, PANDAS):
            keys, values = keyed.index, keyed
        elif not isinstance(keyed, tuple) or len(keyed) != 2:
            raise InputError(f"{what} must be a tuple (rows, labels), a Series, or a dict from id to label")
        else:
            given, values = keyed
            if not isinstance(given, pd.Index | pd.Series) and as_array(given).ndim != 1:
                raise InputError(f"the rows of {what} must be a list of row numbers or of ids")
            keys = pd.Index(given if isinstance(given, pd.Index | pd.Series) else as_array(given))
            indexes_values = isinstance(values, PANDAS) and values.index.equals(keys)
            if self._are_rows(keys) and not (isinstance(given, pd.Index | pd.Series) or indexes_values):
                rows = keys.to_numpy(np.int64, copy=True)
                return rows, self.align(values, what, rows)[0], "place"
        found = self._rows_of(keys, what, indexed=not isinstance(keyed, Mapping))
        return found.places, values, found.by

    def places_in(self, other: "RowKeys", both: str) -> Match:
        """Where each row is in `other`. `both` names the two, for messages."""
        found = self._by_name(other, both)
        if found is None and (places := places_by_column(self.columns, other.columns)) is not None:
            found = Match(places, "column")
        if found is None:
            if self.size != other.size:
                raise InputError(
                    f"{both} have {self.size:,} and {other.size:,} rows: "
                    "give both ids, so that their rows can be matched"
                )
            check_order(self.index, other.index, both)
            found = Match(np.arange(self.size), "place")
        check_columns(self.columns, other.columns, found.places, found.by != "place", both)
        return found

    def _by_name(self, other: "RowKeys", both: str) -> Match | None:
        ours, theirs = self.names, other.names
        for by in (by for by in ours if by in theirs):
            if ours[by].equals(theirs[by]):
                if _counts(ours[by]):  # such ids may say no more than the places do
                    check_order(self.index, other.index, both)
                return Match(np.arange(self.size), by)
            if not (ours[by].is_unique and theirs[by].is_unique):
                raise InputError(f"the indexes of {both} differ, and one repeats a name: give both ids")
            if ((places := theirs[by].get_indexer(ours[by])) < 0).all():
                raise InputError(
                    f"{both} share no {by}: one has {_first(ours[by])!r}, "
                    f"and the other {_first(theirs[by])!r}"
                )
            return Match(places, by)
        for names in ours.values():  # one's ids may be the other's index
            for others in theirs.values():
                if not (_counts(names) or _counts(others)) and (found := _places(names, others)) is not None:
                    return Match(found, "id")
        return None

    def _among_index(self, index: pd.Index, rows: np.ndarray, what: str, whole: bool) -> Match:
        in_place, fits = Match(np.arange(len(index)), "place"), len(index) == len(rows)
        names = self.names
        # Beside a default index, or where they too only count, the ids are not what plain numbers mean.
        if "id" in names and _is_plain(index) and (is_default(self.index) or _counts(names["id"])):
            del names["id"]
        wanted = {by: keys[rows] for by, keys in names.items()}
        for by, keys in wanted.items():
            if keys.equals(index):
                return Match(in_place.places, by)
        readings = {by: _places(keys, index) for by, keys in wanted.items() if names[by].is_unique}
        found = [Match(places, by) for by, places in readings.items() if places is not None]
        # The pool's default index may name its rows too. A few names from a larger table may fit by chance.
        if not found and fits and is_default(self.index) and _is_plain(index) and self._are_rows(index):
            enough = len(rows) == self.size or (len(rows) >= FEW and not is_default(index))
            if enough and not np.array_equal(index, rows):
                raise InputError(_two_orders(what))
        if is_default(index):
            if fits and found:
                raise InputError(_two_orders(what))
            return next((match for match in found if match.by == "index"), in_place)
        if found:
            return _agreed(found, what)
        if len(rows) == 1 and not fits:  # one row of a table, whose index names the columns
            return in_place
        for by, keys in wanted.items():
            if _is_numeric(keys) == _is_numeric(index) and (by == "index" or not _is_plain(index)):
                absent = keys[~keys.isin(index)]
                fault = f"lacks {_first(absent)!r}" if len(absent) else "repeats a name"
                raise InputError(
                    f"the index of {what} {fault}, and so does not match the pool's {by}: take the rows "
                    "from the pool's own table, as with .iloc[rows], or pass .to_numpy() if they are in order"
                )
        # Any index holds every row, so that says nothing when an oracle is asked for them all.
        if fits and (whole or len(rows) < self.size) and _is_reordered(pd.Index(rows), index):
            raise InputError(_two_orders(what))
        return in_place

    def _among_keys(self, keys: pd.Index, rows: np.ndarray, what: str) -> Match:
        wanted: dict[By, pd.Index] = {by: names[rows] for by, names in self.names.items() if names.is_unique}
        wanted["place"] = pd.Index(rows)
        found = [
            Match(places, by) for by, names in wanted.items() if (places := _places(names, keys)) is not None
        ]
        if not found:
            nearest = max(wanted.values(), key=lambda names: names.isin(keys).sum())
            raise InputError(f"{what} lack the key {_first(nearest[~nearest.isin(keys)])!r}")
        return _agreed(found, what)

    def _rows_of(self, keys: pd.Index, what: str, indexed: bool) -> Match:
        if pd.api.types.is_bool_dtype(keys):
            raise InputError(
                f"the rows of {what} must be row numbers or ids: for a mask use np.flatnonzero(mask)"
            )
        names = self.names
        if indexed and _is_plain(keys) and self.index is not None and keys.isin(self.index).all():
            names.pop("id", None)
        readings = {by: _places(keys, known) for by, known in names.items()}
        found = [Match(places, by) for by, places in readings.items() if places is not None]
        named = indexed and ("index" in names or (bool(found) and not _is_plain(keys)))
        if self._are_rows(keys) and not named:
            found.append(Match(keys.to_numpy(np.int64, copy=True), "place"))
        if not found:
            known = (
                [*names.values()]
                if named or not _is_numeric(keys)
                else [*names.values(), pd.RangeIndex(self.size)]
            )
            unknown = min((keys[~keys.isin(one)] for one in known), key=len, default=keys)
            kinds = " or ".join([*names, *(() if named else (f"row number from 0 to {self.size - 1}",))])
            fault = f"has {_first(unknown)!r}, which is no {kinds} of the pool"
            raise InputError(f"{what} {fault if len(unknown) else 'is by an index that repeats a name'}")
        return _agreed(found, what)

    def _are_rows(self, keys: pd.Index) -> bool:
        return not len(keys) or (
            pd.api.types.is_integer_dtype(keys) and 0 <= keys.min() <= keys.max() < self.size
        )


def is_default(index: pd.Index | None) -> bool:
    """Whether it is the index that pandas gives when there is none."""
    return isinstance(index, pd.RangeIndex) and index.name is None and _counts(index)


def check_order(one: pd.Index | None, other: pd.Index | None, both: str) -> None:
    """Refuse to match rows by place where their indexes say otherwise."""
    if one is None or other is None or one.equals(other):
        return
    if _is_reordered(one, other):
        raise InputError(f"{both} have one index in two orders: sort both alike, or pass .to_numpy()")
    if not (is_default(one) or is_default(other)) and _is_numeric(one) == _is_numeric(other):
        raise InputError(f"{both} have different indexes: take both from one table, or pass .to_numpy()")


def _two_orders(what: str) -> str:
    return (
        f"the index of {what} has the pool's rows in another order, or else is only a count: "
        "pick the rows with .iloc[rows] or .loc, or pass .to_numpy() if they are in order"
    )


def _agreed(found: list[Match], what: str) -> Match:
    for other in found[1:]:
        if not np.array_equal(other.places, found[0].places):
            one, two = (
                {"id": "ids", "index": "the pool's index"}.get(m.by, "row numbers") for m in (found[0], other)
            )
            raise InputError(
                f"the keys of {what} could be {one} or {two}: give plain arrays by row number, "
                "which pool.ids.get_indexer(ids) finds for ids"
            )
    return found[0]


def _places(wanted: pd.Index, among: pd.Index) -> np.ndarray | None:
    """The place of each that is wanted, or None unless each has one. The id 7 may be written "7"."""
    if _is_numeric(wanted) != _is_numeric(among):
        if _is_plain(wanted) or _is_plain(among):
            return None
        wanted, among = wanted.to_flat_index().astype(str), among.to_flat_index().astype(str)
    if not among.is_unique or wanted.nlevels != among.nlevels:
        return None
    places = among.get_indexer(wanted)
    return places if (places >= 0).all() else None


def _keys_of(values: Mapping[Any, Any]) -> pd.Index:
    return pd.Index([key.item() if hasattr(key, "item") else key for key in values], name="key")


def _is_reordered(one: pd.Index, other: pd.Index) -> bool:
    return one.nlevels == other.nlevels and not one.equals(other) and bool(one.isin(other).all())


def _is_numeric(index: pd.Index) -> bool:
    return pd.api.types.is_numeric_dtype(index)


def _is_plain(index: pd.Index) -> bool:
    """Whether it may be what is left of a default index, after rows were picked or shuffled."""
    return index.name is None and pd.api.types.is_integer_dtype(index)


def _counts(index: pd.Index) -> bool:
    return _is_numeric(index) and index.equals(pd.RangeIndex(len(index)))


def _first(index: pd.Index) -> Any:
    return index[:1].tolist()[0] if len(index) else None
