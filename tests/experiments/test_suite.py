import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alframe.experiments.across_pools import summarise_suite
from alframe.experiments.plots import plot_summary
from alframe.experiments.tables import SummaryTable

SMALL = "experiment=suite budget=20 replicates=3"


@pytest.fixture
def pools(tmp_path, classifier):
    (tmp_path / "pools").mkdir()
    (tmp_path / "pools" / "README.md").write_text("Two pools.")
    for name, size in (("small", 100), ("large", 300)):
        probs, labels = classifier(size)
        np.savez(tmp_path / "pools" / f"{name}.npz", probs=probs, labels=labels)


def made_up(efficiencies, replicates, random, widths=None):
    """Results in which each method's errors are normal, with a known efficiency on each pool."""
    tables = []
    for name, values in {**efficiencies, "random": np.ones(len(next(iter(efficiencies.values()))))}.items():
        for pool, efficiency in enumerate(values):
            estimate = random.normal(0, efficiency**-0.5, replicates)
            half = 2 * (widths[pool] if widths and name != "random" else 1)
            run = {
                "pool": pool,
                "strategy": name,
                "estimator": "E",
                "baseline": name == "random",
                "labels": 10,
            }
            figures = {"estimate": estimate, "truth": 0.0, "error": abs(estimate), "random_mse": 1.0}
            tables.append(pd.DataFrame(run | figures | {"low": estimate - half, "high": estimate + half}))
    return pd.concat(tables, ignore_index=True)


def summarised(results, reference="random"):
    return summarise_suite(results, [], reference)[0].set_index("method")


def test_figures_across_pools_follow_their_definitions():
    results = made_up({"a": [1, 2, 8], "b": [3, 3, 3]}, 50, np.random.default_rng(0), widths=[0.25, 0.5, 1])
    efficiency = 1 / (results.error**2).groupby([results.pool, results.strategy]).mean().unstack()
    held = ((results.low <= 0) & (results.high >= 0)).groupby([results.strategy, results.pool]).mean()
    summary = summarised(results, "b")
    ours = summary.loc["a"]
    assert (ours.efficiency, ours.worst_efficiency) == pytest.approx(
        (stats.gmean(efficiency.a), efficiency.a.min())
    )
    assert (ours.width, ours.worst_width, ours.interval_worth) == pytest.approx((0.5, 1, 4))
    assert ours.worst_coverage == held["a"].min()
    assert ours["rank"] == pytest.approx(efficiency.rank(axis=1, ascending=False).a.mean())
    assert ours.ratio == pytest.approx(stats.gmean(efficiency.a / efficiency.b))
    assert ours.wins == (efficiency.a > efficiency.b).sum()
    least = stats.ttest_rel(np.log(efficiency.random), np.log(efficiency.b)).pvalue
    assert summary.p["random"] == pytest.approx(2 * least), "the least of two p-values is doubled"


def test_the_error_bar_is_that_of_a_mean_of_log_chi_squares():
    ours = summarised(made_up({"a": [2] * 8}, 400, np.random.default_rng(0))).loc["a"]
    # The bootstrap's variance is itself known to about 7% here, and so the bar to 4%.
    assert ours.efficiency_bar / ours.efficiency == pytest.approx(1.966 * (2 / 400 / 8) ** 0.5, rel=0.12)


def test_the_verdict_tells_a_general_gain_from_one_on_these_pools_and_from_none():
    truths = {"good": [3] * 6, "bad": [0.3] * 6, "patchy": [1, 1, 1, 1, 1, 100], "same": [1] * 6}
    verdicts = summarised(made_up(truths, 200, np.random.default_rng(0))).verdict
    assert verdicts[[*truths]].tolist() == ["better", "worse", "better on these pools", "no clear difference"]


def test_a_method_with_no_interval_or_no_error_keeps_its_row():
    results = made_up({"exact": [np.inf] * 2, "bare": [2, 2]}, 5, np.random.default_rng(0))
    results.loc[results.strategy == "bare", ["low", "high"]] = np.nan
    summary = summarised(results)
    assert (summary.efficiency["exact"], summary["rank"]["exact"]) == (np.inf, 1)
    assert summary.loc["bare", ["width", "worst_coverage"]].isna().all()


