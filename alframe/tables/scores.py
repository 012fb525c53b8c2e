"""Cheap scores in a file: a study's proxies, and an experiment's beside their true labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.columns import Columns
from alframe.tables.formats import ANY, read_table, reading
from alframe.tables.table import Table, listed, quoted


def proxy_columns(table: Table, names: Sequence[str]) -> dict[str, str]:
    """The columns given as proxies, by their own names. One name may stand for a vector or a record."""
    found: list[str] = []
    for name in names:
        found += table.prefixed(f"{name.lower()}.").values() or [table.called(name, "for a proxy")]
    return {column: column for column in found}


def read_proxies(table: Table, columns: Sequence[str]) -> np.ndarray:
    """(N, k) scores, with NaN for each gap. A verdict of true or yes is 1, and of false or no is 0."""
    scores = []
    for name in columns:
        text = pc.replace_substring_regex(table.text(name), "(?i)^(true|yes)$", "1")
        text = pc.replace_substring_regex(text, "(?i)^(false|no)$", "0")
        verdicts = not text.equals(table.text(name))
        scores.append((replace(table, columns={name: text}) if verdicts else table).with_gaps(name))
        table.require(~np.isinf(scores[-1]), name, "is not finite: leave a missing score blank")
        if np.isnan(scores[-1]).all():
            raise InputError(f"{table.source}: the proxy {quoted(name)} has no scores")
    return np.stack(scores, axis=1)


def read_ratings(
    path: Path, label: str, proxies: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, list[float] | None]:
    """The (N,) ratings, the (N, k) proxies, and an npz's `bounds`."""
    if path.suffix == ".npz":
        arrays = _arrays(path, [label, *proxies])
        if arrays[label].ndim != 1 or any(arrays[name].shape[:1] != arrays[label].shape for name in proxies):
            raise InputError(f"{path}: {label} must hold one rating a row, and each proxy as many rows")
        bounds = arrays["bounds"].tolist() if "bounds" in arrays else None
        return arrays[label], np.column_stack([arrays[name] for name in proxies]), bounds
    table = read_table(path, Columns(proxies=[label, *proxies]).layout())
    ratings = table.numbers(table.called(label, "of ratings"))
    return ratings, read_proxies(table, [*proxy_columns(table, proxies)]), None


def read_results(path: Path) -> np.ndarray:
    """(items, models) from an npz's `correct`."""
    results = _arrays(path, ["correct"])["correct"]
    if results.ndim != 2:
        raise InputError(f"{path}: correct must be items by models, not of shape {results.shape}")
    return results


def _arrays(path: Path, names: Sequence[str]) -> Mapping[str, np.ndarray]:
    with reading(path, ANY), np.load(path, allow_pickle=False) as archive:
        if missing := [name for name in names if name not in archive]:
            raise InputError(f"{path} has no array {quoted(missing[0])}: it has {listed(archive.files)}")
        return {name: archive[name].astype(float) for name in {*names, "bounds"} if name in archive}
