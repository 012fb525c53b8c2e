"""Whether some data holds a test set's rows in their places. Other preprocessing is allowed."""

import warnings
import zlib
from typing import Any

import numpy as np
import pandas as pd

from alframe.errors import InputError
from alframe.models.rows import checksum, count_numbered, labels_in
from alframe.progress import progress
from alframe.sampling.rounds import lattice

SURE = 20  # moved rows that a search must expect to meet; it then meets none once in 500 million
REMEDY = "pass the data in the order that it was herded in, or only the set's rows, in the order of `indices`"


def input_checksums(data: Any, rows: list[int]) -> list[int] | None:
    found = [checksum(data, [row]) for row in progress(rows, "reading the test set", leave=False)]
    return None if None in found else [one or 0 for one in found]


def label_checksums(labels: Any) -> list[int]:
    """One for each row. The label 3 is the same as a float, a whole number or text."""
    table = np.asarray(labels).reshape(len(labels), -1)
    texts = (
        " ".join(f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row)
        for row in table.tolist()
    )
    return [zlib.crc32(text.encode()) for text in texts]


def own_label_checksums(data: Any, rows: list[int]) -> list[int] | None:
    try:
        return label_checksums(labels_in(data, rows))
    except InputError:  # it holds none
        return None


def check_places(
    data: Any, rows: list[int], inputs: list[int] | int | None, labels: list[int] | None, given: Any
) -> None:
    """Refuse `data` in which the set's rows lie elsewhere than at `rows`, or in which their labels disagree.

    Args:
        inputs: the checksum of each row's input when it was herded, or one of the first eight.
        labels: those of the labels that the data then held.
        given: the labels that the set was given, which may correct some of the data's.
    """
    differs = same = False
    if isinstance(inputs, int):
        differs = checksum(data, rows[:8]) not in (None, inputs)
    elif inputs is not None and (found := input_checksums(data, rows)) is not None:
        lost = {old: row for row, old, new in zip(rows, inputs, found, strict=True) if old != new}
        differs, same, size = bool(lost), not lost, count_numbered(data)
        for row in progress(
            lattice(size, 0)[: SURE * size // len(lost) if lost else 0].tolist(),
            "checking the order",
            leave=False,
        ):
            if (was := lost.get(checksum(data, [row]) or 0)) is not None:
                raise InputError(f"the data is in another order: its row {was} is now row {row}, so {REMEDY}")
    if (labels is not None or given is not None) and (now := own_label_checksums(data, rows)) is not None:
        if _disagree(now, labels or label_checksums(given), exact=labels is not None and not same):
            raise InputError(f"the data's labels are not those of the test set's rows: {REMEDY}")
        differs &= len(set(now)) == 1
    if differs:
        warnings.warn(
            "the data's inputs differ from those that were herded, and no labels vouch for its order. "
            "Other preprocessing is fine, but if the rows or their order changed, herd them again.",
            stacklevel=3,
        )


def _disagree(now: list[int], before: list[int], exact: bool) -> bool:
    """Renamed classes agree, and so does one placeholder for all. Unless `exact`, some may be corrected."""
    pairs = pd.DataFrame({"now": now, "before": before})
    renamed = len(pairs.drop_duplicates()) == len(set(now)) == len(set(before)) <= len(now) / 2
    if now == before or renamed or len(set(now)) == 1:
        return False
    luck = float((pairs.now.value_counts(normalize=True) * pairs.before.value_counts(normalize=True)).sum())
    return exact or (luck > 0 and (pairs.now == pairs.before).mean() < luck + (1 - luck) / 3)
