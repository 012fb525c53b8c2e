"""What a strategy can ask of a fitted model, and the strategies that do."""

from functools import partial

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cdist
from torch import nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset, TensorDataset

from alframe import InputError, Loop, Pool, Task
from alframe.estimators import HeldOut
from alframe.learners import Classifier, Inputs, Learner, LogisticLearner, TorchLearner
from alframe.oracles import StoredLabels
from alframe.randomness import make_generator, seeded
from alframe.strategies import Badge, Bald, KCenter, Uncertainty

POINTS = torch.randn(40, 4, generator=make_generator(0))
LABELS = POINTS[:, :3].argmax(1)


def network(*middle):
    with seeded(0):
        return nn.Sequential(nn.Linear(4, 6), *middle, nn.Linear(6, 3))


def fit(module, count=20, **settings):
    return TorchLearner(module, epochs=3, **settings).fit(
        POINTS[:count], LABELS[:count], 3, make_generator(0)
    )


def test_embeddings_are_what_the_last_layer_sees_or_a_named_layers_output():
    last, named = fit(network(nn.Tanh())), fit(network(nn.Tanh()), layer="0")
    with torch.no_grad():
        torch.testing.assert_close(last.embeddings(POINTS), last.module[:2](POINTS))
        torch.testing.assert_close(named.embeddings(POINTS), named.module[0](POINTS))


class Functional(nn.Module):
    def forward(self, rows):
        return nn.functional.dropout(rows, 0.5, self.training)


@pytest.mark.parametrize("dropout", [nn.Dropout(), Functional()])
def test_dropout_samples_differ_follow_their_generator_and_leave_the_model_as_it_was(dropout):
    classifier = fit(network(nn.BatchNorm1d(6), dropout))
    before, generator = classifier.probabilities(POINTS), make_generator(1)
    first, second = (classifier.dropout_samples(POINTS, 5, generator) for _ in range(2))
    assert first.shape == (5, 40, 3)
    assert not torch.equal(first[0], first[1]) and not torch.equal(first, second)
    assert torch.equal(first, classifier.dropout_samples(POINTS, 5, make_generator(1)))
    assert torch.equal(classifier.probabilities(POINTS), before)


def test_the_optimizer_is_the_users():
    module = network()
    cross_entropy(module(POINTS), LABELS).backward()
    learner = TorchLearner(module, 1, 40, optimizer=partial(torch.optim.SGD, lr=0.5))
    trained = learner.fit(POINTS, LABELS, 3, make_generator(0)).module
    torch.testing.assert_close(trained[0].weight, module[0].weight - 0.5 * module[0].weight.grad)


def test_a_warm_start_goes_on_from_the_last_fit_but_not_from_another_runs():
    def weights(learner, rows):
        return learner.fit(POINTS[rows], LABELS[rows], 3, make_generator(0)).module[0].weight

    warm, cold = TorchLearner(network(), 3, warm_start=True), TorchLearner(network(), 3)
    first = warm.fit(POINTS[:10], LABELS[:10], 3, make_generator(0)).module
    assert torch.equal(weights(warm, slice(20)), weights(TorchLearner(first, 3), slice(20)))
    assert torch.equal(weights(warm, slice(10, 40)), weights(cold, slice(10, 40)))


class Fixed(Classifier):
    """Says what it is given of rows, whose one feature is their number."""

    def __init__(self, samples, embeddings):
        self.samples, self.points = samples, embeddings

    def probabilities(self, inputs):
        return self.samples[0, inputs]

    def embeddings(self, inputs):
        return self.points[inputs]

    def dropout_samples(self, inputs, count, generator):
        return self.samples[:, inputs]


FIXED = Fixed(torch.randn(5, 40, 3, generator=make_generator(2)).double().softmax(2), POINTS)


def pick(strategy, count, candidates=range(30), seed=0):
    rows = torch.tensor(candidates), torch.arange(30, 40)
    return strategy(LogisticLearner()).pick(FIXED, *rows, count, make_generator(seed)).tolist()


def test_bald_ranks_by_mutual_information():
    samples = FIXED.samples[:, :30].numpy()
    information = stats.entropy(samples, samples.mean(0, keepdims=True), axis=2).mean(0)
    assert pick(Bald, 6) == np.argsort(-information)[:6].tolist()


def test_k_center_picks_as_brute_force_does():
    picks = []
    for _ in range(8):
        picks.append(cdist(POINTS[:30], POINTS[[*range(30, 40), *picks]]).min(1).argmax())
    assert pick(KCenter, 8) == picks


