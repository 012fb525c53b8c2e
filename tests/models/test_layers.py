"""A layer's output is averaged over its real positions, and never over its channels."""

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
from torchvision.ops import Permute

from alframe import InputError, Pool
from alframe.models import pool_arguments

GENERATOR = torch.Generator().manual_seed(0)
# Every axis is 4 long, so that no input's shape gives its meaning away.
SEQUENCES, IMAGES = torch.randn(4, 4, 4, generator=GENERATOR), torch.randn(4, 4, 4, 4, generator=GENERATOR)
LENGTHS = torch.tensor([3, 1, 4, 2])
MASK = torch.arange(4) < LENGTHS[:, None]


class Model(nn.Module):
    """Runs its layer by `use`, and ignores the output."""

    def __init__(self, layer, use=lambda layer, inputs: layer(inputs)):
        super().__init__()
        self.layer, self.use = layer, use

    def forward(self, inputs, **more):
        self.use(self.layer, inputs, *more.values())
        return torch.zeros(len(inputs), 2).log_softmax(1)


def features(model, data):
    return Pool.from_model(model, data, layer="layer").features


def means(values):
    return torch.stack([row[:length].mean(0) for row, length in zip(values, LENGTHS, strict=True)]).detach()


@pytest.mark.parametrize(
    ("layer", "inputs", "positions"),
    [
        (nn.Sequential(nn.Conv1d(4, 4, 1), nn.ReLU()), SEQUENCES, (2,)),
        (nn.Sequential(nn.Conv1d(4, 5, 1), Permute([0, 2, 1])), SEQUENCES, (1,)),
        (nn.Linear(4, 4), SEQUENCES, (1,)),
        (nn.Conv2d(4, 4, 1), IMAGES, (2, 3)),
        (nn.Sequential(nn.Conv2d(4, 5, 1), Permute([0, 2, 3, 1]), nn.LayerNorm(5)), IMAGES, (1, 2)),
        (nn.Sequential(nn.Linear(4, 5), Permute([0, 3, 1, 2])), IMAGES, (2, 3)),
        (nn.Sequential(nn.Conv2d(4, 5, 1), nn.Flatten(2), Permute([0, 2, 1])), IMAGES, (1,)),
    ],
    ids=["Conv1d", "transposed", "tokens", "Conv2d", "Swin", "ConvNeXt", "patches"],
)
def test_the_channels_are_kept(layer, inputs, positions):
    torch.testing.assert_close(features(Model(layer), inputs), layer(inputs).mean(positions).detach())


def test_a_recurrent_layer_may_put_time_first_or_take_a_packed_batch():
    layer = nn.LSTM(4, 3)
    steps = layer(SEQUENCES.transpose(0, 1))[0].transpose(0, 1).detach()
    plain = Model(layer, lambda layer, inputs: layer(inputs.transpose(0, 1)))
    torch.testing.assert_close(features(plain, SEQUENCES), steps.mean(1))
    packed = Model(layer, lambda layer, inputs: layer(pack_padded_sequence(inputs, LENGTHS, True, False)))
    torch.testing.assert_close(features(packed, SEQUENCES), means(steps))


@pytest.mark.parametrize(
    "padding", [{"attention_mask": MASK.long()}, {"src_key_padding_mask": ~MASK}, {"lengths": LENGTHS}]
)
def test_padding_is_left_out(padding):
    model = Model(nn.Linear(4, 3), lambda layer, inputs, _: layer(inputs))
    found = Pool.from_model(model, {"inputs": SEQUENCES, **padding}, layer="layer", batch_size=2).features
    torch.testing.assert_close(found, means(model.layer(SEQUENCES)))


def test_an_embedding_knows_its_own_padding():
    layer, ids = nn.Sequential(nn.Embedding(5, 3, padding_idx=0), nn.Linear(3, 3)), MASK * torch.arange(1, 5)
    torch.testing.assert_close(features(Model(layer), ids), means(layer(ids)))


@pytest.mark.parametrize("wrap", [nn.DataParallel, lambda model: torch.compile(model, backend="eager")])
def test_a_layer_is_found_inside_a_wrapper(wrap):
    model = nn.Sequential(nn.Linear(4, 3), nn.ReLU(inplace=True), nn.Linear(3, 2))
    wrapped = wrap(model)
    wrapped(SEQUENCES[0])
    found = Pool.from_model(wrapped, SEQUENCES[0], layer="0", outputs="logits").features
    torch.testing.assert_close(found, model[0](SEQUENCES[0]).detach())


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda layer, inputs: layer(layer(inputs)), "ran 2 times"),
        (lambda layer, inputs: None, "ran 0 times"),
        (lambda layer, inputs: layer(inputs.reshape(8, 2, 4)), "8 rows for a batch of 4"),
    ],
)
def test_a_layer_without_one_output_a_row_is_refused(use, message):
    with pytest.raises(InputError, match=message):
        features(Model(nn.Linear(4, 4), use), SEQUENCES)


def test_features_stay_on_the_models_device():
    model = nn.Sequential(nn.Linear(4, 3, device="meta"))
    found = pool_arguments(model, SEQUENCES, layer="0", outputs={})["features"]
    assert (found.device.type, found.shape) == ("meta", (4, 3))
