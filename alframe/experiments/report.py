"""The one table and plot that end a job or a sweep."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from alframe.experiments.plots import METHOD_KEYS, plot_summary
from alframe.experiments.records import PLOT, RECORD, RESULTS, JobRecord
from alframe.experiments.summary import format_table, summarise

SUMMARY = "summary.csv"
COLUMNS = ("strategy", "estimator")  # groups that the results name already
Jobs = dict[Path, JobRecord]


def find_jobs(folder: Path, launch: str) -> Jobs:
    """The jobs under `folder` that ended in this launch, in the order of their numbers."""
    folders = sorted((path.parent for path in folder.rglob(RECORD)), key=lambda job: (len(job.name), job))
    return {job: record for job in folders if (record := JobRecord.read(job)).launch == launch}


def write_report(folder: Path, jobs: Jobs, swept: Sequence[str]) -> str:
    """Write the summary and plot of the jobs that succeeded, and return their table."""
    keys = [key for key in swept if key.removesuffix("._target_") not in COLUMNS]
    summaries = [
        _job_summary(job, {key: record.overrides.get(key) for key in keys})
        for job, record in jobs.items()
        if not record.failure
    ]
    summary = _in_order(pd.concat(summaries, ignore_index=True), keys)
    summary.to_csv(folder / SUMMARY, index=False)
    if folder not in jobs:
        plot_summary(summary, keys, folder / PLOT)
    return format_table(summary, keys)


def _job_summary(job: Path, setting: dict[str, str | None]) -> pd.DataFrame:
    summary = summarise(pd.read_csv(job / RESULTS, converters={"strategy": str}))
    for key, value in setting.items():
        summary.loc[~summary.baseline if key.startswith(METHOD_KEYS) else summary.index, key] = value
    summary.loc[summary.baseline, "strategy"] = "random"
    return summary


def _in_order(summary: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Each setting's methods side by side, with its baseline once and last."""
    summary = summary.drop_duplicates([*keys, "strategy", "estimator", "baseline", "labels"])
    for key in keys:
        numbers = pd.to_numeric(summary[key], errors="coerce")
        if numbers.count() == summary[key].count():
            summary = summary.assign(**{key: numbers})
    settings = [key for key in keys if not key.startswith(METHOD_KEYS)]
    first_seen = summary.groupby(settings, sort=False, dropna=False).ngroup() if settings else 0
    return summary.loc[(2 * first_seen + summary.baseline).sort_values(kind="stable").index]
