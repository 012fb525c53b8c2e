"""The unlabelled rows, as the model under test sees them."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar

import pandas as pd
import torch
from torch import Tensor

from alframe.data import columns, softmax
from alframe.data.alignment import By, RowKeys, check_order
from alframe.data.extras import Extras
from alframe.data.fingerprint import fingerprint
from alframe.data.kind import Kind, as_kind, digests
from alframe.data.labels import Classes, ClassSets, LabelSpace, Quantities
from alframe.data.names import Names, as_classes, column_names, places
from alframe.data.predictions import by_class, read_sets, read_values, run_kind
from alframe.data.sample import Labels, take
from alframe.errors import InputError
from alframe.models import pool_arguments
from alframe.models.batches import BATCH_ROWS
from alframe.models.inputs import Inputs
from alframe.models.names import numbering_conflict
from alframe.tensors import check_finite, gather, on_cpu, row_blocks

T = TypeVar("T")


class Pool:
    """A model's outputs on N unlabelled rows. It holds no true label.

    Args:
        probs: (N, C) class probabilities, or (N,) probabilities of the second of two classes.
        logits: the same before the softmax or sigmoid.
        predictions: (N,) classes or quantities. Without them, the likeliest class is the prediction.
        confidence: (N,) probability that the predicted class is right, where there are no `probs`.
        uncertainty: (N,) a regression model's guess at the size of its error.
        features: (N, ...) anything that tells the rows apart, such as a layer's output.
        inputs: a Dataset or tensor for a learner to train on. It is read in batches, and never copied.
        helper_probs: (N, C) another model's probabilities, used only to choose rows.
        proxies: (N,) or (N, k) cheap scores on any scales, such as a judge's, with NaN where missing.
        clusters: (N,) names that rows share if they share a patient or a document.
        ids: (N,) distinct names for the rows.
        extras: a dict of any other arrays by row, such as a price. `pool.extras[name]` gives a tensor for
            numbers, and a NumPy array for all else.
        classes: the names of the C classes, as a list or an `id2label`. A DataFrame's columns are matched
            to them by name, and by default are the names.
        multilabel: whether a row may have any number of classes. `predictions` are then (N, C) zeros and
            ones, by default those probabilities that reach a half.
        kind: of structured `predictions` and labels: "boxes", "masks", "text", "tags", "ranking" or a `Kind`.

    The pool keeps copies. Features stay on their device, and all else is on the CPU, where draws are made.

    >>> Pool(probs=[[0.9, 0.1], [0.3, 0.7]], classes=["cat", "dog"])
    Pool(2 rows, 2 classes)
    """

    @on_cpu
    def __init__(
        self,
        *,
        probs: Any = None,
        logits: Any = None,
        predictions: Any = None,
        confidence: Any = None,
        uncertainty: Any = None,
        features: Any = None,
        inputs: Any = None,
        helper_probs: Any = None,
        proxies: Any = None,
        clusters: Any = None,
        ids: Any = None,
        extras: Any = None,
        classes: Any = None,
        multilabel: bool = False,
        kind: str | Kind | None = None,
    ) -> None:
        self.inputs = _optional(Inputs.of, inputs)
        enough = {"probs": probs, "logits": logits, "predictions": predictions, "features": features}
        enough |= {"proxies": proxies, "ids": ids, "inputs": self.inputs}
        if not isinstance(extras := {} if extras is None else extras, Mapping | pd.DataFrame):
            raise InputError(f"extras must be a dict of arrays by name, not {type(extras).__name__}")
        extras = dict(extras.items())
        others = {"confidence": confidence, "uncertainty": uncertainty, "helper_probs": helper_probs}
        others |= {"clusters": clusters} | {f"extras[{name!r}]": values for name, values in extras.items()}
        self._size, self._index = columns.common_rows(enough | others)
        if probs is not None and logits is not None:
            raise InputError("give probs or logits, not both")
        if all(given is None for given in enough.values()):
            raise InputError("a pool needs probs, logits, predictions, features, proxies or ids")
        if kind is not None and (
            predictions is None or multilabel or probs is not None or logits is not None
        ):
            raise InputError("kind is for predictions=, and takes no probs, logits or multilabel")
        self._derived: dict[Any, Any] = {}
        self.confidence = _optional(
            columns.column, confidence, "confidence", 1, "is not a probability between 0 and 1"
        )
        self.uncertainty = _optional(columns.column, uncertainty, "uncertainty", math.inf, "is negative")
        self.features = _optional(columns.features, features)
        self.proxies = _optional(columns.proxies, proxies)
        self.clusters = _optional(columns.clusters, clusters)
        self.ids = _optional(columns.ids, ids)
        self.extras = Extras(extras)

        own = probs if logits is None else logits
        table = _optional(columns.probabilities, probs, "probs", multilabel)
        self.logits = _optional(columns.logits, logits, multilabel)
        self.helper_probs = _optional(columns.probabilities, helper_probs, "helper_probs", multilabel)
        names: Names | None = _optional(as_classes, classes) if kind is None else None
        if own is not None or multilabel:
            names = names or column_names(predictions if own is None else own)
        likeliest = None
        if self.logits is not None:
            self.logits, names = by_class(self.logits, own, names, "logits")
            if multilabel:
                self.probs = checked = softmax.sigmoid(self.logits)
            else:
                likeliest, self._normalisers = softmax.normalisers(self.logits)
                checked = self._normalisers[:, 0]
            check_finite(checked, "logits")  # -inf alone rules out a class
        elif table is not None:
            self.probs, names = by_class(table, own, names, "probs")
            likeliest = self.probs.max(1).indices
        if self.helper_probs is not None:
            self.helper_probs, names = by_class(self.helper_probs, helper_probs, names, "helper_probs")
        self.space: LabelSpace
        self._predictions: Labels | None
        if kind is not None:
            self.space, self._predictions = as_kind(kind, classes).read(predictions)
        elif multilabel and predictions is None:
            likely = self.require_probs("a multi-label pool without predictions") >= 0.5
            self.space, self._predictions = ClassSets(names or ()), likely.long()
        elif multilabel:
            self.space, self._predictions = read_sets(predictions, names)
        elif predictions is None:
            self.space = Quantities() if names is None else Classes(names)
            self._predictions = likeliest
        else:
            self.space, self._predictions = read_values(predictions, names, confidence, uncertainty)
        if self.classifies and uncertainty is not None:
            raise InputError("uncertainty is for regression; for classes, give confidence or probs")

    @classmethod
    def from_model(
        cls,
        model: Any,
        data: Any,
        *,
        forward: Callable[[Any, Any], Any] | None = None,
        layer: str | torch.nn.Module | None = None,
        batch_size: int | None = None,
        device: str | torch.device | None = None,
        outputs: str | Mapping[str, Any] | None = None,
        kind: str | Kind | None = None,
        **arguments: Any,
    ) -> "Pool":
        """Run a torch module or a scikit-learn model over `data`, and keep only its outputs.

        Args:
            data: a Dataset, DataLoader, tensor or array. Row i is item i of the dataset, even if a
                loader shuffles. docs/models.md says how a batch is given to the model.
            forward: a function of the model and a batch, to call it in another way than that.
            layer: the submodule, or its name, whose output becomes the features.
            batch_size: by default 256, or with a `kind` 1, since such rows are large and differ in size.
            device: where to run a module; by default, where its parameters are.
            outputs: "logits", "probs" or "predictions", where the outputs leave that unclear.
            kind: as for `Pool`. The model, or `forward`, then gives one such prediction for each row.
            arguments: further arguments to `Pool`, such as `classes`.
        """
        options: dict[str, Any] = {"forward": forward, "layer": layer, "device": device}
        options["batch_size"] = (BATCH_ROWS if kind is None else 1) if batch_size is None else batch_size
        classes = arguments.pop("classes", None)
        if kind is None:
            options |= {
                "outputs": outputs,
                "classes": classes,
                "multilabel": arguments.pop("multilabel", False),
            }
            pool = cls(**pool_arguments(model, data, **options) | arguments)
        elif outputs is None:
            pool = cls(**run_kind(as_kind(kind, classes), model, data, **options) | arguments)
        else:
            raise InputError("with kind=, pick a part of the model's output by forward=, not by outputs=")
        if isinstance(data, pd.DataFrame | pd.Series):
            check_order(data.index, pool._index, "the data and the pool's other columns")
            pool._index = data.index
        if isinstance(pool.space, Classes):
            pool.space = replace(pool.space, no_numbers=numbering_conflict(data, pool.classes))
        return pool

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        counts = {"rows": len(self), "classes": len(self.classes or ())}
        tables = {"features": self.features, "proxies": self.proxies}
        counts |= {name: table.shape[1] for name, table in tables.items() if table is not None}
        return f"Pool({', '.join(f'{count} {name}' for name, count in counts.items() if count)})"

    @property
    def classifies(self) -> bool:
        """Whether labels are classes, or sets of them."""
        return isinstance(self.space, Classes | ClassSets)

    @property
    def multilabel(self) -> bool:
        return isinstance(self.space, ClassSets)

    @property
    def classes(self) -> Names | None:
        """The names of the classes; None for quantities, and for whole numbers that were given no names."""
        return self.space.names if isinstance(self.space, Classes | ClassSets) else None

    @property
    def predicts(self) -> bool:
        return self._predictions is not None

    @property
    def predictions(self) -> Labels:
        """(N, ...) what the model says, as codes of the pool's `space`."""
        if self._predictions is None:
            raise InputError("the pool has no predictions to score: pass probs=, logits= or predictions=")
        return self._predictions

    @cached_property
    def probs(self) -> Tensor | None:
        """(N, C) class probabilities, if there are any. From logits they are computed when first read."""
        return (
            None
            if self.logits is None
            else softmax.probabilities(self.logits, *self._normalisers.split(1, 1))
        )

    @property
    def class_scores(self) -> Tensor | None:
        """(N, C) the logits or the probabilities, whichever were given."""
        return self.probs if self.logits is None else self.logits

    @property
    def error_probability(self) -> Tensor:
        """Float64 chance that each prediction is wrong, by the model's own account."""
        return self.derived(_error_probability)

    @property
    def fingerprint(self) -> int:
        """A number from the pool's contents, which changes when they do. It is the default seed."""
        return self.derived(_fingerprint)

    @property
    def keys(self) -> RowKeys:
        """What tells the rows apart, for `align`, `locate` and `places_in`."""
        return RowKeys(len(self), self.ids, self._index, self.extras.given)

    def align(self, values: Any, what: str, rows: Any = None) -> tuple[Any, By]:
        """`values` in the order of `rows`, by default all the pool's; and what matched them.

        A Series, a DataFrame or a dict is matched by id or by index, and refused if its keys contradict
        the pool's. Anything else is taken by place. `what` names the values in messages.
        """
        return self.keys.align(values, what, rows)

    def locate(self, keyed: Any, what: str) -> tuple[Tensor, Any, By]:
        """The rows and the values of a Series, a dict or a tuple (rows, values); and what matched them."""
        rows, values, by = self.keys.locate(keyed, what)
        return torch.from_numpy(rows), values, by

    def places_in(self, other: "Pool", both: str) -> tuple[Tensor, By]:
        """Where each row is in `other`, or -1; and what matched them. `both` names the two in messages."""
        found, by = self.keys.places_in(other.keys, both)
        return torch.from_numpy(found), by

    def require_scores(self, purpose: str) -> Tensor:
        """The `class_scores`, or a refusal that names what needs them."""
        if self.class_scores is None:
            raise InputError(
                f"{purpose} needs every class's probability: pass probs= or logits= to Pool, "
                "or give a file's --prob-columns"
            )
        return self.class_scores

    def require_probs(
        self, purpose: str, rows: Tensor | slice | None = None, classes: Tensor | int | None = None
    ) -> Tensor:
        """The probabilities: all, or those of some `rows`, or for each of those that of one class."""
        self.require_scores(purpose)
        if rows is None or self.logits is None or self.multilabel:
            assert self.probs is not None
            return self.probs if rows is None else self.probs[rows if classes is None else (rows, classes)]
        held = gather(self._normalisers, rows)
        if classes is None:
            return softmax.probabilities(gather(self.logits, rows), *held.split(1, 1))
        return softmax.probabilities(self.logits[rows, classes], *held.T)

    def ranking_scores(self, rows: Tensor, purpose: str, classes: Sequence[int]) -> Iterator[Tensor]:
        """(n,) each class's probabilities; or from logits their log-odds, which do not tie at 1."""
        table = self.require_scores(purpose).numpy()
        held = None if self.logits is None or self.multilabel else self._normalisers[rows].T.contiguous()
        for (codes,) in row_blocks(4 * len(rows), torch.tensor(classes, dtype=torch.int64)):
            scores = torch.from_numpy(table.T[codes.numpy()[:, None], rows.numpy()])
            yield from scores if held is None else softmax.log_odds(scores, *held)

    def require_features(self) -> Tensor:
        """The features, or else the `inputs`, read into memory as one row of numbers each."""
        if self.features is None and self.inputs is not None:
            return self.derived(_flattened)
        if self.features is None:
            raise InputError("the pool has no features: pass features= to Pool, or layer= to Pool.from_model")
        return self.features

    def derived(self, function: Callable[["Pool"], T]) -> T:
        """`function(self)`, computed once. A tensor has one entry a row, and a subset keeps its part."""
        if function not in self._derived:
            self._derived[function] = function(self)
        return self._derived[function]

    def subset(self, rows: Tensor) -> Self:
        """The same outputs, on some rows only, given as indices or as a mask."""
        rows = rows.nonzero()[:, 0] if rows.dtype == torch.bool else rows
        part = copy.copy(self)
        vars(part).update(_of_rows(vars(self) | {"_predictions": None}, rows))
        part._derived, part._size, part.extras = (
            _of_rows(self._derived, rows),
            len(rows),
            self.extras.subset(rows),
        )
        part._predictions = _optional(take, self._predictions, rows)
        part.ids, part._index = (
            None if keys is None else keys[rows.numpy()] for keys in (self.ids, self._index)
        )
        return part

    def with_columns(self, **checked: Any) -> Self:
        """The same pool with other attributes, such as `helper_probs`, taken from a pool of the same rows."""
        other = copy.copy(self)
        vars(other).update(checked, _derived={})
        return other

    def with_classes(self, names: Names, declared: bool = True) -> Self:
        """The same outputs among `names`, which may reorder this pool's classes and add to them."""
        found = places(names, self.classes or ())
        if not found or None in found:
            raise InputError("the new classes must include the pool's own")
        other, place = copy.copy(self), torch.tensor(found)
        other._derived, other.space = {}, ClassSets(names) if self.multilabel else Classes(names, declared)
        for key, absent in {"probs": 0, "logits": -math.inf, "helper_probs": 0, "_predictions": 0}.items():
            if (table := vars(self).get(key)) is not None:
                wide = table.ndim == 2 and table.new_full((len(self), len(names)), absent)
                setattr(other, key, place[table] if wide is False else wide.index_copy_(1, place, table))
        return other


