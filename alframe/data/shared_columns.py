"""What the columns that two tables share say about which row is which."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from alframe.errors import InputError

IMAGE = r"(?i)\.(?:png|jpe?g|gif|webp|bmp|tiff?|avif)$"
SNIFF_ROWS = 100

Columns = Mapping[str, Any]


def rows_by_column(some: Columns, whole: Columns) -> np.ndarray | None:
    """The row in `whole` of each of `some`, which may repeat, by a column of texts that is distinct there."""
    for _, one, other in _shared(some, whole):
        if _is_text(other) and other.is_unique and (rows := other.get_indexer(one)).min() >= 0:
            return rows
    return None


def places_by_column(ours: Columns, theirs: Columns) -> np.ndarray | None:
    """Each of our rows' place among theirs, by a column of distinct texts, all of which one side has."""
    for _, one, other in _shared(ours, theirs):
        if _is_text(one) and one.is_unique and other.is_unique:
            places = other.get_indexer(one)
            if (places >= 0).sum() == min(len(one), len(other)):
                return places
    return None


def check_columns(ours: Columns, theirs: Columns, places: np.ndarray, named: bool, both: str) -> None:
    """Refuse a match under which a column's values turn up on other rows, or no text bears it out.

    Values that merely differ say little, since each model may have its own answers or timings.

    Args:
        named: whether ids made the match. Only texts that tell rows apart can speak against those.
    """
    rows, agreeing = np.flatnonzero(places >= 0), dict[str, float]()
    for name, one, other in _shared(ours, theirs):
        if named and not _is_text(one):
            continue
        if one[rows].equals(matched := other[places[rows]]):
            agreeing |= {name: 1.0} if not named and _is_text(one) and _is_mostly_distinct(one) else {}
            continue
        codes = pd.factorize(one.append(other), use_na_sentinel=False)[0]
        own, rival = codes[: len(one)], codes[len(one) :]
        counts, rival_counts = (np.bincount(side, minlength=codes.max() + 1) for side in (own, rival))
        differs, is_key = own[rows] != rival[places[rows]], ((counts == 1) & (rival_counts == 1))[own[rows]]
        if _is_text(one) and _is_mostly_distinct(one):
            agreeing[name] = 1 - differs.mean()
        if np.array_equal(counts, rival_counts) and (not named or name in agreeing):
            moved = differs
        else:
            moved = differs & is_key & (is_key.mean() > 0.5)
        if moved.any():
            at = int(moved.argmax())
            cells = [repr(side[at : at + 1].tolist()[0])[:60] for side in (one[rows], matched)]
            raise InputError(
                f"{both} have their rows in different orders: one's {name} is {cells[0]} where the other's "
                f"is {cells[1]}; give each row one id in both"
            )
    if not named and max(agreeing.values(), default=1) < 0.5:
        raise InputError(
            f"{both} differ in most rows' {next(iter(agreeing))}, so they may not be of the same rows: "
            "give each row one id in both"
        )


def _is_mostly_distinct(column: pd.Index) -> bool:
    return column.nunique() > max(2, len(column) / 2)


def _shared(ours: Columns, theirs: Columns) -> Iterator[tuple[str, pd.Index, pd.Index]]:
    for name in ours:
        if name in theirs and ours[name] is not theirs[name]:
            pair = [_as_index(side[name]) for side in (ours, theirs) if getattr(side[name], "ndim", 1) == 1]
            if len(pair) == 2:
                yield name, *_without_folders(*pair)


def _as_index(column: Any) -> pd.Index:
    index = pd.Index(column.to_pandas() if hasattr(column, "to_pandas") else np.asarray(column))
    return index.astype(str) if index.dtype == object else index  # lists cannot be hashed


def _without_folders(one: pd.Index, other: pd.Index) -> tuple[pd.Index, pd.Index]:
    """The same images may lie in two folders, so paths that have nothing in common lose their first parts."""
    if not all(side[:SNIFF_ROWS].astype(str).str.contains(IMAGE).all() for side in (one, other)):
        return one, other
    if one.isin(other).any():
        return one, other
    for depth in range(3):  # as in class/name.png, where names repeat
        tail = rf"^.*/((?:[^/]*/){{{depth}}}[^/]*)$"
        ours, theirs = (
            side.astype(str).str.replace("\\", "/").str.replace(tail, r"\1", regex=True)
            for side in (one, other)
        )
        if (ours.nunique(), theirs.nunique()) == (one.nunique(), other.nunique()):
            return ours, theirs
    return one, other


def _is_text(column: pd.Index) -> bool:
    return bool(pd.to_numeric(column[:SNIFF_ROWS].astype(str), errors="coerce").isna().all())
