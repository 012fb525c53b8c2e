"""The tables and plots that end a job or a sweep."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from alframe.errors import InputError
from alframe.experiments.across_pools import summarise_suite
from alframe.experiments.names import changes_method
from alframe.experiments.plots import plot_suite, plot_summary, save
from alframe.experiments.records import RESULTS, SUMMARY, Jobs
from alframe.experiments.summary import summarise
from alframe.experiments.tables import tabulate

COLUMNS = ("strategy", "estimator")  # groups that the results name already


def write_report(folder: Path, jobs: Jobs, swept: Sequence[str], reference: str | None = None) -> str:
    """Write the summary and plot of finished `jobs`, and return their tables as text.

    Jobs that differ only in a seed are more replicates of one experiment.
    """
    swept = [key for key in swept if key.removesuffix("._target_") not in COLUMNS]
    keys = [key for key in swept if key.rpartition(".")[2] != "seed"]
    settings: dict[tuple[str | None, ...], list[pd.DataFrame]] = {}
    for job, record in jobs.items():
        setting = tuple(record.overrides.get(key) for key in keys if not changes_method(key))
        values = {key: record.overrides.get(key) for key in swept}
        settings.setdefault(setting, []).append(_results(job, values))
    results = [_pooled(tables, swept) for tables in settings.values()]
    if all(suites := ["pool" in one for one in results]):
        both = [summarise_suite(one, keys, str(reference or "random")) for one in results]
        summary, by_pool = (pd.concat(parts, ignore_index=True) for parts in zip(*both, strict=True))
        by_pool.to_csv(folder / "pools.csv", index=False)
        figure = plot_suite(summary, by_pool, keys, {job.config["level"] for job in jobs.values()})
    elif any(suites):
        raise InputError("a suite and a single problem share no table: each job's folder has its own")
    else:
        summary = _with_numbers(pd.concat([summarise(one, keys) for one in results], ignore_index=True), keys)
        figure = plot_summary(summary, keys)
    summary.to_csv(folder / SUMMARY, index=False)
    tables = tabulate(summary, keys)
    (folder / "summary.md").write_text("".join(f"{table.markdown()}\n\n" for table in tables), "utf-8")
    (folder / "summary.tex").write_text("".join(f"{table.latex()}\n\n" for table in tables), "utf-8")
    save(figure, folder / "plot")
    return "\n\n".join([*(table.text() for table in tables), f"Results and plot: {folder}"])


def _with_numbers(summary: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    for key in keys:
        numbers = pd.to_numeric(summary[key], errors="coerce")
        if numbers.count() == summary[key].count():
            summary[key] = numbers
    return summary


def _results(job: Path, values: dict[str, str | None]) -> pd.DataFrame:
    """A job's results, with a column for each swept key. The baseline has no value for a method's keys."""
    results = pd.read_csv(job / RESULTS, converters={"strategy": str, "pool": str})
    if "pool" in results:  # a part that is left to the default may differ by pool, and is still one method
        for column in COLUMNS:
            results[column] = results.groupby("baseline")[column].transform(
                lambda names: "/".join(names.unique())
            )
    for key, value in values.items():
        results[key] = pd.Series(
            value, results.index[~(results.baseline & changes_method(key))], dtype=object
        )
    results.loc[results.baseline, "strategy"] = "random"
    return results


def _pooled(tables: list[pd.DataFrame], swept: list[str]) -> pd.DataFrame:
    """One setting's methods side by side, with its baseline once and last."""
    results = pd.concat(tables, ignore_index=True)
    run = [*swept, *COLUMNS, "baseline", "pool", "replicate", "labels"]
    results = results.drop_duplicates([column for column in run if column in results])
    return results.sort_values("baseline", kind="stable")
