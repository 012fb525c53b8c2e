"""A copy of a user's module that can be trained while theirs stays as it is."""

import copy
import inspect

import torch
from torch import Tensor, nn

from alframe.errors import InputError
from alframe.models.modules import PARALLEL, single_process


def trainable_copy(module: nn.Module) -> nn.Module:
    """In one process, and in float32 at least: Adam's epsilon and small steps vanish in half precision."""
    module = single_process(module)
    # weight_norm and pruning keep a computed weight, which deepcopy refuses. Their hooks compute it anew.
    held = (value for part in module.modules() for value in vars(part).values() if isinstance(value, Tensor))
    memo: dict[int, object] = {id(value): value.detach().clone() for value in held if not value.is_leaf}
    for part in module.modules():
        if isinstance(part, PARALLEL):
            memo[id(part)] = copy.deepcopy(part.module, memo)
    clone = copy.deepcopy(module, memo)
    for part in module.modules():
        # deepcopy shares a function that was put in the place of `forward`, and it calls the original.
        forward, own = vars(part).get("forward"), vars(memo.get(id(part), clone))
        if forward is not None and own.get("forward") is forward and list(part.parameters()):
            compiled = getattr(inspect.unwrap(own["forward"]), "__func__", None) is type(part).forward
            if not (compiled and hasattr(forward, "get_compiler_config")):
                raise InputError(
                    f"the {type(part).__name__}'s forward was replaced by a function, so a copy of it would "
                    "run the original: define forward in a subclass, or give the learner forward="
                )
            del own["forward"]
    for weight in clone.parameters():
        if not weight.is_leaf:  # TorchScript's copies are computed from the originals
            weight.detach_().requires_grad_()
    halves = any(weight.dtype in (torch.float16, torch.bfloat16) for weight in clone.parameters())
    return clone.float() if halves else clone


def norms_in(module: nn.Module) -> list[nn.Module]:
    """Its layers that may keep running statistics."""
    return [part for part in module.modules() if hasattr(part, "track_running_stats")]


def frozen_norms(module: nn.Module) -> list[bool]:
    """For each of `norms_in`, whether it lies in a frozen part, or was put in evaluation mode on its own."""
    weights = {part: [weight.requires_grad for weight in part.parameters()] for part in module.modules()}
    frozen = {
        norm for part, trains in weights.items() if trains and not any(trains) for norm in norms_in(part)
    }
    return [norm in frozen or (module.training and not norm.training) for norm in norms_in(module)]


def train_but_norms(module: nn.Module, training: bool = True) -> None:
    """Attention and functional dropout read their own module's mode, so all but the norms must train."""
    module.train(training)
    for norm in norms_in(module):
        norm.eval()