def test_a_sweep_over_a_folder_gives_one_table_in_every_form(run, pools):
    sweep = run(f"-m {SMALL} problem.paths=pools strategy=balanced_herding,importance reference=importance")
    summary = sweep.summary()
    assert sweep.status == 0, sweep.err
    assert summary.method.tolist() == ["balanced_herding", "importance", "random"] * 2
    assert summary.labels.tolist() == [10] * 3 + [20] * 3
    assert set(summary.method[summary.verdict.isna()]) == {"importance"}
    assert set(pd.read_csv(sweep.folder / "pools.csv").pool) == {"small", "large"}
    assert "| balanced_herding |" in (sweep.folder / "summary.md").read_text(encoding="utf-8")
    assert r"& balanced\_herding &" in (sweep.folder / "summary.tex").read_text(encoding="utf-8")
    assert (sweep.folder / "plot.pdf").exists()


def test_a_suite_pools_seeds_and_keeps_other_keys_apart(run, pools):
    keys = "strategy=stratified strategy.strata=2,3 seed=0,1 checkpoints=1"
    summary = run(f"-m {SMALL} problem.paths=[pools/small.npz] {keys}").summary()
    assert summary.method.tolist() == ["stratified strata=2", "stratified strata=3", "random"]
    assert set(summary.replicates) == {6}


def test_the_default_suite_is_fitted_once(run):
    first, again = (run(f"{SMALL} problem.datasets=[cancer] checkpoints=1", out) for out in "ab")
    assert [job.err.count("Fitting") for job in (first, again)] == [4, 0]
    assert first.results().groupby("pool").truth.first().between(0.01, 0.2).tolist() == [True] * 4
    pd.testing.assert_frame_equal(first.results(), again.results())


def test_the_default_suite_takes_the_images_that_are_present(run, small_mnist, monkeypatch):
    monkeypatch.setattr("alframe.experiments.problems.default_suite.BUNDLED", {})
    (small_mnist / "FashionMNIST").rename(small_mnist / "elsewhere")
    assert {name.rpartition("_")[0] for name in run(f"{SMALL} checkpoints=1").results().pool} == {"mnist"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("budget=200", "pool small: a budget of 200"),
        ("stopping=precision", "fixed budgets"),
        ("reference=importance", "unknown reference 'importance'"),
        ("problem.paths=[pools,flawless.npz]", "pool flawless: every row has the same loss"),
    ],
)
def test_a_mistake_in_a_suite_comes_before_any_run(run, pools, keys, cause):
    np.savez("flawless.npz", probs=[0.2, 0.9], labels=[0, 1])
    job = run(f"{SMALL} problem.paths=pools {keys}")
    assert (job.status, job.err.count("\n")) == (2, 1)
    assert cause in job.err
    assert not (job.folder / "results.csv").exists()


def test_names_stay_text_in_markdown_and_latex():
    table = SummaryTable(pd.DataFrame({"pool": [r"a|b_$x$ 5% \input"], "value": ["1 ± 2"]}))
    assert r"| a\|b_\$x\$ 5% \\input | 1 ± 2 |" in table.markdown()
    assert r"a$|$b\_\$x\$ 5\% \textbackslash{}input & 1 $\pm$ 2 \\" in table.latex()


def test_a_panel_is_titled_by_its_files_name():
    rows = {"strategy": "random", "estimator": "E", "baseline": True, "labels": 10, "truth": 0, "error": 0.1}
    summary = pd.DataFrame(
        rows | {"error_bar": 0.01, "problem.path": ["/a/long/way/cats.npz", "/b/dogs.npz"]}
    )
    assert [axes.get_title() for axes in plot_summary(summary, ["problem.path"]).axes] == [
        "path=cats",
        "path=dogs",
    ]


def test_methods_that_differ_only_by_rounding_tie():
    results = made_up({"a": [1] * 6}, 20, np.random.default_rng(0)).query("baseline")
    twin = results.assign(strategy="twin", baseline=False, error=results.error * (1 + 1e-14))
    summary = summarised(pd.concat([twin, results], ignore_index=True))
    assert summary["rank"].tolist() == [1.5, 1.5]
    assert summary.verdict["twin"] == "no clear difference"
