"""The predictions of one or more models, brought onto the same rows and classes."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from alframe.data import Pool
from alframe.errors import InputError
from alframe.evaluation.diagnostics.labelled import positive_class
from alframe.labelling import preferences
from alframe.metrics import Metric, get_metric
from alframe.metrics.answers import OfAnswers
from alframe.metrics.base import OfClasses
from alframe.tables import Columns, Predictions, read_predictions
from alframe.tables.align import aligned
from alframe.tables.benchmark import Benchmark
from alframe.tables.harness import find_logs, holds_logs
from alframe.wording import command, counted, listed, quoted

MAX_MODELS = 1000
UNNAMED = "model 1"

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
    if not columns.named and any(map(holds_logs, sources.values())):
        find_logs(sources.values())  # a folder with none is the likelier mistake
        if metric not in (None, "", "mean", "ratio"):
            raise InputError(
                f"a benchmark's score is a mean: to choose which, say --score, not --metric {metric}"
            )
        benchmark = Benchmark.read(sources.values(), columns.scores)
        if metric == "mean" and benchmark.has_lists:
            raise InputError("this score has several marks a document, so leave out --metric and --bounds")
        return {"benchmark": benchmark.predictions()}
    if columns.scores:
        raise InputError("--score is for the logs of lm_eval; a column of scores is a --proxy")
    if not 0 < len(sources) <= MAX_MODELS:
        raise InputError(f"a study takes the predictions of 1 to {MAX_MODELS:,} models, not {len(sources)}")
    found = get_metric(metric) if metric else None
    regression, scored = None if found is None else found.regression, not isinstance(found, OfAnswers)
    if len(sources) > 1 and not scored:
        raise InputError(
            f"{metric} is of the labels alone, and each model's outputs need their own: start a study of each"
        )
    if columns.proxies and (len(sources) > 1 or any(isinstance(one, Pool) for one in sources.values())):
        raise InputError("proxies names columns of one file or DataFrame; a Pool takes its own proxies=")
    if columns.multilabel and not scored:
        raise InputError(f"the labels for {metric} are numbers, so leave out --multilabel")
    models = {
        name: Predictions.from_pool(source, regression)
        if isinstance(source, Pool)
        else read_predictions(source, regression, columns, scored)
        for name, source in sources.items()
    }
    if columns.multilabel and not first(models).multilabel:
        raise InputError("a multi-label study takes a Pool that was made with multilabel=True")
    return aligned(models) if len(models) > 1 else models


def first(models: Models) -> Predictions:
    """Any of the models, for the ids, classes and other columns that they share."""
    return next(iter(models.values()))


def same(models: Models, others: Models) -> bool:
    """Whether two sets of models say the same of the same rows, whatever the order of their classes."""
    if len(models) != len(others) or {*(first(models).classes or ())} != {*(first(others).classes or ())}:
        return False
    ordered = (model.with_classes(first(others).classes) for model in models.values())
    return all(map(_same, ordered, others.values()))


def _same(one: Predictions, other: Predictions) -> bool:
    """Logits are the same as their probabilities, which may differ in their last digits."""
    ours, theirs = (
        {key.replace("logits", "probs"): values for key, values in model.outputs.items()}
        for model in (one, other)
    )
    if not one.ids.equals(other.ids) or ours.keys() != theirs.keys():
        return False
    return all(
        np.allclose(np.asarray(one.pool.probs), np.asarray(other.pool.probs), rtol=1e-12, atol=0)
        if key == "probs"
        else np.array_equal(values, theirs[key], equal_nan=True)
        for key, values in ours.items()
    )


def understood(models: Models, metric: Metric, pair: Sequence[str] | None = None) -> tuple[str, ...]:
    """How the predictions were read, in sentences that would show their owner a misreading."""
    shared = first(models)
    pool, classes = shared.pool, shared.classes
    what = "predictions of quantities" if pool.predicts else "no predictions to score"
    if classes:
        many = "any number of " * pool.multilabel
        what = f"predictions of {many}{len(classes):,} class{'es' * (len(classes) > 1)}: {listed(classes)}"
    if shared.scores:
        what = "earlier models' results"
    rivals = f" from each of {len(models)} models" if len(models) > 1 else ""
    said = [f"Read {counted(len(shared.ids), 'row')}{rivals}, with {what}."]
    if pair:
        said.append(preferences.in_words(pair))
    elif isinstance(metric, OfAnswers):
        said.append(f"A label is {metric.space(pool)}.")
    elif classes:
        said += _positive(pool, classes, metric)
    if classes and len(classes) == 1 and not isinstance(metric, OfAnswers):
        said.append("Labellers can give only that class: allow the others with --add-class.")
    if pool.multilabel and "predictions" not in shared.outputs:
        said.append("A class is predicted where its probability is at least a half.")
    return (*said, *dict.fromkeys(remark for model in models.values() for remark in model.remarks))


def _positive(pool: Pool, classes: Sequence[str], metric: Metric) -> list[str]:
    if (code := positive_class(pool, metric)) is None:
        return []
    other = ""
    if isinstance(metric, OfClasses) and metric.name == metric.kind:
        other = f"; for the other, say --metric {command(f'{metric.kind}:{classes[1 - code]}')}"
    return [f"The positive class is {quoted(classes[code])}{other}."]
