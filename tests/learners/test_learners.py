import copy

import numpy as np
import pytest
import torch
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn

from alframe.errors import InputError
from alframe.learners import LogisticLearner, SklearnLearner, TorchLearner
from alframe.learners.logistic import fit_logistic
from alframe.randomness import make_generator


def noisy(*shape):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=shape)
    return torch.tensor(inputs), torch.tensor(inputs[..., 0] * 2 > rng.logistic(size=shape[:-1])).long()


def blobs():
    inputs, labels = make_blobs(60, centers=[[0, 5], [5, 0], [-4, -4]], cluster_std=0.7, random_state=0)
    return torch.tensor(inputs), torch.tensor(labels)


def network(classes=3):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(2, 16), nn.BatchNorm1d(16), nn.Dropout(0.1), nn.Linear(16, classes))


LEARNERS = {
    "logistic": LogisticLearner(intercept=True),
    "probabilities": SklearnLearner(RandomForestClassifier(5)),
    "margins": SklearnLearner(make_pipeline(StandardScaler(copy=False), SVC())),
    "torch": TorchLearner(network(), epochs=30),
}
every_learner = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)


@pytest.mark.parametrize("ridge", [1e-12, 0.5])
def test_each_replicates_fit_matches_scikit_learn(ridge):
    inputs, labels = noisy(3, 200, 5)
    for rows, answers, weights in zip(inputs, labels, fit_logistic(inputs, labels, ridge), strict=True):
        strength = ridge * float((rows**2).sum(1).mean())
        model = LogisticRegression(C=1 / strength, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
        np.testing.assert_allclose(weights, model.fit(rows.numpy(), answers.numpy()).coef_[0], atol=1e-7)


@pytest.mark.parametrize("count", [1, 3, 50, 2000])
def test_separable_data_gives_finite_weights_that_separate_it(count):
    inputs, _ = noisy(10, count, 8)
    labels = (inputs[..., 0] > 0).long()
    weights = fit_logistic(inputs, labels)
    assert weights.isfinite().all()
    assert (((inputs @ weights[..., None])[..., 0] > 0) == labels).double().mean() > 0.999


def test_inputs_that_are_all_zero_give_zero_weights():
    assert fit_logistic(torch.zeros(4, 2), torch.tensor([0, 1, 1, 1])).tolist() == [0, 0]


def test_neither_the_unit_nor_the_start_changes_the_fit():
    inputs, labels = noisy(100, 4)
    weights = fit_logistic(inputs, labels)
    np.testing.assert_allclose(1e-6 * fit_logistic(1e-6 * inputs, labels), weights, atol=1e-7)
    np.testing.assert_allclose(fit_logistic(inputs, labels, start=-50 * weights), weights, atol=1e-7)


@every_learner
@pytest.mark.parametrize("seen", [[0, 1, 2], [0, 2], [1]])
def test_a_learner_gives_a_column_for_every_class_seen_or_not(learner, seen):
    inputs, labels = blobs()
    kept = torch.isin(labels, torch.tensor(seen))
    probs = learner.fit(inputs[kept], labels[kept], 3, make_generator(0))(inputs)
    assert probs.shape == (60, 3) and probs.dtype == torch.float64
    np.testing.assert_allclose(probs.sum(1), 1)
    assert torch.equal(probs.argmax(1)[kept], labels[kept])


@every_learner
def test_a_learner_fits_a_single_label(learner):
    inputs, labels = blobs()
    assert learner.fit(inputs[:1], labels[:1], 3, make_generator(0))(inputs).isfinite().all()


@every_learner
def test_a_fit_depends_on_its_generator_alone_and_changes_no_input(learner):
    inputs, labels = blobs()
    torch_state, numpy_state = torch.get_rng_state(), np.random.get_state()[1].copy()
    first, second = (learner.fit(inputs, labels, 3, make_generator(4))(inputs) for _ in range(2))
    assert torch.equal(first, second)
    assert torch.equal(inputs, blobs()[0])
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert (np.random.get_state()[1] == numpy_state).all()


def test_the_callers_module_keeps_its_weights_and_mode():
    module = network().eval()
    before = copy.deepcopy(module.state_dict())
    with torch.no_grad():
        TorchLearner(module, epochs=2).fit(*blobs(), 3, make_generator(0))
    assert not module.training
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)


def test_a_module_may_give_one_logit_for_two_classes():
    inputs, labels = blobs()
    labels = (labels == 2).long()
    probs = TorchLearner(network(1)).fit(inputs, labels, 2, make_generator(0))(inputs)
    assert torch.equal(probs.argmax(1), labels)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LogisticLearner(ridge=0), "ridge must be a positive number"),
        (lambda: SklearnLearner(SVC), r"such as SVC\(\)"),
        (lambda: SklearnLearner(LinearRegression()), "LinearRegression is not a classifier"),
        (lambda: SklearnLearner(KNeighborsClassifier(99)), "failed on 60 labels: .*n_neighbors"),
        (lambda: TorchLearner(nn.ReLU()), "parameters to train"),
        (lambda: TorchLearner(network(), learning_rate=-1), "learning_rate"),
        (lambda: TorchLearner(network(5)), "5 logits a row for 3 classes"),
        (lambda: TorchLearner(network(), learning_rate=1e30), "diverged"),
    ],
)
def test_a_learner_that_cannot_work_says_why(make, message):
    inputs, labels = blobs()
    with pytest.raises(InputError, match=message):
        make().fit(inputs, labels, 3, make_generator(0))(inputs)
