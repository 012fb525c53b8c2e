"""The predictions of one or more models, brought onto the same rows and classes."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from alframe.core import Pool
from alframe.errors import InputError
from alframe.tables import Predictions, read_predictions
from alframe.tables.align import aligned

MAX_MODELS = 20

Models = Mapping[str, Predictions]


def named(sources: Any) -> dict[str, Any]:
    """Each source of predictions by its model's name. A file's name is the shortest that tells it apart."""
    if isinstance(sources, Mapping):
        return {str(name): source for name, source in sources.items()}
    sources = sources if isinstance(sources, list | tuple) else [sources]
    if not all(isinstance(source, str | PathLike) for source in sources):
        return {f"model {number}": source for number, source in enumerate(sources, start=1)}
    paths = [Path(source) for source in sources]
    for names in ([path.stem for path in paths], [path.name for path in paths], list(map(str, paths))):
        if len(set(names)) == len(paths):
            return dict(zip(names, paths, strict=True))
    raise InputError(f"{max(paths, key=paths.count)} is given twice")


def read_models(sources: Mapping[str, Any], regression: bool | None) -> Models:
    if not 0 < len(sources) <= MAX_MODELS:
        raise InputError(f"a study takes the predictions of 1 to {MAX_MODELS} models, not {len(sources)}")
    models = {
        name: Predictions.from_pool(source, regression)
        if isinstance(source, Pool)
        else read_predictions(source, regression)
        for name, source in sources.items()
    }
    return aligned(models) if len(models) > 1 else models


def first(models: Models) -> Predictions:
    """Any of the models, for the ids, classes and other columns that they share."""
    return next(iter(models.values()))


def same(models: Models, others: Models) -> bool:
    """Whether two sets of models say the same of the same rows."""
    return len(models) == len(others) and all(
        one.ids.equals(other.ids)
        and one.classes == other.classes
        and one.outputs.keys() == other.outputs.keys()
        and all(np.array_equal(values, other.outputs[key]) for key, values in one.outputs.items())
        for one, other in zip(models.values(), others.values(), strict=True)
    )
