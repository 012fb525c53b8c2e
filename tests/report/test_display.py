"""Verdicts, and results as notebooks and plots show them."""

import math
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from alframe import Pool, compare, evaluate, forecast
from alframe.inference.power import labels_needed
from alframe.report.display import Axis

MARKUP = "<b>$5 & up"


def models(*wrong, size=1000):
    """Models of rows whose label is 0, each wrong on its own range of them."""
    return {
        name: Pool(predictions=np.isin(range(size), rows).astype(int))
        for name, rows in zip("abc", wrong, strict=False)
    }


def zeros(rows):
    return [0] * len(rows)


@pytest.mark.parametrize(("metric", "side"), [("error", "lower"), ("accuracy", "higher")])
def test_the_better_model_is_the_same_whichever_way_the_metric_points(metric, side):
    verdict = compare(models(range(300), range(300, 350)), zeros, 100, metric).verdict
    assert (verdict.best, verdict.labels_needed) == ("b", 0)
    points = re.match(r"“b” is better than “a” by about ([\d.]+) percentage points", verdict.claim)[1]
    assert float(points) == pytest.approx(25, abs=6)
    assert f"points {side} than that of “a”" in verdict.detail


def test_a_verdict_names_the_best_of_several_or_those_that_tie():
    verdict = compare(models(range(30), range(10), range(20)), zeros).verdict
    assert (
        verdict.claim
        == "“b” is the best of the 3 models in error rate, ahead of “c” by exactly 1 percentage point"
    )
    verdict = compare(models(range(30), range(10), range(10, 20)), zeros).verdict
    assert (verdict.claim, verdict.best) == ("“b” and “c” have exactly the same error rate", None)


def test_the_labels_that_an_open_verdict_asks_for_usually_settle_it():
    pools, settled = models(range(600), range(600, 1000), size=3000), []
    for seed in range(25):
        found = compare(pools, zeros, 40, seed=seed)
        if found.verdict.best is None:
            more = found.verdict.labels_needed
            assert "cannot tell" in str(found)
            assert f"{more:,} more labels" in str(found)
            settled.append(found.top_up(zeros, 40 + more).verdict.best == "b")
    assert np.mean(settled) > 0.8 - 3 * (0.8 * 0.2 / len(settled)) ** 0.5


def test_labels_needed_is_the_textbook_sample_size():
    z, result = stats.norm.ppf([0.975, 0.8]), evaluate(Pool(predictions=np.zeros(500, int)), zeros, 100)
    result = replace(result, value=0.5, low=0.5 - z[0] * 0.05, high=0.5 + z[0] * 0.05)  # a deviation of 0.5
    total = (z.sum() * 0.5 / 0.02) ** 2
    assert labels_needed(result, 0.52, math.inf) == pytest.approx(total - 100, rel=0.03)
    assert [labels_needed(result, threshold, 500) for threshold in (0.5, 0.9)] == [400, 0]
    assert labels_needed(replace(result, low=math.nan, high=math.nan), 0.52, 500) is None


def test_results_show_as_html_in_which_names_stay_text():
    pool = Pool(probs=[[0.9, 0.1], [0.3, 0.7]] * 2, classes=[MARKUP, "other"])
    result = evaluate(pool, zeros, 4)
    assert ">50%<" in result._repr_html_()
    pools = {MARKUP: pool, "sure": Pool(probs=[[1, 0]] * 4, classes=pool.classes)}
    for shown in (
        result.by_group("predicted"),
        compare(pools, zeros, 2),
        result.confusion_matrix(),
        result.per_class(),
    ):
        assert "&lt;b&gt;$5 &amp; up" in shown._repr_html_()
        assert MARKUP not in shown._repr_html_()
    assert '<path class="curve" d="M' in result.reliability_curve()._repr_html_()
    widths = forecast(Pool(predictions=np.zeros(50, int)), [10], expected=0.2)
    assert f">{100 * widths.widths[0]:.3g}<" in widths._repr_html_()
    assert repr(widths).endswith(f"20%\n  labels  width\n      10  {100 * widths.widths[0]:.3g} points")


def test_a_worth_is_shown_even_when_it_is_less_than_the_labels():
    result = replace(
        evaluate(Pool(predictions=np.zeros(500, int)), zeros, 100), worth=61.0, interval_worth=52.0
    )
    assert "From 100 labels, worth about 61 random ones (52 for the interval)." in result._repr_html_()
    level = replace(result, worth=102.0, interval_worth=101.0)
    assert "worth" not in level._repr_html_() + repr(level)


def test_a_plot_keeps_long_names_whole_and_its_numbers_plain():
    names = [f"{'a rather long name ' * 4}{end}" for end in "AB"]
    result = evaluate(Pool(predictions=[1e7, 3e7]), zeros, 2, "mae")
    (axes,) = result.by_group(names).plot().axes
    assert [" ".join(text.get_text().split()) for text in axes.get_yticklabels()] == [
        f"{name} (1)" for name in names
    ]
    assert "20,000,000" in [text.get_text() for text in axes.get_xticklabels()]


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (range(100), "It is better than the earlier model in error rate."),
        (range(400), "It is worse than the earlier model in error rate."),
        (range(300), "It has exactly the same error rate as the earlier model."),
    ],
)
def test_the_next_model_shows_its_change(wrong, said):
    old, new = models(range(300), wrong).values()
    assert said in evaluate(old, zeros, 1000).for_model(new)._repr_html_()


def test_a_gate_shows_each_ruling():
    gate = evaluate(models(range(300))["a"], zeros, 100).require("error<0.6", "accuracy>=0.2")
    assert gate._repr_html_().count(">Proved<") == 2
    assert "The error rate is below 0.6" in gate._repr_html_()


@pytest.mark.parametrize("wrong", [range(30), range(3, 32)])
def test_a_pool_in_which_models_tie_or_nearly_does_not_settle_it_for_the_population(wrong):
    verdict = compare(models(range(30), wrong), zeros, population=True).verdict
    assert (verdict.best, verdict.labels_needed) == (None, None)
    assert verdict.claim.startswith("The labels cannot tell")
    assert "it would take a larger pool" in verdict.detail


def test_an_axis_holds_the_interval_with_few_enough_ticks_for_a_phone():
    rng = np.random.default_rng(0)
    for low, high in np.sort(rng.normal(size=(300, 2))) * 10.0 ** rng.integers(-6, 7, (300, 1)):
        ticks = Axis.over([SimpleNamespace(low=low, value=low, high=high)], None).ticks
        assert ticks[0] <= low < high <= ticks[-1]
        assert len(ticks) <= 6