def mass_elsewhere(probs: Tensor, classes: Tensor) -> Tensor:
    """Each row's probability outside its one or more `classes`; 1 - max would round to zero."""
    blocks = row_blocks(probs.shape[1], probs, classes.reshape(len(probs), -1))
    return torch.cat([part.scatter(1, kept, 0.0).sum(1) for part, kept in blocks]).double().clamp_(max=1)


def kind_sizes(pool: Pool) -> Tensor:
    """(N,) the sizes that a pool's `Kind` gives its rows, and more where the model is unsure."""
    assert isinstance(pool.space, Kind)
    sizes = torch.as_tensor(pool.space.sizes(pool.predictions), dtype=torch.float64)
    unsure = pool.uncertainty if pool.confidence is None else 1 - pool.confidence
    sizes = sizes if unsure is None else sizes * (unsure + unsure.mean()).sqrt()
    return sizes if sizes.any() else sizes + 1


def unequal_predictions(first: Pool, second: Pool) -> Tensor:
    """(N,) marks the rows on which two pools of one `Kind` differ."""
    return first.derived(comparable) != second.derived(comparable)


def comparable(pool: Pool) -> Any:
    """The predictions as a tensor; of structured ones, their digests."""
    return digests(pool.predictions) if isinstance(pool.space, Kind) else pool._predictions


