"""Rankings of many models, and the choice of one."""

import math
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy import stats

from alframe import Estimate, InputError, Metric, Pool, RiskEstimator, choose, compare, evaluate
from alframe.evaluation import Comparison
from alframe.inference.joint import stretch


def collection(accuracies, size=600, classes=4, seed=0):
    """Models that err independently, the labels, and each model's true accuracy."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=size)
    wrong = random.random((len(accuracies), size)) > np.c_[accuracies]
    return scored((labels + wrong * random.integers(1, classes, wrong.shape)) % classes, labels, classes)


def scored(said, labels, classes):
    pools = [Pool(predictions=one, classes=range(classes)) for one in said]
    return pools, lambda rows: labels[rows], (said == labels).mean(1)


class Counted(RiskEstimator):
    calls = 0

    def estimate(self, task, history):
        self.calls, self.level = self.calls + 1, task.level
        return Estimate(0.0, -0.25, 0.5)


def test_the_stretch_of_independent_differences_is_sidaks_and_copies_add_nothing():
    errors = torch.randn(20_000, 10, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    sidak = stats.norm.ppf(0.95**0.1) / stats.norm.ppf(0.975)
    assert stretch(errors * torch.arange(1, 11), 0.95, 0.05) == pytest.approx(sidak, rel=0.03)
    assert stretch(errors[:, [0] * 10], 0.95, 0.025) == pytest.approx(1)


@pytest.mark.parametrize("run", [compare, choose])
@pytest.mark.parametrize("metric", ["error", "accuracy", "f1_macro"])
def test_with_every_label_the_ranking_is_exact(run, metric):
    pools, oracle, _ = collection([0.6, 0.9, 0.5, 0.75], size=60)
    truths = [evaluate(pool, oracle, 60, metric).value for pool in pools]
    found = run(pools, oracle, 60, metric, batch_size=30)
    assert (found.best, found.contenders, found.regret, list(found.ranking)) == (1, [1], 0, [1, 3, 0, 2])
    assert found[3, 0].value == found[3, 0].low == pytest.approx(truths[3] - truths[0])


def test_the_work_and_the_table_grow_with_the_models_and_any_pair_can_be_looked_up():
    (pools, oracle, _), estimator = collection(np.linspace(0.5, 0.9, 60), size=100), Counted()
    found = compare(pools, oracle, 20, estimator=estimator)
    assert len(repr(found).splitlines()) == 60 + 2
    assert len(found.to_dict()) == estimator.calls == 59
    assert estimator.level == pytest.approx(1 - 0.05 / math.comb(60, 2))
    assert len(found.by_group(np.arange(100) % 2)) == 59
    assert (found[3, 7].low, found[3, 7].high, found[7, 3].low) == (-0.25, 0.5, -0.5)
    assert set(found.by_group(np.arange(100) % 2)[3, 7]) == {0, 1}
    with pytest.raises(KeyError):
        found[3, 60]


def test_the_bound_and_all_intervals_hold_when_one_of_many_equals_is_slightly_better():
    pools, oracle, truths = collection([0.7] * 7 + [0.82])
    runs, held = 40, []
    for seed in range(runs):
        found = compare(pools, oracle, 60, "accuracy", level=0.8, seed=seed, batch_size=60)
        pairs = [
            found[a, b].low <= truths[a] - truths[b] <= found[a, b].high for a, b in combinations(range(8), 2)
        ]
        held.append([truths.max() - truths[found.best] <= found.regret, 7 in found.contenders, all(pairs)])
    assert np.mean(held, 0).min() >= 0.8 - 2.5 * math.sqrt(0.8 * 0.2 / runs)


def test_a_majority_of_near_copies_that_is_wrong_together_does_not_mislead():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=600)
    bloc = np.where(random.random(600) < 0.35, (labels + 1) % 3, labels)
    said = [np.where(random.random(600) < 0.02, (bloc + 1) % 3, bloc) for _ in range(15)]
    said += [said[0]] * 5 + [np.where(random.random(600) < 0.15, (labels + 2) % 3, labels)]
    pools, oracle, _ = scored(np.array(said), labels, 3)
    assert [choose(pools, oracle, 60, seed=seed).best for seed in range(4)] == [20] * 4


def test_labels_go_where_the_contenders_differ_and_leave_the_estimate_unbiased():
    pools, oracle, truths = collection([0.9, 0.88, 0.4, 0.4, 0.4])
    differ = (pools[0].predictions != pools[1].predictions).double()
    runs = [choose(pools, oracle, 40, "accuracy", seed=seed) for seed in range(25)]
    assert np.mean([differ[run.indices].mean() for run in runs]) > 1.5 * differ.mean()
    assert stats.ttest_1samp([run[0, 2].value for run in runs], truths[0] - truths[2]).pvalue > 1e-3


def test_a_choice_stops_once_the_best_is_sure_and_can_be_topped_up():
    pools, oracle, _ = collection([0.5, 0.95, 0.5])
    found = choose(pools, oracle, 500, threshold=0, seed=0)
    assert (found.verdict.best, found[0, 1].stopped, found[1, 0].stopped) == (1, "above", "below")
    assert len(found.indices) < 150
    first = choose(pools, oracle, 10, seed=0)
    assert first.top_up(oracle, 30).indices[:10].equal(first.indices)


def test_pending_rows_loosen_the_bound():
    pools, oracle, _ = collection([0.7, 0.72, 0.74])
    steps = Comparison(pools, seed=0)
    assert steps.result().best is None
    rows = steps.advance(60)
    steps.tell(oracle(rows[:40]), rows[:40])
    waiting = steps.result().regret
    steps.tell(oracle(rows[40:]), rows[40:])
    assert waiting > 2 * steps.result().regret > 0


def test_an_open_choice_begins_with_the_pick_and_its_bound():
    pools, oracle, _ = collection([0.7] * 8)
    found = choose(pools, oracle, 20, seed=0)
    assert str(found).startswith(f"Pick “{found.best}”: with 95% confidence, its error rate is at most ")
    assert f"{math.ceil(100 * found.regret)} percentage points behind any other" in found._repr_html_()
    assert len(found.plot().axes[0].get_yticks()) == 8


def test_model_picker_takes_the_row_of_least_expected_entropy():
    pools, oracle, _ = collection([0.6] * 5, size=30, classes=3)
    rows = choose(pools, oracle, 6, strategy="model_picker").indices.numpy()
    said = np.stack([pool.predictions for pool in pools])
    right = (said[:, rows[:5]] == oracle(rows[:5])).sum(1)
    after = [stats.entropy((0.54 / 0.46) ** (right[:, None] + (said == label))) for label in range(3)]
    entropy = np.where((said == said[0]).all(0), np.inf, np.mean(after, 0))
    assert entropy[rows[5]] == pytest.approx(np.delete(entropy, rows[:5]).min())


def test_a_metric_of_no_known_direction_picks_no_model():
    class Mean(Metric):
        name = "spread"

        def value(self, pool, rows, labels, weights):
            return weights @ (pool.predictions[rows] - labels).double() / weights.sum()

    pools, oracle, _ = collection([0.6, 0.7], size=10)
    with pytest.raises(InputError, match="greater_is_better"):
        choose(pools, pytest.fail, 5, Mean())
    with pytest.raises(InputError, match="greater_is_better"):
        compare(pools, oracle, 10, Mean()).best  # noqa: B018
    with pytest.raises(InputError, match="several models"):
        evaluate(pools[0], pytest.fail, 5, strategy="contenders")
