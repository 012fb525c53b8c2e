"""The unlabelled rows, as the model under test sees them."""

from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.core.classes import as_classes, class_indices
from alframe.errors import InputError
from alframe.metrics import Outputs
from alframe.models import pool_arguments
from alframe.tensors import as_array, as_floats, as_tensor, check_rows

# Wide enough for probabilities that were rounded to two decimals or computed in half precision.
SUM_TOLERANCE = 0.03


class Pool(Outputs):
    """A model's outputs on N unlabelled rows. It holds no true label.

    Args:
        probs: (N, C) class probabilities, or (N,) probabilities of the second of two classes.
        logits: the same before the softmax or sigmoid.
        predictions: (N,) classes or quantities. Without them, the likeliest class is the prediction.
        confidence: (N,) probability that the predicted class is right, where there are no `probs`.
        uncertainty: (N,) a regression model's guess at the size of its error.
        features: (N, ...) anything that tells the rows apart, such as a layer's output.
        helper_probs: (N, C) another model's probabilities, used only to choose rows.
        ids: (N,) distinct names for the rows.
        classes: the names of the C classes, which labels and `predictions` then use.

    Features stay on their device. All else is kept on the CPU, where draws are made.

    >>> Pool(probs=[[0.9, 0.1], [0.3, 0.7]], classes=["cat", "dog"])
    Pool(2 rows, 2 classes)
    """

    def __init__(
        self,
        *,
        probs: Any = None,
        logits: Any = None,
        predictions: Any = None,
        confidence: Any = None,
        uncertainty: Any = None,
        features: Any = None,
        helper_probs: Any = None,
        ids: Any = None,
        classes: Any = None,
    ) -> None:
        self._size = _common_length(
            probs=probs,
            logits=logits,
            predictions=predictions,
            features=features,
            confidence=confidence,
            uncertainty=uncertainty,
            helper_probs=helper_probs,
            ids=ids,
        )
        if probs is not None and logits is not None:
            raise InputError("give probs or logits, not both")
        if probs is None and logits is None and predictions is None and features is None:
            raise InputError("a pool needs probs, logits, predictions or features")
        self.probs = _softmax(logits) if logits is not None else _probabilities(probs, "probs")
        self.helper_probs = _probabilities(helper_probs, "helper_probs")
        self.confidence = _column(confidence, "confidence", 1, "is not a probability between 0 and 1")
        self.uncertainty = _column(uncertainty, "uncertainty", np.inf, "is negative")
        self.features = None if features is None else as_floats(features, "features").reshape(len(self), -1)
        self.ids = None if ids is None else _distinct(ids)
        self.classes = None if classes is None else as_classes(classes)
        for name, table in (("probs", self.probs), ("helper_probs", self.helper_probs)):
            if table is not None:
                self.classes = range(table.shape[1]) if self.classes is None else self.classes
                if table.shape[1] != len(self.classes):
                    raise InputError(f"{name} has {table.shape[1]} columns for {len(self.classes)} classes")
        if predictions is not None:
            self._predictions = self._read_predictions(as_array(predictions))
        elif self.probs is not None:
            self._predictions = self.probs.argmax(1)
        if self.classifies and uncertainty is not None:
            raise InputError("uncertainty is for regression; for classes, give confidence or probs")

    @classmethod
    def from_model(
        cls,
        model: Any,
        data: Any,
        *,
        layer: str | torch.nn.Module | None = None,
        batch_size: int = 256,
        device: str | torch.device | None = None,
        outputs: str | None = None,
        **extras: Any,
    ) -> "Pool":
        """Run a torch module or a scikit-learn model over `data`, and keep only its outputs.

        Args:
            data: a Dataset, DataLoader, tensor or array. Row i is item i of the dataset, even if a
                loader shuffles. Of a tuple, the first item is the input; a dict becomes keyword arguments.
            layer: the submodule, or its name, whose output becomes the features.
            device: where to run a module; by default, where its parameters are.
            outputs: "logits", "probs" or "predictions", where the outputs leave that unclear.
            extras: further arguments to `Pool`, such as `classes`.
        """
        options: dict[str, Any] = {
            "layer": layer,
            "batch_size": batch_size,
            "device": device,
            "outputs": outputs,
        }
        return cls(**pool_arguments(model, data, classes=extras.pop("classes", None), **options) | extras)

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f", {len(self.classes)} classes"
        features = "" if self.features is None else f", {self.features.shape[1]} features"
        return f"Pool({len(self)} rows{classes}{features})"

    def subset(self, rows: Tensor) -> Self:
        part = super().subset(rows)
        part._size, part.ids = len(rows), None if self.ids is None else self.ids[rows.numpy()]
        return part

    def require_features(self) -> Tensor:
        if self.features is None:
            raise InputError("the pool has no features: pass features= to Pool, or layer= to Pool.from_model")
        return self.features

    def _read_predictions(self, given: np.ndarray) -> Tensor:
        if given.size != len(self):
            raise InputError(f"predictions must hold one value a row, not shape {given.shape}")
        given = (
            pd.Series(given.ravel()).infer_objects().to_numpy() if given.dtype == object else given.ravel()
        )
        check_rows(torch.from_numpy(~pd.isna(given)), "predictions", "is NaN or missing")
        if self.classes is None and given.dtype.kind not in "biuf":
            self.classes = tuple(sorted(set(given.tolist()), key=str))
        if self.classes is not None:
            indices = class_indices(given, self.classes)
            check_rows(~indices.isnan(), "predictions", "is not one of the classes")
            return indices.long()
        numbers = as_floats(given, "predictions").double()
        if self.confidence is not None:
            check_rows(
                numbers == numbers.round(), "predictions", "is not a class; regression takes uncertainty"
            )
        quantities = self.uncertainty is not None or (given.dtype.kind == "f" and self.confidence is None)
        return numbers if quantities else numbers.long()


