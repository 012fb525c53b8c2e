import pytest
import torch
from torch import nn

from alframe import InputError
from alframe.experiments.problems.weights import load_weights

WEIGHTS = {"0.weight": torch.eye(2), "0.bias": torch.ones(2)}


def under(prefix):
    return {prefix + key: value for key, value in WEIGHTS.items()}


@pytest.mark.parametrize(
    "saved",
    [
        WEIGHTS,
        under("_orig_mod."),
        under("module._orig_mod."),
        {"epoch": 3, "state_dict": under("model.") | {"loss.weight": torch.ones(2)}},
    ],
)
def test_weights_load_from_under_a_wrappers_keys(saved, tmp_path):
    torch.save(saved, tmp_path / "net.pt")
    load_weights(model := nn.Sequential(nn.Linear(2, 2)), tmp_path / "net.pt")
    torch.testing.assert_close(dict(model.state_dict()), WEIGHTS)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (under("model.") | under("ema."), "under 'model.' and 'ema.'"),
        (WEIGHTS | {"1.bias": torch.ones(2)}, r"the file alone has \['1.bias'\]"),
        ({"0.weight": torch.eye(2)}, r"the model alone has \['0.bias'\]"),
        (WEIGHTS | {"0.bias": torch.ones(3)}, "size mismatch"),
        (nn.Linear(2, 2), "holds more than tensors"),
    ],
)
def test_weights_that_may_be_another_models_are_refused(saved, message, tmp_path):
    torch.save(saved, tmp_path / "net.pt")
    with pytest.raises(InputError, match=message):
        load_weights(nn.Sequential(nn.Linear(2, 2)), tmp_path / "net.pt")
