import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.linear_model import LogisticRegression

from alframe.core import Estimate, Loop, Pool, RiskEstimator, Sphere, Task
from alframe.errors import InputError
from alframe.estimators import SphereError
from alframe.learners import LogisticLearner, SklearnLearner
from alframe.oracles import LogisticOracle, StoredLabels
from alframe.randomness import make_generator
from alframe.strategies import Random, Uncertainty


class Count(RiskEstimator):
    def estimate(self, task, history):
        return Estimate(len(history))


def picks(pool, strategy, labels, *budgets, seed=0):
    loop = Loop(Task(pool), strategy, Count(), seed)
    for budget in budgets:
        loop.run(StoredLabels(labels), budget)
    return loop.history.rows.tolist()


def three_classes(size=120):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(size, 3))
    return Pool(features=features, classes=range(3)), (2 * features + rng.gumbel(size=(size, 3))).argmax(1)


@pytest.mark.parametrize(
    ("measure", "order"),
    [("margin", [0, 2, 1, 3]), ("entropy", [1, 2, 0, 3]), ("least_confidence", [2, 1, 0, 3])],
)
def test_each_measure_ranks_a_worked_example(measure, order):
    # Margins 0, 0.28, 0.05, 1; entropies 0.69, 1.27, 1.08, 0; confidences 0.5, 0.46, 0.4, 1.
    probs = [[0.5, 0.5, 0, 0], [0.46, 0.18, 0.18, 0.18], [0.4, 0.35, 0.25, 0], [1, 0, 0, 0]]
    assert picks(Pool(probs=probs), Uncertainty(measure=measure), [0] * 4, 4) == order


def test_confidences_alone_rank_the_rows():
    pool = Pool(predictions=[0, 1, 0], confidence=[0.9, 0.6, 0.7])
    assert picks(pool, Uncertainty(), [0, 0, 0], 3) == [1, 2, 0]


@pytest.mark.parametrize(
    ("measure", "sureness"),
    [
        ("margin", lambda probs: np.diff(np.sort(probs))[:, -1]),
        ("entropy", lambda probs: -stats.entropy(probs, axis=1)),
        ("least_confidence", lambda probs: probs.max(1)),
    ],
)
def test_each_batch_is_what_a_refitted_model_is_least_sure_of(measure, sureness):
    pool, labels = three_classes()
    features = pool.features.numpy()
    rows = picks(pool, Uncertainty(SklearnLearner(LogisticRegression()), measure, 5, 20), labels, 35)
    for count in (20, 25, 30):
        known = rows[:count]
        model = LogisticRegression().fit(features[known], labels[known])
        order = [row for row in sureness(model.predict_proba(features)).argsort() if row not in known]
        assert rows[count : count + 5] == order[:5]


@pytest.mark.parametrize("learner", [None, LogisticLearner()])
def test_ties_break_by_seeded_chance_and_not_by_row(learner):
    pool = Pool(probs=np.full((400, 2), 0.5), features=np.ones((400, 2)))
    strategy, labels = Uncertainty(learner, batch_size=40), np.arange(400) // 200
    rows = picks(pool, strategy, labels, 90)
    assert stats.kstest(rows[10:], stats.uniform(0, 400).cdf).pvalue > 0.001
    assert rows == picks(pool, strategy, labels, 90) != picks(pool, strategy, labels, 90, seed=1)


@pytest.mark.parametrize("learner", [LogisticLearner(), SklearnLearner(LogisticRegression())])
def test_picks_stay_random_while_one_class_is_seen(learner):
    pool = Pool(features=np.arange(1.0, 401), classes=[0, 1])
    rows = picks(pool, Uncertainty(learner, batch_size=20, initial=1), [1] * 400, 81)
    assert stats.kstest(rows, stats.uniform(0, 400).cdf).pvalue > 0.001


@pytest.mark.parametrize("initial", [1, 50])
def test_the_whole_pool_can_be_labelled_once(initial):
    pool, labels = three_classes(10)
    assert sorted(picks(pool, Uncertainty(LogisticLearner(), "margin", 4, initial), labels, 10)) == [
        *range(10)
    ]


def test_a_resumed_run_equals_an_unbroken_one():
    pool, labels = three_classes()
    strategy = Uncertainty(LogisticLearner(), batch_size=6)
    assert picks(pool, strategy, labels, 3, 13, 30) == picks(pool, strategy, labels, 30)


def test_it_learns_faster_than_random_sampling_on_the_sphere():
    points, weights = Sphere(5).sample((3000,), make_generator(0)), 40 * torch.eye(5)[0]
    task = Task(Pool(features=points, classes=[0, 1]))
    active, passive = (
        Loop(task, strategy, SphereError(weights), replicates=40)
        .run(LogisticOracle(weights, features=points), 150)
        .value
        for strategy in (Uncertainty(LogisticLearner()), Random())
    )
    assert stats.ttest_ind(active, passive, equal_var=False, alternative="less").pvalue < 0.001


@pytest.mark.parametrize(
    ("pool", "settings", "message"),
    [
        (Pool(probs=[0.2, 0.6]), {"measure": "doubt"}, "unknown measure 'doubt'"),
        (Pool(probs=[0.2, 0.6]), {"learner": LogisticRegression()}, "wrap the LogisticRegression"),
        (Pool(probs=[0.2, 0.6]), {"learner": LogisticLearner()}, "no features"),
        (Pool(features=[0.2, 0.6]), {"learner": LogisticLearner()}, "pass classes="),
        (Pool(features=[0.2, 0.6]), {}, "without a learner"),
    ],
)
def test_what_is_missing_is_named(pool, settings, message):
    with pytest.raises(InputError, match=message):
        picks(pool, Uncertainty(**settings), [0, 1], 2)
