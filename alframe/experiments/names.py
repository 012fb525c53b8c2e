"""Short names for methods, settings and files, to title plots and tables with."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath

import pandas as pd

METHOD_GROUPS = ("strategy", "estimator", "batch_size")
"""The keys that change the method, and leave the random baseline as it was."""


def changes_method(key: str) -> bool:
    return key.partition(".")[0] in METHOD_GROUPS


def short_paths(paths: Iterable[str]) -> dict[str, str]:
    """Each path's stem, or as much of its end as tells them all apart.

    >>> [*short_paths(["runs/a/test.npz", "runs/b/test.npz"]).values()]
    ['a/test', 'b/test']
    """
    parts = {path: PurePath(path).parts for path in paths}
    for depth in range(1, max(map(len, parts.values()), default=0) + 1):
        names = {path: os.path.splitext("/".join(its[-depth:]))[0] for path, its in parts.items()}  # noqa: PTH122
        if len(set(names.values())) == len(names):
            return names
    return {path: path for path in parts}


def setting_names(rows: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    """Each row's values of `keys`, as in "dim=2 path=cifar10"."""
    ends = [key.removesuffix("._target_").rpartition(".")[2] for key in keys]
    words = []
    for key, end in zip(keys, ends, strict=True):
        values = {
            row: f"{one:g}" if isinstance(one, float) else str(one) for row, one in rows[key].dropna().items()
        }
        short = short_paths(values.values()) if any(os.sep in value for value in values.values()) else {}
        name = end if ends.count(end) == 1 else key
        words.append({row: f"{name}={short.get(value, value)}" for row, value in values.items()})
    return pd.Series([" ".join(one[row] for one in words if row in one) for row in rows.index], rows.index)


def method_names(rows: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    """Each row's strategy, with the swept settings and the estimator that tell it from its namesakes."""
    variants = [key for key in keys if changes_method(key)]
    shared = (rows.groupby("strategy").estimator.transform("nunique") > 1) | (rows.strategy == "random")
    rows = rows.assign(estimator=rows.estimator.where(shared & ~rows.baseline))
    return (rows.strategy + " " + setting_names(rows, [*variants, "estimator"])).str.strip()
