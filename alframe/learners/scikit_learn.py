"""Any scikit-learn classifier as a learner."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from alframe.errors import InputError
from alframe.learners.base import Classifier, Learner, draw_seed
from alframe.models.inputs import Inputs, as_matrix
from alframe.tensors import as_array


class SklearnLearner(Learner):
    """Fits a clone of `classifier`, which may be a pipeline. Each unset `random_state` gets a seed.

    Without `predict_proba`, the probabilities are a softmax of the margins: they rank the rows by doubt,
    but are not calibrated.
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

        seen = labels.unique()
        if len(seen) == 1:  # which most classifiers refuse to fit
            return Classifier(lambda rows: one_hot(seen, classes).double().expand(len(rows), -1))
        model = clone(self.classifier)
        settings = model.get_params()
        unseeded = [key for key in settings if key.endswith("random_state") and settings[key] is None]
        model.set_params(**{key: draw_seed(generator) for key in unseeded})
        # Copies, since a step with copy=False works in place.
        with _naming(model, len(labels)):
            model.fit(as_array(as_matrix(inputs)).copy(), labels.numpy().copy())
        if not hasattr(model, "classes_"):
            raise InputError(f"{type(model).__name__} is not a classifier")

        def classify(rows: Tensor) -> Tensor:
            probs = torch.zeros(len(rows), classes, dtype=torch.float64)
            with _naming(model, len(labels)):
                return probs.index_copy_(1, seen, _probabilities(model, as_array(rows).copy(), seen))

        return Classifier(classify)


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