def _error_probability(pool: Pool) -> Tensor:
    if pool.multilabel and pool.probs is not None:
        return (pool.predictions - pool.probs.double()).abs()
    if pool.logits is not None:
        (top, odds), own = pool._normalisers.T, pool.logits.gather(1, pool.predictions[:, None])[:, 0]
        return softmax.sigmoid(-(odds if (own == top).all() else softmax.log_odds(own, top, odds)))
    if pool.probs is not None:
        return mass_elsewhere(pool.probs, pool.predictions)
    if pool.confidence is not None and not pool.multilabel:
        return 1 - pool.confidence
    return torch.full(pool.predictions.shape, 0.5, dtype=torch.float64)


def _fingerprint(pool: Pool) -> int:
    # Features may be larger than memory, so a few columns from their middle stand for them.
    middle = None if pool.features is None else pool.features[:, pool.features.shape[1] // 2 :][:, :8]
    held = [pool.class_scores, comparable(pool), pool.confidence, pool.uncertainty, pool.helper_probs]
    held += [pool.proxies, middle, pool.clusters, torch.tensor([len(pool)])]
    return fingerprint(one for one in (*held, pool.ids, *pool.extras.given.values()) if one is not None)


def _flattened(pool: Pool) -> Tensor:
    assert pool.inputs is not None
    return columns.features(pool.inputs.flattened())


def _optional(read: Callable[..., T], given: Any, *arguments: Any) -> T | None:
    return None if given is None else read(given, *arguments)


def _of_rows(held: dict[Any, Any], rows: Tensor) -> dict[Any, Any]:
    return {key: gather(value, rows) for key, value in held.items() if isinstance(value, Tensor | Inputs)}
