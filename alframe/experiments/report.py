"""The one table and plot that end a job or a sweep."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from alframe.experiments.plots import plot_summary
from alframe.experiments.records import PLOT, RESULTS, Jobs
from alframe.experiments.summary import changes_method, format_table, summarise

SUMMARY = "summary.csv"
COLUMNS = ("strategy", "estimator")  # groups that the results name already


def write_report(folder: Path, jobs: Jobs, swept: Sequence[str]) -> str:
    """Write the summary and plot of the jobs that succeeded, and return their table.

    Jobs that differ only in a seed are more replicates of one experiment.
    """
    swept = [key for key in swept if key.removesuffix("._target_") not in COLUMNS]
    keys = [key for key in swept if key.rpartition(".")[2] != "seed"]
    settings: dict[tuple[str | None, ...], list[pd.DataFrame]] = {}
    for job, record in jobs.items():
        if not record.failure:
            setting = tuple(record.overrides.get(key) for key in keys if not changes_method(key))
            settings.setdefault(setting, []).append(
                _results(job, {key: record.overrides.get(key) for key in swept})
            )
    summary = pd.concat(
        [summarise(_pooled(tables, swept), keys) for tables in settings.values()], ignore_index=True
    )
    for key in keys:
        numbers = pd.to_numeric(summary[key], errors="coerce")
        if numbers.count() == summary[key].count():
            summary[key] = numbers
    summary.to_csv(folder / SUMMARY, index=False)
    if folder not in jobs:
        plot_summary(summary, keys, folder / PLOT)
    return format_table(summary, keys)


def _results(job: Path, values: dict[str, str | None]) -> pd.DataFrame:
    """A job's results, with a column for each swept key. The baseline has no value for a method's keys."""
    results = pd.read_csv(job / RESULTS, converters={"strategy": str})
    for key, value in values.items():
        results[key] = pd.Series(
            value, results.index[~(results.baseline & changes_method(key))], dtype=object
        )
    results.loc[results.baseline, "strategy"] = "random"
    return results


def _pooled(tables: list[pd.DataFrame], swept: list[str]) -> pd.DataFrame:
    """One setting's methods side by side, with its baseline once and last."""
    results = pd.concat(tables, ignore_index=True)
    results = results.drop_duplicates([*swept, *COLUMNS, "baseline", "replicate", "labels"])
    return results.sort_values("baseline", kind="stable")
