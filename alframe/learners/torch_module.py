"""Any torch module as a learner."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from alframe.errors import InputError, check_whole
from alframe.learners.base import Classifier, Learner, draw_seed

PREDICTION_ROWS = 1024


class TorchLearner(Learner):
    """Trains a copy of `module` from its present weights, by Adam on the cross-entropy, on its own device.

    The module maps (rows, features) to one logit a class, or to one logit for two classes. Features are
    flat, so a convolutional network starts with `nn.Unflatten`. Frozen parameters stay frozen.
    """

    def __init__(
        self, module: nn.Module, epochs: int = 50, batch_size: int = 32, learning_rate: float = 1e-2
    ) -> None:
        if not isinstance(module, nn.Module) or not any(part.requires_grad for part in module.parameters()):
            raise InputError(f"expected a torch module with parameters to train, not {type(module).__name__}")
        if not isinstance(learning_rate, int | float) or not 0 < learning_rate < math.inf:
            raise InputError(f"learning_rate must be a positive number, not {learning_rate!r}")
        self.module, self.learning_rate = module, learning_rate
        self.epochs, self.batch_size = check_whole(epochs, "epochs"), check_whole(batch_size, "batch_size")

    def fit(self, inputs: Tensor, labels: Tensor, classes: int, generator: torch.Generator) -> Classifier:
        model, seed = copy.deepcopy(self.module), draw_seed(generator)
        like = next(model.parameters())

        def logits(rows: Tensor) -> Tensor:
            output = model(rows.to(like.device, like.dtype, copy=True))
            table = getattr(output, "logits", output).reshape(len(rows), -1)
            if table.shape[1] == 1 and classes == 2:
                return torch.cat([torch.zeros_like(table), table], dim=1)
            if table.shape[1] != classes:
                raise InputError(f"the module gives {table.shape[1]} logits a row for {classes} classes")
            return table

        # Even batches, since batch normalisation cannot train on a last batch of one row.
        batches = max(1, len(labels) // self.batch_size)
        model.train(len(labels) > 1)
        with _seeded(seed, like.device), torch.enable_grad():
            optimiser = torch.optim.Adam(model.parameters(), self.learning_rate)
            for _ in range(self.epochs):
                for batch in torch.randperm(len(labels), generator=generator).tensor_split(batches):
                    optimiser.zero_grad()
                    cross_entropy(logits(inputs[batch]), labels[batch].to(like.device)).backward()
                    optimiser.step()
        model.eval()

        def classify(rows: Tensor) -> Tensor:
            with _seeded(seed, like.device), torch.no_grad():
                table = torch.cat([logits(part).cpu() for part in rows.split(PREDICTION_ROWS)])
            if table.isnan().any():
                raise InputError("the module's training diverged: lower learning_rate, or scale the features")
            return table.double().softmax(1)

        return classify


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Dropout can only read the global generators, so borrow them and put them back."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield
