"""Cheap scores in a file: a study's proxies, and an experiment's beside their true labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.columns import Columns
from alframe.tables.formats import read_table, reading
from alframe.tables.names import NUMBER, Names, meaning
from alframe.tables.table import ANY, GAPS, TEXT, Table, as_text, column_called, looks_numeric
from alframe.wording import command, listed, quoted

VERDICTS: tuple[dict[str, float], ...] = (
    {"true": 1, "yes": 1, "y": 1, "pass": 1, "passed": 1, "correct": 1, "success": 1, "partial": 0.5}
    | {"false": 0, "no": 0, "n": 0, "fail": 0, "failed": 0, "incorrect": 0, "failure": 0},
    {"c": 1, "p": 0.5, "i": 0, "n": 0},  # Inspect's correct, partial, incorrect and no answer
)


def as_verdicts(cells: Sequence[str]) -> list[str]:
    """The cells with their verdicts as numbers. A P with no C or I beside it is unclear, and stays.

    >>> as_verdicts(["PASS", "Fail.", "0.5", ""]), as_verdicts(["C", "P"]), as_verdicts(["P", "F"])
    (['1', '0', '0.5', ''], ['1', '0.5'], ['P', 'F'])
    """
    words = {cell: cell.lower().rstrip(".") for cell in cells if cell[:1].isalpha()}
    said = {*words.values()} - {*GAPS}
    scores = max(VERDICTS, key=lambda scores: len(said & scores.keys()))
    if "p" in said and not said & {"c", "i"}:
        return [*cells]
    return [f"{scores[words[cell]]:g}" if words.get(cell) in scores else cell for cell in cells]


def proxy_columns(table: Table, names: Sequence[str]) -> dict[str, str]:
    """The columns given as proxies, by their own names. One name may stand for a vector or a record."""
    found: list[str] = []
    for name in names:
        found += table.prefixed(f"{name.lower()}.").values() or [table.called(name, "for a proxy")]
    return {column: column for column in found}


def read_proxies(table: Table, names: Sequence[str], columns: Columns) -> np.ndarray:
    """(N, k) scores, with NaN for each gap or mark of failure."""
    scales, failures = (_by_proxy(names, columns, key) for key in ("proxy_scales", "proxy_failures"))
    return np.stack(
        [_scores(table, name, scales.get(name, ()), failures.get(name, ())) for name in names], axis=1
    )


def scale_ends(names: Sequence[str], columns: Columns) -> dict[str, list[float]]:
    """For each proxy with a declared scale, the scores that stand for the lowest and the highest rating."""
    return {name: _ends(points) for name, points in _by_proxy(names, columns, "proxy_scales").items()}


def _ends(points: Sequence[str]) -> list[float]:
    numeric = all(map(NUMBER.fullmatch, points))
    return [float(points[0]), float(points[-1])] if numeric else [0.0, len(points) - 1.0]


def _by_proxy(names: Sequence[str], columns: Columns, key: str) -> dict[str, tuple[str, ...]]:
    found = {}
    for name, values in getattr(columns, key).items():
        if (column := column_called(names, name)) is None:
            raise InputError(f"{quoted(name)} has a scale or a mark of failure, but is no --proxy")
        found[column] = values
    return found


def _scores(table: Table, name: str, scale: Sequence[str], failures: Sequence[str]) -> np.ndarray:
    scores = None if failures or scale else table.with_gaps(name)
    if (
        scores is None
        or not _are_gaps(table.only(name).take(np.flatnonzero(np.isnan(scores))).text(name)).all()
    ):
        scores = _recoded(table, name, scale, failures).with_gaps(name)
    table.require(~np.isinf(scores), name, "is not finite: leave a missing score blank")
    if np.isnan(scores).all():
        raise InputError(f"{table.source}: the proxy {quoted(name)} has no scores")
    low, high = sorted(_ends(scale)) if scale else (-np.inf, np.inf)
    table.require(~((scores < low) | (scores > high)), name, f"is outside its scale: {_if_failed(name)}")
    return scores


def _recoded(table: Table, name: str, scale: Sequence[str], failures: Sequence[str]) -> Table:
    """With the column's words as numbers, and its marks of failure as gaps."""
    cells, failed = table.text(name).dictionary_encode(), {*map(meaning, failures)}
    distinct = ["" if failed and meaning(cell) in failed else cell for cell in cells.dictionary.to_pylist()]
    if all(map(NUMBER.fullmatch, scale)):
        distinct = as_verdicts(distinct)
    else:
        points = Names(scale)
        distinct = [
            str(scale.index(found[0])) if (found := points.meant(cell)) else cell for cell in distinct
        ]
    text = pa.array(distinct, TEXT)
    table.require(
        (looks_numeric(text) | _are_gaps(text))[cells.indices],
        name,
        f"is not a number: {_if_failed(name)}; "
        f"or list the words, lowest first, as in {command('--proxy-scale', f'{name}=bad,fair,good')}",
    )
    return (
        table if text.equals(cells.dictionary) else replace(table, columns={name: text.take(cells.indices)})
    )


def _are_gaps(text: pa.Array) -> np.ndarray:
    return np.asarray(pc.is_in(pc.utf8_lower(text), pa.array(GAPS, TEXT)))


def _if_failed(name: str) -> str:
    return f"if it marks a failed call, say {command('--proxy-failure', f'{name}=MARK')}"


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
    column = table.called(label, "of ratings")
    ratings = replace(table, columns={column: as_text(as_verdicts(table.text(column).to_pylist()))}).numbers(
        column
    )
    return ratings, read_proxies(table, [*proxy_columns(table, proxies)], Columns()), None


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
