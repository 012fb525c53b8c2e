"""Evaluating a trained torch model on a Dataset whose labels are known."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, IterableDataset

from alframe.core import Pool
from alframe.data.kind import as_kind
from alframe.errors import InputError, RowError
from alframe.experiments.problems.base import Instance, check_device
from alframe.experiments.problems.evaluation import EvaluationProblem
from alframe.experiments.problems.targets import make_data, make_model
from alframe.experiments.problems.weights import load_weights
from alframe.experiments.recipes import Recipe, locate
from alframe.metrics import get_metric
from alframe.models.batches import checked, in_batches
from alframe.models.inputs import collate_images
from alframe.models.names import by_name
from alframe.models.parts import hide_label
from alframe.models.rows import annotations_in, count_numbered, label_of
from alframe.randomness import derive_seed, seeded


class TrainedModel(EvaluationProblem):
    """The model runs once over `test`, and every replicate has all its outputs as the pool.

    Args:
        weights: a file with a `state_dict` or a Lightning checkpoint to load into the model.
        forward, layer, outputs, classes, multilabel: as for `Pool.from_model`.
        kind: of structured labels: a built-in's name, or that of a class, as mine.Spans.
    """

    def __init__(
        self,
        model: Recipe,
        test: Recipe,
        weights: str | None,
        layer: str | None,
        outputs: str | None,
        classes: list[Any] | None,
        multilabel: bool,
        metric: str,
        seed: int,
        device: str,
        forward: str | None = None,
        kind: str | None = None,
    ) -> None:
        space = None
        if kind is not None:
            space = as_kind(locate(kind, "problem.kind")() if "." in str(kind) else kind, classes)
        # A wrong metric is refused before the long work.
        if space is not None and space.metric(metric) is None:
            raise InputError(
                f"metric={metric} cannot score {kind}: set one like metric={space.metrics[0].name}"
            )
        scored = get_metric(metric) if space is None else space.metric(metric)
        if space is None and scored.label_kind is not None:
            raise InputError(f"metric={metric} needs problem.kind={scored.label_kind}")
        module, given = make_model(model, seed), make_data(test, "test", seed)
        if not isinstance(module, nn.Module):
            raise InputError("model._target_ must make a torch module: for another, use experiment=pool")
        if weights is not None:
            load_weights(module, str(weights))
        options: dict[str, Any] = {
            "forward": locate(forward, "problem.forward"),
            "device": check_device(device),
            "layer": None if layer is None else str(layer),
            "outputs": outputs,
            "multilabel": multilabel,
        }
        with seeded(derive_seed(seed)):
            if space is None:
                loader = DataLoader(data := _Recorded(given), batch_size=None, collate_fn=lambda batch: batch)
                pool = Pool.from_model(module, loader, classes=classes, **options)
            else:
                rows = range(count_numbered(given))
                pool = Pool.from_model(module, given, kind=space, **options)
        super().__init__(len(pool), scored, device)
        labels = self._stacked(data, pool) if space is None else _coded(annotations_in(given, rows), pool)
        self._instance = self.labelled(pool, labels)

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        return self._instance

    def _stacked(self, data: "_Recorded", pool: Pool) -> np.ndarray:
        labels = np.concatenate(data.labels)
        labels = by_name(labels[:, 0] if labels.shape[1:] == (1,) else labels, data.data, pool.classes)
        if not (pool.classifies or self.metric.regression):
            raise InputError(
                "the model gives one number a row: set problem.outputs=logits or probs, "
                "or a metric such as mae"
            )
        if labels.dtype.kind in "OU" and isinstance(pool.classes, range):
            raise InputError(
                "the labels are names: give them in the model's order, as problem.classes=[cat,dog]"
            )
        return labels


def _coded(labels: Iterator[Any], pool: Pool) -> np.ndarray:
    """Each is coded as it is read, since a code may be far smaller."""
    codes = []
    for row, label in enumerate(labels):
        try:
            codes.append(pool.space.code(label))
        except InputError as error:
            raise RowError("labels", row, f"has a bad label: {error}") from None
    return pool.space.stack(codes)


class _Recorded(IterableDataset[Any]):
    """Keeps the labels as the batches pass, so that they line up even in a stream that shuffles."""

    def __init__(self, data: Any) -> None:
        self.data = checked(data)
        self.labels: list[np.ndarray] = []

    def __iter__(self) -> Iterator[Any]:
        self.labels = []
        for batch, _ in in_batches(self.data, collate_fn=collate_images):
            self.labels.append(label_of(batch))
            yield hide_label(batch)
