"""The predictions of one or more models, brought onto the same rows and classes."""

import shlex
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from alframe.core import Pool
from alframe.errors import InputError
from alframe.labelling.files import counted
from alframe.metrics import get_metric
from alframe.tables import Columns, Predictions, read_predictions
from alframe.tables.align import aligned
from alframe.tables.table import listed, quoted

MAX_MODELS = 20
OF_ONE_CLASS = ("precision", "recall", "f1", "roc_auc", "average_precision")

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


def read_models(sources: Mapping[str, Any], metric: str | None, columns: Columns) -> Models:
    if not 0 < len(sources) <= MAX_MODELS:
        raise InputError(f"a study takes the predictions of 1 to {MAX_MODELS} models, not {len(sources)}")
    regression = get_metric(metric).regression if metric else None
    models = {
        name: Predictions.from_pool(source, regression)
        if isinstance(source, Pool)
        else read_predictions(source, regression, columns)
        for name, source in sources.items()
    }
    return aligned(models) if len(models) > 1 else models


def first(models: Models) -> Predictions:
    """Any of the models, for the ids, classes and other columns that they share."""
    return next(iter(models.values()))


def same(models: Models, others: Models) -> bool:
    """Whether two sets of models say the same of the same rows, whatever the order of their classes."""
    if len(models) != len(others) or {*(first(models).classes or ())} != {*(first(others).classes or ())}:
        return False
    ordered = (model.with_classes(first(others).classes) for model in models.values())
    return all(
        one.ids.equals(other.ids)
        and one.outputs.keys() == other.outputs.keys()
        and all(
            np.array_equal(values, other.outputs[key], equal_nan=True) for key, values in one.outputs.items()
        )
        for one, other in zip(ordered, others.values(), strict=True)
    )


def understood(models: Models, metric: str) -> tuple[str, ...]:
    """How the predictions were read, in sentences that would show their owner a misreading."""
    shared = first(models)
    classes, (kind, _, chosen) = shared.classes, metric.partition(":")
    what = (
        "quantities"
        if classes is None
        else f"{len(classes):,} class{'es' * (len(classes) > 1)}: {listed(classes)}"
    )
    rivals = f" from each of {len(models)} models" if len(models) > 1 else ""
    said = [f"Read {counted(len(shared.ids), 'row')}{rivals}, with predictions of {what}."]
    if classes and (chosen or len(classes) == 2):
        other = f"; for the other, say --metric {shlex.quote(f'{kind}:{classes[0]}')}" * (
            metric in OF_ONE_CLASS
        )
        said.append(f"The positive class is {quoted(chosen or classes[1])}{other}.")
    return (*said, *dict.fromkeys(remark for model in models.values() for remark in model.remarks))
