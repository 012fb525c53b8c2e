"""A trained torch module, and what a strategy can ask of it."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from alframe.errors import InputError, check_whole
from alframe.learners.base import Classifier, draw_seed
from alframe.models import borrowed, call, scores_of, tapped
from alframe.models.inputs import BATCH_ROWS, Inputs
from alframe.randomness import seeded


class TorchClassifier(Classifier):
    """Runs `module` in batches, on its own device.

    Args:
        layer: the submodule whose output is the embedding; None is the input of the last `nn.Linear`.
        seed: for the data's random transforms.
    """

    def __init__(self, module: nn.Module, classes: int, layer: str | None, seed: int) -> None:
        self.module, self.classes, self.layer, self.seed = module, classes, layer, seed
        self.device = next(module.parameters()).device

    def logits(self, batch: Any, rows: int) -> Tensor:
        """(rows, classes), in the module's present mode."""
        table = scores_of(call(self.module, batch, labelled=False)).reshape(rows, -1)
        if table.shape[1] == 1 and self.classes == 2:
            return torch.cat([torch.zeros_like(table), table], dim=1)
        if table.shape[1] != self.classes:
            raise InputError(f"the module gives {table.shape[1]} logits a row for {self.classes} classes")
        return table

    def probabilities(self, inputs: Tensor | Inputs) -> Tensor:
        with self._predicting(self.seed):
            return _softmax(torch.cat([self.logits(*batch).cpu() for batch in read(inputs)]))

    def embeddings(self, inputs: Tensor | Inputs) -> Tensor:
        return self.probabilities_and_embeddings(inputs)[1]

    def probabilities_and_embeddings(self, inputs: Tensor | Inputs) -> tuple[Tensor, Tensor]:
        tap = _before_last_linear(self.module) if self.layer is None else tapped(self.module, self.layer)
        with tap as embeddings:
            return self.probabilities(inputs), torch.cat(embeddings)

    def dropout_samples(self, inputs: Tensor | Inputs, count: int, generator: torch.Generator) -> Tensor:
        with self._predicting(draw_seed(generator)):
            # Attention and functional dropout read their own module's mode, so all but the norms must train.
            for part in self.module.modules():
                part.training = not hasattr(part, "track_running_stats")
            passes = range(check_whole(count, "count"))
            logits = [torch.stack([self.logits(*batch).cpu() for _ in passes]) for batch in read(inputs)]
        return _softmax(torch.cat(logits, dim=1))

    @contextmanager
    def _predicting(self, seed: int) -> Iterator[None]:
        with borrowed(self.module), seeded(seed, self.device):
            yield


def read(inputs: Tensor | Inputs, places: list[Tensor] | None = None) -> Iterable[tuple[Any, int]]:
    """The batch at each of `places`, with its number of rows; by default, every row in order."""
    places = list(torch.arange(len(inputs)).split(BATCH_ROWS)) if places is None else places
    batches = inputs.batches(places) if isinstance(inputs, Inputs) else (inputs[part] for part in places)
    return zip(batches, map(len, places), strict=True)


def _softmax(logits: Tensor) -> Tensor:
    if logits.isnan().any():
        raise InputError("the module's training diverged: lower the learning rate, or scale the inputs")
    return logits.double().softmax(-1)


@contextmanager
def _before_last_linear(module: nn.Module) -> Iterator[list[Tensor]]:
    """Like `tapped`, for the input of whichever `nn.Linear` runs last."""
    seen: dict[str, Tensor] = {}
    embeddings: list[Tensor] = []

    def keep(*_: Any) -> None:
        if "last" not in seen or seen["last"].ndim != 2:
            raise InputError("the module does not end in an nn.Linear: set the learner's layer to embed by")
        embeddings.append(seen.pop("last").to("cpu", torch.float32, copy=True))

    with ExitStack() as hooks:
        for part in module.modules():
            if isinstance(part, nn.Linear):
                hooks.enter_context(part.register_forward_pre_hook(lambda _, args: seen.update(last=args[0])))
        hooks.enter_context(module.register_forward_hook(keep))
        yield embeddings
