"""What a kernel sees of a pool: its features, or failing those, the model's outputs."""

import torch
from torch import Tensor

from alframe.data.kind import Kind
from alframe.data.pool import Pool


def coordinates(pool: Pool, regression: bool) -> Tensor:
    """(N, d) floats, in which near rows should have like losses."""
    if pool.features is not None or not pool.predicts or isinstance(pool.space, Kind):
        return pool.require_features()
    if pool.probs is not None:
        return pool.probs
    if regression or pool.predictions.is_floating_point():
        columns = [column.double() for column in (pool.predictions, pool.uncertainty) if column is not None]
        table = torch.stack(columns, dim=1)
        spread = table.std(0, correction=0)
        return table / spread.where(spread > 0, 1.0)
    classes, places = pool.predictions.unique(return_inverse=True)
    height = torch.ones(len(places)) if pool.confidence is None else pool.confidence.float()
    return torch.zeros(len(places), len(classes)).scatter_(1, places[:, None], height[:, None])
