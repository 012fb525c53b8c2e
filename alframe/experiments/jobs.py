"""One Hydra job: runs its experiment, writes its report, and leaves a record of how it went."""

import hashlib
import json
import os
import sys
import traceback
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from filelock import FileLock
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from alframe.atomic import replacing
from alframe.errors import InputError, choose
from alframe.experiments.cache import cached
from alframe.experiments.config import make_experiments, unused_part
from alframe.experiments.names import METHOD_GROUPS
from alframe.experiments.problems.suite import naming
from alframe.experiments.records import BASELINES, RESULTS, SUMMARY, JobRecord
from alframe.experiments.report import write_report
from alframe.experiments.runner import Experiment
from alframe.experiments.tables import COLUMNS, SUITE_COLUMNS
from alframe.progress import progress
from alframe.wording import show


def run_job(config: DictConfig, launch: str, number: int, shared: set[str]) -> float | None:
    """The job's headline figure, or None if it failed or has no such figure.

    A failure goes into the record, so that every launcher reports it alike and the sweep goes on.
    Optuna takes None for a failed trial, where NaN would end its sweep.

    Args:
        shared: keys that are set for all the jobs of the sweep, and which this one may have no use for.
    """
    hydra = HydraConfig.get()
    folder, figure = Path(hydra.runtime.output_dir), None
    typed: Any = OmegaConf.to_container(hydra.overrides.task)  # with no ${...} resolved
    values = {one.key_or_group: one.value() for one in OverridesParser.create().parse_overrides(typed)}
    overrides = {key: "null" if value is None else str(value) for key, value in values.items()}
    record = JobRecord(launch, overrides, number)
    # A worker may lack the working directory on its path, which is where a user's own classes are.
    if hydra.runtime.cwd not in sys.path:
        sys.path.insert(0, hydra.runtime.cwd)
    try:
        # Even under hydra.job.chdir, since a data set may open a relative path at any time.
        with chdir(hydra.runtime.cwd):
            with FileLock(folder / ".job.lock"):
                if (other := JobRecord.read(folder)) and other.launch == launch and other.number != number:
                    (folder := folder / f".refused-{number}").mkdir(exist_ok=True)
                    raise InputError(
                        f"job {other.number} has its folder: put ${{hydra.job.num}} in hydra.sweep.subdir"
                    )
                record = _configured(record, _resolved(config), shared)
                finished = record.config["resume"] and record.is_finished_in(folder)
                replace(record, cut_off=not finished).write(folder)
            if finished:
                print(f"{folder} is finished already", file=sys.stderr)
            else:
                _run(record, hydra, folder)
            if hydra.mode != RunMode.MULTIRUN:
                show(f"\n{write_report(folder, {folder: record}, (), record.config.get('reference'))}")
            elif not (finished and (folder / SUMMARY).exists()):
                write_report(folder, {folder: record}, ())
            figure = _headline(folder, record.config["objective"])
    except Exception as error:
        record = _failed(record, error)
    record.write(folder)
    return figure


def _configured(record: JobRecord, config: dict[str, Any], shared: set[str]) -> JobRecord:
    """`record` with its `config`, less the `shared` keys that its classes do not take."""
    if not isinstance(config["resume"], bool):
        raise InputError(f"resume must be true or false, not {config['resume']!r}")
    choose({**COLUMNS, **SUITE_COLUMNS, "rmse": ""}, config["objective"] or "error", "objective")
    foreign = {key: part for key in shared if (part := unused_part(config, key))}
    for node, name in foreign.values():
        node.pop(name, None)
    overrides = {key: value for key, value in record.overrides.items() if key not in foreign}
    return replace(record, config=config, overrides=overrides)


def _failed(record: JobRecord, error: Exception) -> JobRecord:
    cause: BaseException | None = error
    while cause is not None:
        # submitit's signal handler raises this wherever the job is, so it may be wrapped as the oracle's.
        if type(cause).__name__ == "UncompletedJobError":
            limit = "it reached the launcher's time limit: raise hydra.launcher.timeout_min"
            return replace(record, mistake=limit, cut_off=True)
        cause = cause.__cause__
    if isinstance(error, InputError):
        return replace(record, mistake=" ".join(str(error).split()))
    return replace(record, crash="".join(traceback.format_exception(error)))


def _headline(folder: Path, objective: str | None) -> float | None:
    """At the full budget, for the job's own method, which comes before the baseline."""
    row = pd.read_csv(folder / SUMMARY).query("labels == labels.max()").iloc[0]
    objective = objective or ("spent" if "spent" in row else "error")
    if objective not in row:
        raise InputError(f"this job has no {objective}: leave objective out, or choose another")
    return float(row[objective]) if pd.notna(row[objective]) else None


def _resolved(config: DictConfig) -> dict[str, Any]:
    try:
        return json.loads(json.dumps(OmegaConf.to_container(config, resolve=True, throw_on_missing=True)))
    except MissingMandatoryValue as error:
        raise InputError(f"this experiment needs {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise InputError(str(error).partition("\n")[0]) from error


def _run(record: JobRecord, hydra: HydraConf, folder: Path) -> None:
    sweep = Path(hydra.sweep.dir) if hydra.mode == RunMode.MULTIRUN else None
    if sweep and not hydra.launcher._target_.endswith("BasicLauncher"):
        torch.set_num_threads(min(torch.get_num_threads(), _threads(hydra.launcher)))
    experiments = make_experiments(record.config, hydra.runtime.choices["strategy"], set(record.overrides))
    if not sweep:
        names = dict.fromkeys(["random", *(one.name for one in experiments.values())])
        choose(names, record.config.get("reference") or "random", "reference")
    setting = {key: value for key, value in record.settings.items() if key not in METHOD_GROUPS}
    tables = {}
    for pool in progress(experiments, unit="pool", leave=False, disable=len(experiments) == 1 or None):
        with naming(pool):
            tables[pool] = _beside_baseline(experiments[pool], sweep, [record.version, setting, pool])
    results = tables[""] if "" in tables else pd.concat(tables, names=["pool"]).reset_index("pool")
    with replacing(folder / RESULTS) as path:
        results.to_csv(path, index=False)


def _beside_baseline(experiment: Experiment, sweep: Path | None, setting: Any) -> pd.DataFrame:
    """A sweep's jobs share a baseline if they have the same `setting`, which is all that it depends on."""
    tables = [] if experiment.is_baseline else [experiment.run().assign(baseline=False)]
    if sweep:
        digest = hashlib.sha256(json.dumps(setting, sort_keys=True).encode()).hexdigest()[:16]
        path = sweep / BASELINES / f"{digest}.parquet"
        baseline = pd.read_parquet(cached(path, lambda file: experiment.baseline().run().to_parquet(file)))
    else:
        baseline = experiment.baseline().run()
    name = "baseline" if experiment.name == "random" else "random"
    baseline = baseline.assign(strategy=experiment.name if experiment.is_baseline else name, baseline=True)
    return pd.concat([*tables, baseline], ignore_index=True)


def _threads(launcher: DictConfig) -> int:
    """A parallel job's share of the cores. Left alone, torch takes them all in every job."""
    if launcher.get("n_jobs", 0) > 0:
        return max(1, (os.cpu_count() or 1) // launcher.n_jobs)
    return launcher.get("cpus_per_task") or 1
