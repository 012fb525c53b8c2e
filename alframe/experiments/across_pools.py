"""A suite's figures: each method over all pools, and against a reference.

Arrays are (1 + RESAMPLES, pools). Row 0 is the figure itself, and the rest bootstrap each pool's replicates.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy  # which loads scipy.stats, a slow import, only for a suite

from alframe.errors import InputError
from alframe.experiments.names import method_names
from alframe.experiments.summary import covered
from alframe.stats.intervals import t_score

RESAMPLES, SIGNIFICANCE = 1000, 0.05
Figures = dict[str, np.ndarray]


def summarise_suite(
    results: pd.DataFrame, keys: Sequence[str], reference: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """From one setting's `results`, a row for each method and number of labels; and the same by pool."""
    methods = results.drop_duplicates(about := [*keys, "strategy", "estimator", "baseline"])[about]
    results = results.merge(methods.assign(method=method_names(methods, keys)), "left", about)
    if reference not in (names := list(results.method.unique())):
        raise InputError(f"the reference {reference!r} has no results: choose from {names}, with resume=true")
    if results.groupby("method").pool.agg(frozenset).nunique() > 1:
        raise InputError("the jobs ran on different pools: run the sweep again in a new folder")
    tables, by_pool = [], []
    with np.errstate(all="ignore"):  # a method may be exact, or have no interval
        for _, runs in results.groupby("labels"):
            groups = dict(iter(runs.groupby("method", sort=False)))
            baseline = _means(runs[runs.baseline])
            figures = {name: _relative(_means(rows), baseline) for name, rows in groups.items()}
            efficiencies = np.nan_to_num([one["efficiency"] for one in figures.values()])
            ranks, points = scipy.stats.rankdata(-efficiencies, axis=0), []
            for (name, rows), rank in zip(groups.items(), ranks, strict=True):
                pools, ours = sorted(set(rows.pool)), figures[name]
                count = len(rows) // len(pools)
                point = {**rows.iloc[0][["method", *about, "labels"]], "replicates": count}
                by_pool.append(pd.DataFrame(point | {"pool": pools} | _with_bars(ours, count)))
                point |= {"pools": len(pools), "undefined": rows.estimate.isna().sum()}
                point |= _with_bars(_over_pools(ours) | {"rank": rank.mean(1)}, count)
                if name != reference:
                    point |= _against(ours["efficiency"] / figures[reference]["efficiency"], count)
                points.append(point | {"reference": reference})
            tables.append(_with_verdicts(pd.DataFrame(points)))
    return pd.concat(tables, ignore_index=True), pd.concat(by_pool, ignore_index=True)


def _means(runs: pd.DataFrame) -> Figures:
    """One method's means over replicates. Methods share their random seeds, so they share resamples too."""
    columns = {"mse": runs.error**2, "width": runs.high - runs.low, "random_mse": runs.random_mse}
    table = pd.DataFrame(columns | {"coverage": covered(runs) if runs.low.notna().any() else np.nan})
    means = []
    for place, (_, rows) in enumerate(table.groupby(runs.pool)):
        counts = np.random.default_rng(place).multinomial(len(rows), [1 / len(rows)] * len(rows), RESAMPLES)
        counts = np.vstack([np.ones(len(rows)), counts])
        means.append(counts @ rows.fillna(0).to_numpy(float) / (counts @ rows.notna().to_numpy(float)))
    return dict(zip(table, np.stack(means, axis=-1).transpose(1, 0, 2), strict=True))


def _relative(ours: Figures, baseline: Figures) -> Figures:
    random_mse = np.where(np.isnan(ours["random_mse"]), baseline["mse"], ours["random_mse"])
    width = ours["width"] / baseline["width"]
    return {
        "efficiency": (random_mse / ours["mse"]).astype(np.float32).astype(float),  # so that equals tie
        "width": width,
        "interval_worth": width**-2,  # a random sample's interval narrows as the root of its size
        "coverage": ours["coverage"],
    }


def _over_pools(figures: Figures) -> Figures:
    means = {name: np.exp(np.log(values).mean(1)) for name, values in figures.items() if name != "coverage"}
    return means | {
        "error": means["efficiency"] ** -0.5,
        "worst_efficiency": figures["efficiency"].min(1),
        "worst_width": figures["width"].max(1),
        "worst_coverage": figures["coverage"].min(1),
    }


def _with_bars(figures: Figures, replicates: int) -> dict[str, Any]:
    quantile = t_score(0.95, replicates - 1)
    bars = {f"{name}_bar": quantile * _standard_error(one, replicates) for name, one in figures.items()}
    return {name: one[0] for name, one in figures.items()} | bars


def _standard_error(values: np.ndarray, replicates: int) -> Any:
    return values[1:].std(0) * np.sqrt(np.divide(replicates, replicates - 1))


def _against(ratios: np.ndarray, replicates: int) -> dict[str, Any]:
    """Two t-tests of the mean log ratio: with the pools as the sample, and with these pools held fixed."""
    logs, pools = np.log(ratios), ratios.shape[1]
    mean = logs.mean(1)
    between = np.sqrt(((logs[0] - mean[0]) ** 2).sum() / (pools * (pools - 1)))
    return _with_bars({"ratio": np.exp(mean)}, replicates) | {
        "wins": (logs[0] > 0).sum(),
        "p": 2 * scipy.stats.t.sf(abs(mean[0]) / between, pools - 1),
        "p_these_pools": 2
        * scipy.stats.t.sf(abs(mean[0]) / _standard_error(mean, replicates), replicates - 1),
    }


def _with_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    if "ratio" not in table:
        return table
    table = table.assign(p=holm(table.p), p_these_pools=holm(table.p_these_pools))
    side = pd.Series(np.where(table.ratio > 1, "better", "worse"))
    verdict = (side + " on these pools").where(table.p_these_pools < SIGNIFICANCE, "no clear difference")
    return table.assign(verdict=side.where(table.p < SIGNIFICANCE, verdict).where(table.wins.notna()))


def holm(p: pd.Series) -> pd.Series:
    """P-values that allow for their number (Holm 1979).

    >>> holm(pd.Series([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    rising = p.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p.index)
