import math

import numpy as np
import pytest

from alframe import Evaluation, Pool


def test_with_no_answers_nothing_is_claimed(classifier):
    evaluation = Evaluation(Pool(probs=classifier()[0]))
    evaluation.advance(30)
    result = evaluation.result()
    assert math.isnan(result.value)
    assert (result.low, result.high, result.labels, result.pending) == (0, 1, 0, 30)


@pytest.mark.parametrize("metric", ["error", "accuracy", "brier", "f1:1", "f1_macro"])
@pytest.mark.parametrize("strategy", ["balanced_herding", "random", "importance"])
def test_skipping_the_hard_rows_does_not_fool_the_interval(classifier, metric, strategy):
    probs, labels = classifier()
    evaluation = Evaluation(Pool(probs=probs), metric=metric, strategy=strategy)
    rows = evaluation.advance(200).numpy()
    easy = rows[probs.argmax(1)[rows] == labels[rows]]
    evaluation.tell(labels[easy], easy)
    partial = evaluation.result()
    evaluation.tell(labels[rows], rows)
    complete = evaluation.result()
    assert partial.pending == 200 - len(easy) > 0
    # The ends of an imputed interval are off by about a sixth of a standard error, or 1/24 of its width.
    slack = (complete.high - complete.low) / 8 if "f1" in metric else 1e-3
    assert partial.low - slack <= complete.low < complete.high <= partial.high + slack
    assert partial.high - partial.low < 0.5
    assert partial.provisional[1] - partial.provisional[0] < partial.high - partial.low
    assert "provisional" in str(partial)


def test_an_unbounded_loss_has_only_a_provisional_interval():
    predictions, labels = np.random.default_rng(0).normal(size=(2, 500))
    evaluation = Evaluation(Pool(predictions=predictions), metric="mae")
    rows = evaluation.advance(60)[1:]
    evaluation.tell(labels[rows], rows)
    result = evaluation.result()
    assert math.isnan(result.high)
    assert result.provisional[0] < result.value < result.provisional[1]


def test_a_sequence_rests_on_the_labels_before_the_first_gap(classifier):
    probs, labels = classifier()
    gappy, short = (Evaluation(Pool(probs=probs), estimator="sequence") for _ in range(2))
    rows = np.delete(gappy.advance(100).numpy(), 60)
    gappy.tell(labels[rows], rows)
    result, expected = gappy.result(), short.run(lambda rows: labels[rows], 60)
    assert (result.low, result.high, result.labels) == (expected.low, expected.high, 99)
