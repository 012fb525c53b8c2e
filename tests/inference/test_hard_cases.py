"""Intervals where the model's confidence is a poor guide, and what else guides the draw."""

import numpy as np
import pytest
import torch
from sklearn import metrics

from alframe import Draw, Evaluation, Pool, Query, QueryStrategy, evaluate
from alframe.surrogates.confidence import pooled_error_probability


def least_coverage(runs):
    return 0.95 - 3 * np.sqrt(0.95 * 0.05 / runs)


def coverage(results, truth):
    return np.mean([one.low <= truth <= one.high for one in results])


@pytest.mark.parametrize(("metric", "truth"), [("error", 0.02), ("accuracy", 0.98)])
def test_errors_among_the_most_confident_rows_are_allowed_for(metric, truth):
    random = np.random.default_rng(0)
    pool = Pool(
        predictions=np.zeros(2000, int), confidence=np.sort(random.beta(20, 0.5, 2000)), classes=[0, 1]
    )
    labels = np.isin(np.arange(2000), 1400 + random.choice(600, 40, replace=False)).astype(int)
    results = [evaluate(pool, lambda rows: labels[rows], 100, metric, seed=seed) for seed in range(60)]
    assert coverage(results, truth) >= least_coverage(60)


def test_macro_f1_allows_for_a_rare_class_that_is_never_predicted(classifier):
    probs, labels = classifier(2000)
    probs, labels = np.c_[probs, np.zeros(2000)], np.where(np.arange(2000) % 100 == 0, 4, labels)
    pool, truth = Pool(probs=probs), metrics.f1_score(labels, probs.argmax(1), average="macro")
    results = [evaluate(pool, lambda rows: labels[rows], 60, "f1_macro", seed=seed) for seed in range(30)]
    assert coverage(results, truth) >= least_coverage(30)
    assert evaluate(pool, lambda rows: labels[rows], 2000, "f1_macro").value == pytest.approx(truth)


def test_macro_recall_counts_predicted_classes_that_the_pool_lacks(classifier):
    probs, labels = classifier(2000, 10)
    probs, labels = probs[labels < 5], labels[labels < 5]
    pool = Pool(probs=probs)
    truth = metrics.recall_score(labels, probs.argmax(1), average="macro", zero_division=0)
    results = [
        evaluate(pool, lambda rows: labels[rows], 100, "recall_macro", seed=seed) for seed in range(30)
    ]
    assert coverage(results, truth) >= least_coverage(30)
    assert abs(np.mean([one.value for one in results]) - truth) < 0.1  # one class of the ten
    assert evaluate(pool, lambda rows: labels[rows], len(pool), "recall_macro").value == pytest.approx(truth)


class Alternating(QueryStrategy):
    """Draws uniformly at first, and then mostly the doubtful rows."""

    draw = Draw.STEPWISE

    def select(self, task, history, count, generator):
        chances = task.pool.error_probability * (len(history) >= 20) + 0.02
        chances[history.rows] = 0
        rows = chances.multinomial(count, generator=generator)
        return Query(rows=rows, probabilities=chances / chances.sum())


def test_groups_are_unbiased_after_draws_whose_chances_changed(classifier):
    probs, labels = classifier(1500, sharpness=4)
    pool, odd, runs = Pool(probs=probs), np.arange(1500) % 2, 80
    truth = np.mean((probs.argmax(1) != labels)[odd == 1])
    evaluations = (Evaluation(pool, strategy=Alternating(), seed=seed) for seed in range(runs))
    results = [one.run(lambda rows: labels[rows], 120, 20).by_group(odd)[1] for one in evaluations]
    values = np.array([one.value for one in results])
    assert abs(values.mean() - truth) < 3.5 * values.std() / runs**0.5
    assert coverage(results, truth) >= least_coverage(runs)


def test_features_point_to_rows_where_the_model_departs_from_their_neighbours():
    random = np.random.default_rng(0)
    features = random.normal(size=(1500, 2))
    wrong = random.random(1500) < 0.05
    predictions = (features[:, 0] > 0) ^ wrong
    smoothed = pooled_error_probability(Pool(predictions=predictions.astype(int), features=features))
    assert metrics.roc_auc_score(wrong, smoothed) > 0.95

    noise = Pool(predictions=predictions.astype(int), features=random.normal(size=(1500, 2)))
    # Under chance, an AUC from 75 positives has a standard error of 1 / sqrt(12 * 75).
    assert abs(metrics.roc_auc_score(wrong, pooled_error_probability(noise)) - 0.5) < 3.5 / 30


def test_without_features_or_a_helper_the_models_own_account_stands(classifier):
    probs, _ = classifier(100)
    torch.testing.assert_close(pooled_error_probability(Pool(probs=probs)), torch.tensor(1 - probs.max(1)))


@pytest.mark.parametrize("sharpness", [2, 40])
def test_a_calibrated_model_is_not_proved_miscalibrated_and_a_boastful_one_is(sharpness):
    random = np.random.default_rng(0)
    logits = sharpness * random.normal(size=(5000, 4))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(1)
    pool = Pool(logits=logits)
    truth = evaluate(pool, lambda rows: labels[rows], len(pool), "ece").value
    results = [evaluate(pool, lambda rows: labels[rows], 100, "ece", seed=seed) for seed in range(10)]
    assert coverage(results, truth) >= least_coverage(10)
    assert evaluate(pool, lambda rows: (labels[rows] + rows.numpy() % 2) % 4, 100, "ece").low > 0.1


def test_macro_f1_of_a_near_perfect_model_may_be_better_than_its_labels_show(classifier):
    probs, _ = classifier(5000, 10)
    pool, labels = Pool(probs=probs), probs.argmax(1)
    labels[pool.error_probability.argsort()[-400::8]] ^= 1
    truth = metrics.f1_score(labels, probs.argmax(1), average="macro")
    results = [evaluate(pool, lambda rows: labels[rows], 200, "f1_macro", seed=seed) for seed in range(20)]
    assert coverage(results, truth) >= least_coverage(20)


def test_mcc_follows_the_labels_where_mistakes_go_to_classes_that_the_model_rules_out(classifier):
    probs, labels = classifier(2000)
    pool, labels = Pool(probs=probs), np.where(np.arange(2000) % 2, labels, 0)
    result = evaluate(pool, lambda rows: labels[rows], 200, "mcc")
    said = probs.argmax(1)[result.indices]
    assert result.value == pytest.approx(
        metrics.matthews_corrcoef(result.answers, said, sample_weight=result.weights),
        abs=(result.high - result.low) / 8,
    )
