"""Lightning's hooks, by stand-ins. scripts/check_ecosystem.py does the same with the real library."""

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split

from alframe import InputError, Pool, herd
from alframe.learners import Inputs, TorchLearner
from alframe.randomness import make_generator, seeded

LABELS = torch.arange(20) % 2
POINTS = 4 * torch.eye(3)[LABELS] + torch.randn(20, 3, generator=make_generator(0)) / 2


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        with seeded(0):
            self.body, self.head = nn.Linear(3, 8), nn.Linear(8, 2)

    def forward(self, inputs):
        return self.body(inputs)

    def training_step(self, batch):
        raise NotImplementedError


class Predictor(Encoder):
    def on_after_batch_transfer(self, batch, dataloader_idx):
        return [batch[0] / 2, batch[1]]

    def predict_step(self, batch, batch_idx):
        inputs, _ = batch
        return self.head(self(inputs))


class Voter(Encoder):
    def forward(self, inputs):
        return self.head(self.body(inputs))

    def predict_step(self, batch):
        return self(batch[0]).argmax(1)


class DataModule:
    def prepare_data(self):
        pass

    def setup(self, stage):
        self.train, self.test = random_split(TensorDataset(POINTS, LABELS), [12, 8])

    def train_dataloader(self):
        return DataLoader(self.train, 5, shuffle=True)

    def test_dataloader(self):
        return DataLoader(self.test, 5)


def test_predict_step_gives_the_scores_after_the_batch_hooks():
    model, data = Predictor(), DataModule()
    pool = Pool.from_model(model, data, layer="body")
    features = model.body(POINTS[data.test.indices] / 2).detach()
    torch.testing.assert_close(pool.features, features)
    torch.testing.assert_close(pool.probs.float(), model.head(features).softmax(1).detach())


def test_embeddings_are_not_taken_for_classes():
    with pytest.raises(InputError, match="may be embeddings: define predict_step"):
        Pool.from_model(Encoder(), POINTS)


def test_a_data_module_is_split_once():
    data = DataModule()
    test, rows = herd(data, 8, model=Voter()), data.test.indices
    assert test.score(Voter()).value == (Voter()(POINTS).argmax(1) != LABELS)[rows].double().mean()
    assert data.test.indices == rows


@pytest.mark.parametrize("model", [Predictor(), Voter()])
def test_a_learner_trains_on_the_training_data(model):
    inputs = Inputs(data := DataModule())
    labels = LABELS[data.train.indices]
    assert torch.equal(
        TorchLearner(model, 30).fit(inputs, labels, 2, make_generator(0))(inputs).argmax(1), labels
    )
