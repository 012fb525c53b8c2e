"""The exact mean of a linear or polynomial kernel, at a cost that is linear in the rows.

The mean of (x . y)^p over y is the product of x's p-th tensor power with the pool's p-th moment.
"""

import torch
from torch import Tensor

from alframe.kernels.gram import Gram

_MOST_TERMS = 5000
_BLOCK_ROWS = 256


def has_few_moments(gram: Gram) -> bool:
    """Whether the moments are cheaper than the pairs of rows, and small enough to hold."""
    terms = gram.factor.shape[1] ** (gram.kernel.power - 1)
    return not gram.kernel.radial and terms <= min(len(gram) / 4, _MOST_TERMS)


def mean_from_moments(gram: Gram) -> Tensor:
    """The mean at every row."""
    width, power = gram.factor.shape[1], gram.kernel.power - 1
    step = _BLOCK_ROWS * max(1, 1024 // width ** max(power, 1))
    blocks = [slice(start, start + step) for start in range(0, len(gram), step)]
    moment = gram.factor.new_zeros(width, width**power)
    for partners in map(gram.partners, blocks):
        moment.addmm_(partners.T, _tensor_power(partners.T, power).T, alpha=1 / len(gram))
    columns = (gram.factor[block].T for block in blocks)
    return torch.cat([(moment @ _tensor_power(part, power)).mul_(part).sum(0) for part in columns])


def _tensor_power(columns: Tensor, power: int) -> Tensor:
    """(width^power, rows): every product of `power` entries of each column."""
    products = torch.ones_like(columns[:1])
    for _ in range(power):
        products = (products[:, None] * columns).flatten(0, 1)
    return products
