"""Any function as an oracle."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from alframe.core import Oracle, Query


class FunctionOracle(Oracle):
    """Calls `function` on a 1-D int64 tensor of rows, or on a (k, d) tensor of points."""

    def __init__(self, function: Callable[[Tensor], Any]) -> None:
        self.function = function

    def label(self, query: Query) -> Any:
        asked = query.require_rows() if query.points is None else query.points
        return self.function(asked.clone())
