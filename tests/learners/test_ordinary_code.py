"""Modules, optimizers and data as people write them. The classes lie so far apart that no error is due."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from torch import distributed, nn
from torch.nn.utils import prune
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, SubsetRandomSampler, TensorDataset

from alframe import InputError, Loop, Pool, Task
from alframe.estimators import HeldOut
from alframe.learners import Inputs, SklearnLearner, TorchLearner
from alframe.oracles import StoredLabels
from alframe.randomness import make_generator, seeded
from alframe.strategies import Badge

LABELS = torch.arange(24) % 2
POINTS = 4 * torch.eye(3)[LABELS] + torch.randn(24, 3, generator=make_generator(0)) / 2


def network(*more, outputs=2):
    with seeded(0):
        return nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, outputs), *more)


def fit(module, inputs=POINTS, **settings):
    return TorchLearner(module, 30, **settings).fit(inputs, LABELS, 2, make_generator(0))


def learns(module, inputs=POINTS, **settings):
    return (fit(module, inputs, **settings)(inputs)[torch.arange(24), LABELS] > 0.8).all()


class InEval(nn.Module):
    def __init__(self, squash):
        super().__init__()
        self.squash = squash

    def forward(self, logits):
        return logits if self.training else self.squash(logits)


@pytest.mark.parametrize(
    ("outputs", "end"),
    [
        (1, nn.Sigmoid()),
        (1, InEval(nn.Sigmoid())),
        (1, InEval(lambda logits: (1 + (logits / 2).tanh()) / 2)),
        (2, nn.Softmax(1)),
        (2, InEval(nn.Softmax(1))),
        (2, nn.LogSoftmax(1)),
    ],
)
def test_a_last_sigmoid_or_softmax_changes_nothing(outputs, end):
    expected = fit(network(outputs=outputs))(POINTS)
    torch.testing.assert_close(fit(network(end, outputs=outputs))(POINTS), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("bias", [0.0, 0.5])
def test_logits_that_start_between_0_and_1_are_still_logits(bias):
    module = nn.Linear(3, 1)
    module.weight.data.zero_(), module.bias.data.fill_(bias)
    classifier = fit(module)
    torch.testing.assert_close(
        classifier(POINTS)[:, 1:].float(), classifier.module(POINTS).sigmoid().detach()
    )


def compile_forward(layer):
    layer.forward = torch.compile(layer.forward, backend="eager")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "change",
    [
        lambda module: nn.utils.weight_norm(module[0]),
        lambda module: nn.utils.parametrizations.weight_norm(module[0]),
        lambda module: prune.l1_unstructured(module[0], "weight", 0.3),
        compile_forward,
        lambda module: compile_forward(module[0]),
        lambda module: module.compile(backend="eager"),
        lambda module: module.half(),
        lambda module: module.bfloat16(),
        lambda module: module.__setitem__(0, nn.LazyLinear(8)),
    ],
)
def test_a_changed_module_learns_and_the_original_gets_no_gradient(change):
    change(module := network())
    assert learns(module)
    assert all(weight.grad is None for weight in module.parameters())


@pytest.mark.filterwarnings("ignore")
def test_a_scripted_module_learns():
    assert learns(torch.jit.script(network()))


def test_a_compiled_module_learns_and_embeds():
    classifier, plain = fit(torch.compile(network(), backend="eager")), fit(network())
    torch.testing.assert_close(classifier.embeddings(POINTS), plain.embeddings(POINTS))


@pytest.mark.parametrize("context", [partial(torch.autocast, "cpu", torch.bfloat16), torch.inference_mode])
def test_a_module_learns_in_the_callers_context(context):
    module = network()
    with context():
        assert learns(module)


def test_a_distributed_module_never_waits_for_other_processes():
    # Its constructor needs a process group, and its forward would wait for one.
    wrapped = nn.parallel.DistributedDataParallel.__new__(nn.parallel.DistributedDataParallel)
    nn.Module.__init__(wrapped)
    wrapped.module = network()
    assert not distributed.is_initialized()
    assert learns(wrapped) and learns(nn.Sequential(wrapped))
    torch.testing.assert_close(
        Pool.from_model(wrapped, POINTS).probs, Pool.from_model(network(), POINTS).probs
    )


@pytest.mark.parametrize("optimizer", [torch.optim.Adam, torch.optim.SparseAdam, torch.optim.LBFGS])
def test_sparse_gradients_train_under_any_optimizer(optimizer):
    with seeded(0):
        module = nn.EmbeddingBag(2, 2, sparse=True)
    assert learns(module, LABELS[:, None], optimizer=lambda weights: optimizer(list(weights), lr=0.2))


@pytest.mark.parametrize(
    ("freeze", "moves"),
    [
        (lambda body: body.requires_grad_(False), False),
        (lambda body: body[1].eval(), False),
        (nn.Module.eval, False),
        (id, True),
    ],
)
def test_batch_statistics_move_unless_they_were_frozen(freeze, moves):
    module = nn.Sequential(nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3, affine=False)), network())
    freeze(module[0])
    assert bool(fit(module).module[0][1].running_mean.any()) == moves


def replaced():
    module = network()
    original = module.forward
    module.forward = lambda inputs: 2 * original(inputs)
    return module


@pytest.mark.parametrize(
    ("module", "settings", "message"),
    [
        (network(), {"optimizer": partial(torch.optim.SGD, lr=0)}, "changed no weight"),
        (network(), {"optimizer": lambda _: torch.optim.SGD(network().parameters())}, "no weight"),
        (network(), {"forward": lambda model, batch: model(batch).detach()}, "no gradient"),
        (replaced(), {}, "forward was replaced"),
    ],
)
def test_a_fit_that_cannot_learn_is_refused(module, settings, message):
    with pytest.raises(InputError, match=message):
        fit(module, **settings)


def test_forward_gets_the_loaders_batch_without_its_labels():
    def forward(model, batch):
        noise, points, labels = batch
        assert labels is None
        return model(points + 0 * noise)

    assert learns(network(), Inputs(TensorDataset(POINTS.flip(0), POINTS, LABELS)), forward=forward)


def test_a_collate_fn_that_sorts_trains_as_one_that_does_not():
    def probabilities(order):
        loader = DataLoader(rows, 5, collate_fn=lambda rows: pad_sequence(order(rows), True))
        return fit(module, Inputs(loader))(Inputs(loader))

    rows = [torch.full((1 + row % 5,), 1 + row % 2) for row in range(24)]
    module = nn.EmbeddingBag(3, 2, padding_idx=0)
    torch.testing.assert_close(
        probabilities(partial(sorted, key=len)), probabilities(list), atol=1e-5, rtol=0
    )


WORDS = [f"a {'dull grey' if label else 'fine bright'} day" for label in LABELS]
FRAME = pd.DataFrame({"words": WORDS, "size": np.arange(24) % 3}, index=range(50, 26, -1))
COLUMNS = make_column_transformer((OneHotEncoder(), ["words"]), remainder="passthrough")


@pytest.mark.parametrize(
    ("first", "data"),
    [
        (TfidfVectorizer(), WORDS),
        (TfidfVectorizer(), FRAME.words),
        (TfidfVectorizer(), list(zip(WORDS, LABELS, strict=True))),
        (TfidfVectorizer(), [{"text": text, "label": 0} for text in WORDS]),
        (COLUMNS, FRAME),
        (COLUMNS, FRAME.to_dict("records")),
        ("passthrough", sparse.coo_array(POINTS.numpy())),
    ],
)
def test_a_scikit_learn_pipeline_learns_from_raw_inputs(first, data):
    learner = SklearnLearner(make_pipeline(first, LogisticRegression(C=100)))
    loop = Loop(Task(Pool(inputs=data, classes=range(2))), Badge(learner, 4), HeldOut(learner, data, LABELS))
    assert loop.run(StoredLabels(LABELS), 14).value == 0


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.assign(target=LABELS), "'target' may hold the labels"),
        (DataLoader(POINTS, 4, sampler=SubsetRandomSampler(range(16))), "Subset"),
    ],
)
def test_data_that_would_leak_into_the_pool_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        Pool(inputs=data, classes=range(2))
