"""One Hydra job: runs its experiment unless that is done already, and leaves a record of how it went."""

import json
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from alframe.atomic import replacing
from alframe.errors import InputError
from alframe.experiments.baseline import shared_baseline
from alframe.experiments.config import METHOD_GROUPS, make_experiment
from alframe.experiments.plots import plot_summary
from alframe.experiments.records import PLOT, RESULTS, JobRecord
from alframe.experiments.summary import summarise


def run_job(config: DictConfig, launch: str, number: int) -> None:
    """A failure goes into the record, so that every launcher reports it alike and the sweep goes on."""
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    typed: Any = OmegaConf.to_container(hydra.overrides.task)  # with no ${...} resolved
    overrides = OverridesParser.create().parse_overrides(typed)
    values = {one.key_or_group: one.value() for one in overrides}
    record = JobRecord(
        launch, {key: "null" if value is None else str(value) for key, value in values.items()}, number
    )
    try:
        # Even under hydra.job.chdir, since a data set may open a relative path at any time.
        with chdir(hydra.runtime.cwd):
            settings = _resolved(config)
            record = replace(record, config=settings, files=dict(_stamps(settings)))
            if hydra.mode == RunMode.MULTIRUN and record.is_finished_in(folder):
                print(f"{folder} is finished already", file=sys.stderr)
            else:
                replace(record, cut_off=True).write(folder)
                _run(record, hydra, folder)
    except InputError as error:
        record = replace(record, mistake=" ".join(str(error).split()))
    except Exception:
        record = replace(record, crash=traceback.format_exc())
    record.write(folder)


def _resolved(config: DictConfig) -> dict[str, Any]:
    try:
        return json.loads(json.dumps(OmegaConf.to_container(config, resolve=True, throw_on_missing=True)))
    except MissingMandatoryValue as error:
        raise InputError(f"this experiment needs {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise InputError(str(error).partition("\n")[0]) from error


def _stamps(node: Any) -> Iterator[tuple[str, int]]:
    """When each of the user's files that the config names, by path or as a module, was last changed."""
    if isinstance(node, dict):
        for value in node.values():
            yield from _stamps(value)
    elif isinstance(node, str):
        for path in (node, node.rpartition(".")[0].replace(".", "/") + ".py"):
            if os.path.isfile(path) and not path.startswith("alframe/"):  # noqa: PTH113 - takes any text
                yield path, Path(path).stat().st_mtime_ns


def _run(record: JobRecord, hydra: HydraConf, folder: Path) -> None:
    # A console script's path lacks the working directory, which is where a user's own classes are.
    if hydra.runtime.cwd not in sys.path:
        sys.path.insert(0, hydra.runtime.cwd)
    if hydra.mode == RunMode.MULTIRUN and not hydra.launcher._target_.endswith("BasicLauncher"):
        torch.set_num_threads(min(torch.get_num_threads(), _threads(hydra.launcher)))
    experiment = make_experiment(record.config, hydra.runtime.choices["strategy"], set(record.overrides))
    tables = [] if experiment.is_baseline else [experiment.run().assign(baseline=False)]
    if hydra.mode == RunMode.MULTIRUN:
        setting = {key: value for key, value in record.config.items() if key not in METHOD_GROUPS}
        baseline = shared_baseline(experiment, Path(hydra.sweep.dir), [setting, dict(_stamps(setting))])
    else:
        baseline = experiment.baseline().run()
    name = "baseline" if experiment.name == "random" else "random"
    baseline = baseline.assign(strategy=experiment.name if experiment.is_baseline else name, baseline=True)
    results = pd.concat([*tables, baseline], ignore_index=True)
    with replacing(folder / RESULTS) as path:
        results.to_csv(path, index=False)
    plot_summary(summarise(results), [], folder / PLOT)


def _threads(launcher: DictConfig) -> int:
    """A parallel job's share of the cores. Left alone, torch takes them all in every job."""
    if launcher.get("n_jobs", 0) > 0:
        return max(1, (os.cpu_count() or 1) // launcher.n_jobs)
    return launcher.get("cpus_per_task") or 1