def _common_length(**columns: Any) -> int:
    lengths = {}
    for name, column in columns.items():
        if column is not None:
            try:
                lengths[name] = len(column)
            except TypeError as error:
                raise InputError(f"{name} must hold one entry a row, not {type(column).__name__}") from error
    if len(set(lengths.values())) > 1:
        raise InputError(
            "lengths differ: " + ", ".join(f"{name} has {n} rows" for name, n in lengths.items())
        )
    if not any(lengths.values()):
        raise InputError("the pool is empty")
    return next(iter(lengths.values()))


def _table(values: Tensor, name: str) -> Tensor:
    if values.ndim > 2 or not values.numel():
        raise InputError(f"{name} must have shape (rows, classes), not {tuple(values.shape)}")
    return values.cpu().reshape(len(values), -1)


def _softmax(logits: Any) -> Tensor:
    table = _table(as_tensor(logits, "logits"), "logits").double()
    if table.shape[1] == 1:
        table = torch.cat([torch.zeros_like(table), table], dim=1)
    probs = table.softmax(1)
    check_rows(probs.sum(1).isfinite(), "logits", "is NaN or infinite")  # -inf alone rules out a class
    return probs


def _probabilities(values: Any, name: str) -> Tensor | None:
    if values is None:
        return None
    table = _table(as_floats(values, name), name)
    least, most = table.aminmax()
    if least < 0 or most > 1 + 1e-4:
        check_rows((table >= 0) & (table <= 1 + 1e-4), name, "lies outside [0, 1]; pass logits as logits=")
    if table.shape[1] == 1:
        return torch.cat([(1 - table).clamp(min=0), table], dim=1)
    check_rows((table.sum(1) - 1).abs() <= SUM_TOLERANCE, name, "does not sum to 1; pass logits as logits=")
    return table


def _column(values: Any, name: str, most: float, fault: str) -> Tensor | None:
    if values is None:
        return None
    column = as_floats(values, name).cpu().double()
    if column.numel() != len(column):
        raise InputError(f"{name} must hold one number a row, not shape {tuple(column.shape)}")
    check_rows((column >= 0) & (column <= most + 1e-4), name, fault)
    return column.flatten()


def _distinct(ids: Any) -> pd.Index:
    index = pd.Index(as_array(ids) if isinstance(ids, Tensor) else ids)
    check_rows(torch.from_numpy(~index.duplicated()), "ids", "repeats an earlier id")
    return index
