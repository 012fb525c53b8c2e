"""Any scikit-learn classifier as a learner."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from alframe.data import columns
from alframe.errors import InputError
from alframe.learners.base import Classifier, Learner, draw_seed
from alframe.models.inputs import Inputs
from alframe.tensors import as_array


class SklearnLearner(Learner):
    """Fits a clone of `classifier`, which may be a pipeline. Each unset `random_state` gets a seed.

    Without `predict_proba`, the probabilities are a softmax of the margins: they rank the rows by
    uncertainty, but are not calibrated.
    """

    def __init__(self, classifier: Any) -> None:
        if isinstance(classifier, type) or not all(
            hasattr(classifier, name) for name in ("fit", "get_params")
        ):
            raise InputError(f"expected a scikit-learn classifier such as SVC(), not {classifier!r}")
        self.classifier = classifier

    def fit(
        self, inputs: Tensor | Inputs, labels: Tensor, classes: int, generator: torch.Generator
    ) -> Classifier:
        from sklearn.base import clone  # slow to import, and most runs never need it

        seen, model = labels.unique(), clone(self.classifier)
        if len(seen) == 1:  # which most classifiers refuse to fit
            return _Fitted(None, seen, classes, len(labels))
        settings = model.get_params()
        unseeded = [key for key in settings if key.endswith("random_state") and settings[key] is None]
        model.set_params(**{key: draw_seed(generator) for key in unseeded})
        with _naming(model, len(labels)):
            model.fit(_table(inputs), labels.numpy().copy())
        if not hasattr(model, "classes_"):
            raise InputError(f"{type(model).__name__} is not a classifier")
        return _Fitted(model, seen, classes, len(labels))


class _Fitted(Classifier):
    """A `model` that has `seen` some of the classes, or None if it has seen only one."""

    def __init__(self, model: Any, seen: Tensor, classes: int, labels: int) -> None:
        self.model, self.seen, self.classes, self.labels = model, seen, classes, labels

    def probabilities(self, inputs: Tensor | Inputs) -> Tensor:
        probs = torch.zeros(len(inputs), self.classes, dtype=torch.float64)
        if self.model is None:
            return probs.index_fill_(1, self.seen, 1)
        with _naming(self.model, self.labels):
            return probs.index_copy_(1, self.seen, _probabilities(self.model, _table(inputs), self.seen))

    def embeddings(self, inputs: Tensor | Inputs) -> Tensor:
        """Numbers as they are. Of texts and tables, what a pipeline's last step sees."""
        if isinstance(inputs, Tensor):
            return inputs
        table = inputs.table()
        if not isinstance(table, np.ndarray) and len(getattr(self.model, "steps", ())) > 1:
            table = self.model[:-1].transform(table)
        return columns.features(table)


def _table(inputs: Tensor | Inputs) -> Any:
    """A copy, since a step with copy=False works in place."""
    return inputs.table() if isinstance(inputs, Inputs) else as_array(inputs).copy()


@contextmanager
def _naming(model: Any, labels: int) -> Iterator[None]:
    """Many classifiers refuse the first few labels, for want of neighbours or of rows for each fold."""
    try:
        yield
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{type(model).__name__} failed on {labels} labels: {cause}") from error


def _probabilities(model: Any, rows: Any, seen: Tensor) -> Tensor:
    if hasattr(model, "predict_proba"):
        return torch.tensor(model.predict_proba(rows), dtype=torch.float64)
    if not hasattr(model, "decision_function"):
        return (torch.tensor(model.predict(rows))[:, None] == seen).double()
    margins = torch.tensor(model.decision_function(rows), dtype=torch.float64)
    return (torch.stack([-margins, margins], dim=1) / 2 if margins.ndim == 1 else margins).softmax(1)
