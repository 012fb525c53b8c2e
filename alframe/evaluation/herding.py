"""`herd`: rows that resemble some features, or a test set for some models."""

from typing import Any, overload

from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, IterableDataset

from alframe import kernels
from alframe.core import Pool, QueryStrategy
from alframe.errors import InputError, check_whole
from alframe.evaluation.defaults import balanced
from alframe.evaluation.herded_set import HerdedSet
from alframe.models.rows import count_numbered


@overload
def herd(
    features: Pool,
    k: int,
    *,
    seed: int | None = None,
    weighted: bool = False,
    strategy: QueryStrategy | str | None = None,
) -> HerdedSet: ...
@overload
def herd(
    features: Any,
    k: int,
    *,
    model: Any,
    layer: str | nn.Module | None = None,
    seed: int | None = None,
    **options: Any,
) -> HerdedSet: ...
@overload
def herd(
    features: Any,
    k: int,
    bandwidth: float | None = None,
    *,
    kernel: str = "rbf",
    degree: int = 3,
    whiten: bool = False,
    repeats: bool = False,
    exact: bool = False,
    seed: int = 0,
) -> Tensor: ...
def herd(
    features: Any,
    k: int,
    bandwidth: float | None = None,
    *,
    model: Any = None,
    layer: str | nn.Module | None = None,
    seed: int | None = None,
    weighted: bool = False,
    strategy: QueryStrategy | str | None = None,
    **options: Any,
) -> HerdedSet | Tensor:
    """Pick k rows that stand for the whole pool.

    Given a `Pool`, or data with a `model`, it returns a `HerdedSet`. Its rows have known chances, so it
    scores any model with an interval. No label is used. Given bare features, it returns the rows that kernel
    herding picks, in order. They resemble the pool more closely, but support no interval.

    Args:
        features: a `Pool`; or with `model`, a Dataset, DataLoader or other data that `Pool.from_model` takes;
            or one row of numbers for each row of the pool.
        bandwidth: for bare features, the kernel's. By default, the median distance between rows.
        layer: the model's submodule, or its name, in whose output the rows are to be balanced.
        seed: for a test set, by default one from the pool's contents. For bare features, 0.
        weighted: whether a test set favours the rows that look hard. That scores this model more precisely,
            but biases a plain mean over the set.
        strategy: draws the test set, in place of balanced herding. It must not need labels.
        options: with `model`, those of `Pool.from_model`. For bare features, those of `alframe.kernels.herd`:
            `kernel`, `degree`, `whiten`, `repeats` and `exact`.

    >>> herd([0, 1, 2, 20, 21, 22, 23, 24], 2, bandwidth=2).tolist()  # the middle of each cluster
    [5, 1]
    >>> herd(Pool(probs=[0.1, 0.4, 0.5, 0.9]), 2)
    HerdedSet(2 of 4 rows)
    """
    if model is None and not isinstance(features, Pool):
        if layer is not None or weighted or strategy is not None or _holds_more_than_features(features):
            raise InputError(
                "to herd a data set, give the model that reads it: herd(data, k, model=..., layer=...)"
            )
        return kernels.herd(features, k, bandwidth, seed=0 if seed is None else seed, **options)
    of_kernel = sorted(options.keys() & {"kernel", "degree", "whiten", "repeats", "exact"})
    if of_kernel or bandwidth is not None:
        raise InputError(
            f"{', '.join(of_kernel) or 'bandwidth'}: a test set takes no kernel options. For kernel herding, "
            "which has no interval, pass bare features: herd(pool.features, k, ...)"
        )
    is_pool = isinstance(features, Pool)
    if is_pool and (model is not None or layer is not None or options):
        raise InputError(
            "a Pool already holds its model's outputs: pass it without model, layer or their options"
        )
    if weighted and strategy is not None:
        raise InputError("weighted is for the default draw: give it or a strategy, not both")
    check_whole(0 if seed is None else seed, "seed", 0)
    if check_whole(k, "k") > (size := len(features) if is_pool else count_numbered(features)):
        raise InputError(f"cannot pick {k} distinct rows from {size}")
    pool = features if is_pool else Pool.from_model(model, features, layer=layer, **options)
    found = HerdedSet.drawn(pool, k, seed, strategy or balanced(pool, weighted=weighted))
    return found if is_pool else found.with_data(features)


def _holds_more_than_features(data: Any) -> bool:
    if isinstance(data, DataLoader | IterableDataset):
        return True
    first = data[0] if isinstance(data, Dataset) and count_numbered(data) else None
    return isinstance(first, dict) or (isinstance(first, tuple) and len(first) > 1)
