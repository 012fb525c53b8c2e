"""The loop as an evaluation drives it: in small calls to the oracle, and with answers outstanding."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from tqdm.auto import tqdm

from alframe.core import Loop, Query
from alframe.errors import InputError, check_whole
from alframe.evaluation.parts import as_oracle

R = TypeVar("R")


def usual_batch(labels: int) -> int:
    """Few enough to waste little at a failure or a stop, and enough that the calls stay few."""
    return max(10, labels // 20)


class Campaign(Loop, ABC, Generic[R]):
    """A single run on a pool, which ends in a result of type `R`."""

    _batch_size: int | None = None  # the last one given, which a top-up keeps

    @abstractmethod
    def result(self) -> R:
        """What the labels so far prove, allowing for those still pending."""

    def wanted(self, budget: int, batch_size: int | None) -> int:
        """How many more rows to ask for now."""
        left = budget - len(self.history)
        if not self.strategy.adaptive:
            return left
        return 0 if self._pending else min(left, batch_size or usual_batch(len(self.history)))

    def advance(self, budget: int, batch_size: int | None = None) -> Tensor:
        """Ask for as much of `budget`, the total, as can be chosen now. Returns the new rows."""
        self.check_budget(budget)
        if budget < len(self.history):
            raise InputError(f"a budget counts all labels, and {len(self.history)} are already asked for")
        count = self.wanted(budget, batch_size)
        return self.ask(count).require_rows() if count > 0 else torch.empty(0, dtype=torch.int64)

    def run(self, oracle: Any, budget: int, batch_size: int | None = None) -> R:
        """Go on until there are `budget` labels in all, or no more are needed."""
        oracle = as_oracle(oracle)
        self.check_budget(budget)
        if batch_size is not None:
            self._batch_size = check_whole(batch_size, "batch_size")
        bar = tqdm(total=budget, initial=len(self.labelled), desc="labelling", unit="label", delay=2)
        with self._keeping_labels(), bar:
            while len(rows := self.pending) or len(rows := self.advance(budget, self._batch_size)):
                for batch in rows.split(self._batch_size or usual_batch(len(self.history))):
                    self._consult(oracle, Query(batch))
                    bar.update(len(batch))
            return self.result()
