"""`herd`: rows that resemble some features, or a test set for some models."""

from typing import Any, overload

from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, IterableDataset

from alframe import kernels
from alframe.core import Pool
from alframe.errors import InputError, check_whole
from alframe.evaluation.herded_set import HerdedSet
from alframe.models.rows import count_numbered


@overload
def herd(features: Pool, k: int, *, seed: int = 0) -> HerdedSet: ...
@overload
def herd(
    features: Any, k: int, *, model: Any, layer: str | nn.Module | None = None, seed: int = 0, **options: Any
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
    seed: int = 0,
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
        options: with `model`, those of `Pool.from_model`. For bare features, those of `alframe.kernels.herd`:
            `kernel`, `degree`, `whiten`, `repeats` and `exact`.

    >>> herd([0, 1, 2, 20, 21, 22, 23, 24], 2, bandwidth=2).tolist()  # the middle of each cluster
    [5, 1]
    >>> herd(Pool(probs=[0.1, 0.4, 0.5, 0.9]), 2)
    HerdedSet(2 of 4 rows)
    """
    if model is None and not isinstance(features, Pool):
        if layer is not None or _holds_more_than_features(features):
            raise InputError(
                "to herd a data set, give the model that reads it: herd(data, k, model=..., layer=...)"
            )
        return kernels.herd(features, k, bandwidth, seed=seed, **options)
    of_kernel = sorted(options.keys() & {"kernel", "degree", "whiten", "repeats", "exact"})
    if of_kernel or bandwidth is not None:
        raise InputError(
            f"{', '.join(of_kernel) or 'bandwidth'}: a test set takes no kernel options. For kernel herding, "
            "which has no interval, pass bare features: herd(pool.features, k, ...)"
        )
    is_pool = isinstance(features, Pool)
    if is_pool and (model is not None or layer is not None or options):
        raise InputError("a Pool already holds its model's outputs: pass it with k and seed alone")
    check_whole(seed, "seed", 0)
    if check_whole(k, "k") > (size := len(features) if is_pool else count_numbered(features)):
        raise InputError(f"cannot pick {k} distinct rows from {size}")
    if is_pool:
        return HerdedSet.drawn(features, k, seed)
    return HerdedSet.drawn(Pool.from_model(model, features, layer=layer, **options), k, seed).with_data(
        features
    )


def _holds_more_than_features(data: Any) -> bool:
    if isinstance(data, DataLoader | IterableDataset):
        return True
    first = data[0] if isinstance(data, Dataset) and count_numbered(data) else None
    return isinstance(first, dict) or (isinstance(first, tuple) and len(first) > 1)
