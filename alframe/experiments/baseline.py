"""The random baseline, computed once for all the jobs of a sweep that share it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from alframe import __version__
from alframe.atomic import replacing
from alframe.experiments.records import BASELINES
from alframe.experiments.runner import Experiment


def shared_baseline(experiment: Experiment, sweep: Path, setting: Any) -> pd.DataFrame:
    """The baseline's results. `setting` is all that they depend on, as JSON's types."""
    name = hashlib.sha256(json.dumps([__version__, setting], sort_keys=True).encode()).hexdigest()[:16]
    path = sweep / BASELINES / f"{name}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            results = experiment.baseline().run()
            with replacing(path) as temporary:
                results.to_parquet(temporary)
    return pd.read_parquet(path)
