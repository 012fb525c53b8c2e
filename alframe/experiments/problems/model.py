"""Evaluating a trained torch model on a Dataset whose labels are known."""

import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, IterableDataset

from alframe.core import Pool
from alframe.errors import InputError
from alframe.experiments.problems.base import Instance, check_device
from alframe.experiments.problems.evaluation import EvaluationProblem
from alframe.experiments.problems.targets import make_data, make_model
from alframe.experiments.recipes import Recipe
from alframe.metrics import get_metric
from alframe.models.inputs import labelled_batches
from alframe.randomness import derive_seed, seeded


class TrainedModel(EvaluationProblem):
    """The model runs once over `test`, and every replicate has all its outputs as the pool.

    Args:
        weights: a file with a `state_dict` to load into the model.
        layer, outputs, classes, multilabel: as for `Pool.from_model`.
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
    ) -> None:
        get_metric(metric)  # refuses a misspelt one before the long work
        module, data = make_model(model, seed), _Recorded(make_data(test, "test", seed))
        if not isinstance(module, nn.Module):
            raise InputError("model._target_ must make a torch module: for another, use experiment=pool")
        if weights is not None:
            _load(module, str(weights))
        with seeded(derive_seed(seed)):
            pool = Pool.from_model(
                module,
                DataLoader(data, batch_size=None),
                layer=None if layer is None else str(layer),
                device=check_device(device),
                outputs=outputs,
                classes=classes,
                multilabel=multilabel,
            )
        super().__init__(len(pool), metric, device)
        labels = np.concatenate(data.labels)
        if not (pool.classifies or self.metric.regression):
            raise InputError(
                "the model gives one number a row: set problem.outputs=logits or probs, "
                "or a metric such as mae"
            )
        if labels.dtype.kind in "OU" and isinstance(pool.classes, range):
            raise InputError(
                "the labels are names: give them in the model's order, as problem.classes=[cat,dog]"
            )
        self._instance = self.labelled(pool, labels)

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        return self._instance


class _Recorded(IterableDataset[Any]):
    """Keeps the labels as the batches pass, so that they line up even in a stream that shuffles."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.labels: list[np.ndarray] = []

    def __iter__(self) -> Iterator[Any]:
        self.labels = []
        for inputs, labels in labelled_batches(self.data):
            self.labels.append(labels)
            yield inputs, None


def _load(module: nn.Module, path: str) -> None:
    try:
        module.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError as error:
        raise InputError(f"{path} holds more than tensors: save model.state_dict() alone") from error
    except (EOFError, KeyError, OSError, RuntimeError, TypeError) as error:
        raise InputError(f"cannot load {path} into {type(module).__name__}: {str(error)[:300]}") from error
