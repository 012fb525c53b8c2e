"""A trained torch module, and what a strategy can ask of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from alframe.errors import InputError, check_whole
from alframe.learners.base import Classifier, draw_seed
from alframe.learners.copying import train_but_norms
from alframe.models.batches import BATCH_ROWS
from alframe.models.forward import Forward, call
from alframe.models.inputs import Inputs
from alframe.models.layers import capture_layer
from alframe.models.modules import eval_mode, placement
from alframe.models.outputs import scores_key, table_of
from alframe.randomness import seeded
from alframe.tensors import float_type


class TorchClassifier(Classifier):
    """Runs `module` in batches, on its own device.

    Args:
        layer: the submodule whose output is the embedding; None is the input of the last `nn.Linear`.
        seed: for the data's random transforms.

    Attributes:
        gives_probs: whether the module ends in a sigmoid or softmax, by the value of its `training`.
    """

    def __init__(
        self, module: nn.Module, classes: int, layer: str | None, seed: int, forward: Forward | None = None
    ) -> None:
        self.module, self.classes, self.layer, self.seed, self.forward = module, classes, layer, seed, forward
        self.device, self.gives_probs = placement(module).device, {True: False, False: False}

    def scores(self, batch: Any, rows: int) -> Tensor:
        """(rows, columns) as the module gives them, in its present mode."""
        output = call(self.module, batch, self.forward)
        table = table_of(output, scores_key(output, self.classes), rows)
        if len(table) != rows:
            raise InputError(f"the module gives {len(table)} rows for a batch of {rows}")
        return table

    def logits(self, batch: Any, rows: int) -> Tensor:
        """(rows, classes), in the module's present mode."""
        table, gives_probs = self.scores(batch, rows), self.gives_probs[self.module.training]
        table = table.to(float_type(table))
        if table.shape[1] == 1 and self.classes == 2:
            table = torch.cat([1 - table if gives_probs else torch.zeros_like(table), table], dim=1)
        if table.shape[1] != self.classes:
            raise InputError(f"the module gives {table.shape[1]} logits a row for {self.classes} classes")
        return (table + 1e-12).log() if gives_probs else table  # finite where a sigmoid has rounded to 0 or 1

    def probabilities(self, inputs: Tensor | Inputs) -> Tensor:
        with self._predicting(self.seed):
            return _softmax(torch.cat([self.logits(*batch) for batch in read(inputs)]))

    def embeddings(self, inputs: Tensor | Inputs) -> Tensor:
        return self.probabilities_and_embeddings(inputs)[1]

    def probabilities_and_embeddings(self, inputs: Tensor | Inputs) -> tuple[Tensor, Tensor]:
        with self._predicting(self.seed), capture_layer(self.module, self.layer) as features:
            pairs = [(self.logits(batch, rows), features(rows)) for batch, rows in read(inputs)]
        logits, embeddings = map(torch.cat, zip(*pairs, strict=True))
        return _softmax(logits), embeddings

    def dropout_samples(self, inputs: Tensor | Inputs, count: int, generator: torch.Generator) -> Tensor:
        with self._predicting(draw_seed(generator)):
            train_but_norms(self.module)
            passes = range(check_whole(count, "count"))
            logits = [torch.stack([self.logits(*batch) for _ in passes]) for batch in read(inputs)]
        return _softmax(torch.cat(logits, dim=1))

    @contextmanager
    def _predicting(self, seed: int) -> Iterator[None]:
        with eval_mode(self.module), seeded(seed, self.device):
            yield


def read(inputs: Tensor | Inputs, places: list[Tensor] | None = None) -> Iterator[tuple[Any, int]]:
    """The batches at `places`, each with its number of rows; by default, every row in order."""
    if isinstance(inputs, Inputs):
        return inputs.read(places)
    batches = inputs.split(BATCH_ROWS) if places is None else (inputs[part] for part in places)
    return ((batch, len(batch)) for batch in batches)


def _softmax(logits: Tensor) -> Tensor:
    """One copy to the host, for all rows."""
    logits = logits.cpu().double()
    if logits.isnan().any():
        raise InputError("the module's training diverged: lower the learning rate, or scale the inputs")
    return logits.softmax(-1)