def test_badge_seeds_k_means_on_the_last_layers_gradients():
    gradients = []
    for probs, point in zip(FIXED.samples[0, :6], POINTS.double(), strict=False):
        weights = torch.zeros(3, 4, dtype=torch.float64, requires_grad=True)
        cross_entropy(probs.log() + weights @ point, probs.argmax()).backward()
        gradients.append(weights.grad.flatten().numpy())
    firsts, seconds, thirds = np.array([pick(Badge, 3, range(6), seed) for seed in range(600)]).T
    longest = np.linalg.norm(gradients, axis=1).argmax()
    gaps = cdist(gradients, gradients, "sqeuclidean")
    chances = gaps[longest] / gaps[longest].sum()
    later = np.minimum(gaps[longest], gaps)
    assert set(firsts) == {longest}
    for picks, expected in ((seconds, chances), (thirds, chances @ (later / later.sum(1, keepdims=True)))):
        counts = np.bincount(picks, minlength=6)
        assert counts[longest] == 0
        assert stats.chisquare(np.delete(counts, longest), 600 * np.delete(expected, longest)).pvalue > 0.001


class Tokens(Dataset):
    """Token ids whose first gives the class, in each form that items take."""

    def __init__(self, form):
        self.form = form

    def __len__(self):
        return 40

    def __getitem__(self, row):
        ids, label = torch.tensor([1 + row % 3, 4, 4]), row % 3
        return {
            "tensor": (ids, label),
            "tuple": ((ids, ids > 0), label),
            "dict": ({"ids": ids, "mask": ids > 0}, label),
            "flat dict": {"ids": ids, "mask": ids > 0, "label": label},
            "ragged": (ids[: 1 + row % 2], label),
        }[self.form]


class Bag(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.drop, self.head = nn.Embedding(5, 8), nn.Dropout(0.1), nn.Linear(8, 3)

    def forward(self, ids, mask=None):
        return self.head(self.drop(self.embed(ids).sum(1)))


def pad(items):
    ids, labels = zip(*items, strict=True)
    return pad_sequence(ids, batch_first=True), torch.tensor(labels)


@pytest.mark.parametrize(
    ("strategy", "data"),
    [
        (Uncertainty, Tokens("tensor")),
        (Bald, Tokens("tuple")),
        (Badge, Tokens("dict")),
        (KCenter, Tokens("flat dict")),
        (KCenter, DataLoader(Tokens("ragged"), 7, shuffle=True, drop_last=True, collate_fn=pad)),
    ],
)
def test_a_model_learns_from_inputs_that_keep_their_form(strategy, data):
    with seeded(0):
        learner = TorchLearner(Bag(), epochs=20, learning_rate=0.1)
    task = Task(Pool(inputs=data, classes=range(3)))
    loop = Loop(task, strategy(learner, batch_size=10), HeldOut(learner, data))
    assert loop.run(StoredLabels(np.arange(40) % 3), 20).value == 0


def test_inputs_are_read_in_batches_and_without_their_labels():
    inputs = Inputs(TensorDataset(torch.arange(600), torch.zeros(600)))[torch.arange(599, 9, -1)]
    batches = list(inputs.batches())
    assert max(map(len, batches)) <= 256
    assert torch.cat(batches).tolist() == list(range(599, 9, -1))


def test_a_learner_may_still_return_a_plain_function():
    class Plain(Learner):
        def fit(self, inputs, labels, classes, generator):
            return lambda rows: rows[:, :3].double().softmax(1)

    loop = Loop(
        Task(Pool(features=POINTS, classes=range(3))), Badge(Plain()), HeldOut(Plain(), POINTS, LABELS)
    )
    assert loop.run(StoredLabels(LABELS), 15).value == 0


@pytest.mark.parametrize(
    ("strategy", "data", "message"),
    [
        (Bald(TorchLearner(network(), 1)), POINTS, "needs a module with dropout"),
        (Bald(LogisticLearner()), POINTS, "only a torch module has dropout"),
        (KCenter(TorchLearner(nn.EmbeddingBag(5, 3), 1)), Tokens("tensor"), "set the learner's layer"),
        (KCenter(TorchLearner(Bag(), 1)), Tokens("ragged"), "differ in size.* collate_fn"),
        (KCenter(LogisticLearner()), Tokens("dict"), "only tensors can be flattened"),
        (KCenter(LogisticLearner()), TensorDataset(POINTS, LABELS, LABELS), "only tensors can be"),
    ],
)
def test_what_a_model_or_its_data_cannot_give_is_named(strategy, data, message):
    loop = Loop(Task(Pool(inputs=data, classes=range(3))), strategy, HeldOut(strategy.learner, data, LABELS))
    with pytest.raises(InputError, match=message):
        loop.run(StoredLabels(LABELS), 15)
