import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.metrics import f1_score, mean_absolute_error
from sklearn.svm import SVC

from alframe.experiments.problems import svm
from alframe.experiments.problems.cube import Cube
from alframe.experiments.problems.images import Images
from alframe.surrogates import surrogate_for

COLUMNS = {"strategy", "replicate", "labels", "estimate", "truth", "error", "low", "high"}
SMALL_MNIST = "experiment=mnist problem.train_size=300 problem.size=150 replicates=2 budget=20 checkpoints=1"


@pytest.fixture
def pool(tmp_path):
    random = np.random.default_rng(0)
    probs = random.dirichlet([0.3] * 3, size=400)
    labels = (random.random((400, 1)) > probs.cumsum(1)).sum(1)
    np.savez(tmp_path / "pool.npz", probs=probs, labels=labels)
    return probs, labels


def test_the_default_job_sets_balanced_herding_beside_random(run):
    job = run("replicates=3")
    results = job.results()
    assert job.status == 0
    assert set(results) >= COLUMNS
    assert results.groupby("strategy").size().to_dict() == {"balanced_herding": 12, "random": 12}
    assert sorted(set(results.labels)) == [10, 20, 50, 100]
    np.testing.assert_allclose(results.error, (results.estimate - results.truth).abs(), atol=1e-15)
    assert (results.groupby("replicate").truth.nunique() == 1).all(), "both see the same pools"
    assert results.truth.nunique() > 1
    assert not job.err, "progress is for terminals"
    assert "±" in job.out
    assert (job.folder / "plot.png").exists()


def test_the_summary_follows_the_textbook_formulas(run, pool):
    job = run("experiment=pool problem.path=pool.npz strategy=random replicates=30 budget=50 checkpoints=1")
    results, (summary,) = job.results(), job.summary().itertuples()
    truth = (pool[0].argmax(1) != pool[1]).mean()
    variance = truth * (1 - truth) / 50 * (400 - 50) / (400 - 1)
    assert summary.truth == pytest.approx(truth)
    assert summary.error_bar == pytest.approx(2.0452 * np.std(results.error, ddof=1) / 30**0.5, rel=1e-4)
    assert summary.efficiency == pytest.approx(variance / np.mean((results.estimate - truth) ** 2))
    assert summary.coverage == pytest.approx(np.mean((results.low <= truth) & (truth <= results.high)))


def test_a_seed_repeats_a_job_and_another_does_not(run):
    first, again, other = (
        run(f"experiment=sphere budget=40 replicates=2 seed={s}").results() for s in (0, 0, 1)
    )
    pd.testing.assert_frame_equal(first, again)
    assert not set(first.estimate) & set(other.estimate)


@pytest.mark.parametrize("strategy", ["boundary_sgd", "boundary_refit", "uncertainty"])
def test_on_the_sphere_the_truth_is_the_bayes_error(run, strategy):
    results = run(f"experiment=sphere strategy={strategy} budget=60 replicates=3 checkpoints=2").results()
    assert set(results.strategy) == {strategy, "random"}
    assert results.truth.round(6).eq(0.078924).all()
    assert (results.estimate > results.truth).all()
    assert results.estimate.is_unique


@pytest.mark.parametrize("experiment", ["sphere", "digits"])
def test_a_checkpoint_is_what_a_run_with_that_budget_gives(run, experiment):
    long, short = (run(f"experiment={experiment} replicates=2 budget={n}").results() for n in (100, 50))
    wanted = "labels == 50 and not baseline"
    np.testing.assert_allclose(long.query(wanted).estimate, short.query(wanted).estimate)


def test_herding_on_the_cube_quarters_the_error_and_falls_almost_as_one_over_k(run):
    summary = run("experiment=cube problem.size=2000 replicates=40").summary().query("labels == 100")
    herding, random = summary.itertuples()
    assert herding.error <= random.error / 4
    assert herding.slope <= -0.8


@pytest.mark.parametrize(
    ("case", "means", "variances"),
    [
        ("full", [1 / 2, 1 / 2], [1 / 12, 1 / 12]),
        ("half_zero", [1 / 2, 0], [1 / 12, 0]),
        ("compressed", [1 / 2, 1 / 4], [1 / 12, 1 / 48]),
        ("shifted", [0, 0], [1 / 12, 1 / 12]),
        ("rescaled", [3**0.5, 3**0.5], [1, 1]),
    ],
)
def test_each_case_of_the_cube_has_the_papers_inputs_and_loss(case, means, variances):
    instance = Cube(case, 2, 40_000, 0.5, "cpu").instance(None, torch.Generator().manual_seed(0))
    points = instance.task.pool.features.double().numpy()
    assert (abs(points.mean(0) - means) <= 4 * np.sqrt(variances) / 200).all()
    np.testing.assert_allclose(points.var(0), variances, rtol=0.02)
    assert instance.truth == pytest.approx(np.linalg.norm(points, axis=1).mean() / 2**0.5)


def test_the_cubes_regression_has_the_risk_of_least_squares():
    # In one dimension, the noise log(2x) has E[noise^2] - E[x noise]^2 / E[x^2] left after the fit.
    risk = (np.log(2) - 1) ** 2 + 1 - 3 * (np.log(2) / 2 - 1 / 4) ** 2
    instance = Cube("regression", 1, 200_000, 0.5, "cpu").instance(None, torch.Generator().manual_seed(0))
    assert instance.truth == pytest.approx(risk, rel=0.03)


def test_the_svms_margins_and_votes_are_scikit_learns():
    pixels, labels = load_digits(return_X_y=True)
    train, test = Images(pixels[:300], labels[:300]), Images(pixels[300:], labels[300:])
    model = SVC(decision_function_shape="ovo").fit(train.pixels, train.labels)
    margins = svm.svm_margins(train, test)
    np.testing.assert_allclose(
        margins[:, *np.triu_indices(10, 1)], model.decision_function(test.pixels), atol=1e-9
    )
    np.testing.assert_array_equal(svm.svm_pool(margins, test.pixels).predictions, model.predict(test.pixels))


def test_mnist_is_fitted_once_and_fashion_has_a_fit_of_its_own(run, small_mnist):
    first, again, fashion = (
        run(f"{SMALL_MNIST} {more}", str(out))
        for out, more in enumerate(["", "", "problem.dataset=fashion_mnist"])
    )
    assert ["Fitting" in job.err for job in (first, again, fashion)] == [True, False, True]
    pd.testing.assert_frame_equal(first.results(), again.results())
    assert not first.results().equals(fashion.results())


def test_without_files_or_network_it_says_what_to_put_where(run, tmp_path):
    job = run("experiment=mnist")
    assert job.status == 2
    line = job.err.strip().splitlines()[-1]
    assert "train-images-idx3-ubyte.gz" in line
    assert str(tmp_path / "data" / "MNIST" / "raw") in line


def test_a_damaged_file_is_one_line(run, small_mnist):
    (small_mnist / "MNIST" / "raw" / "t10k-images-idx3-ubyte.gz").write_text("<html>")
    job = run(SMALL_MNIST)
    assert (job.status, job.err.count("\n")) == (2, 1)
    assert "could not be read" in job.err


@pytest.mark.parametrize(
    "classifier",
    [
        "",
        "problem.classifier._target_=sklearn.svm.SVC",
        "problem.classifier._target_=torch.nn.Linear "
        "+problem.classifier.in_features=20 +problem.classifier.out_features=10",
    ],
)
def test_a_classifier_learns_from_more_labels(run, small_mnist, classifier):
    sizes = "problem.size=300 problem.components=20 budget=100 replicates=1 strategy.batch_size=45"
    errors = run(f"experiment=mnist_learning {sizes} checkpoints=4 {classifier}").results()
    errors = errors.pivot(index="labels", columns="strategy", values="estimate")
    assert list(errors) == ["random", "uncertainty_herding"]
    assert (errors.loc[100] < errors.loc[10]).all()


@pytest.mark.parametrize("metric", ["error", "f1_macro"])
def test_labelling_a_whole_file_gives_scikit_learns_value(run, pool, metric):
    predicted, labels = pool[0].argmax(1), pool[1]
    value = (
        (predicted != labels).mean() if metric == "error" else f1_score(labels, predicted, average="macro")
    )
    job = run(f"experiment=pool problem.path=pool.npz metric={metric} budget=400 replicates=1 checkpoints=2")
    np.testing.assert_allclose(
        job.results().query("labels == 400")[["estimate", "truth", "low", "high"]], value
    )


def test_a_table_of_quantities_is_scored_by_mae(run, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["prediction", "label"])
    table.to_csv(tmp_path / "pool.csv", index_label="id")
    results = run("experiment=pool problem.path=pool.csv budget=10 replicates=2").results()
    np.testing.assert_allclose(results.truth, mean_absolute_error(table.label, table.prediction))


def test_a_helper_that_knows_the_labels_cuts_the_error(run, pool, tmp_path):
    np.savez(tmp_path / "helper.npz", probs=0.01 + 0.97 * np.eye(3)[pool[1]])
    command = "experiment=pool problem.path=pool.npz budget=40 replicates=30 checkpoints=1"
    alone, helped = (run(f"{command} {more}").summary().rmse[0] for more in ("", "problem.helper=helper.npz"))
    assert helped < alone / 1.5


def test_the_baselines_run_in_one_sweep(run, pool):
    strategies = "proportional,stratified,importance,prediction_powered,balanced_herding"
    sweep = run(f"-m experiment=pool problem.path=pool.npz strategy={strategies} replicates=2 checkpoints=1")
    assert sweep.summary()[["strategy", "estimator"]].to_numpy().tolist() == [
        ["proportional", "HorvitzThompson"],
        ["stratified", "HorvitzThompson"],
        ["importance", "Lure"],
        ["prediction_powered", "Difference"],
        ["balanced_herding", "HorvitzThompson"],
        ["random", "SampleMean"],
    ]
    assert not sweep.results(0).equals(sweep.results(1).replace("stratified", "proportional"))


@pytest.mark.parametrize(
    ("parts", "estimator"),
    [
        ("strategy=herding estimator=quadrature", "KernelQuadrature"),
        ("strategy=importance estimator=sequence", "ConfidenceSequence"),
        ("strategy=importance estimator=lure", "Lure"),
        ("strategy=random estimator=horvitz_thompson oracle=stored", "HorvitzThompson"),
        ("strategy=uncertainty estimator=mean batch_size=7", "SampleMean"),
        ("experiment=sphere estimator=sphere_error oracle=logistic", "SphereError"),
    ],
)
def test_groups_swap_the_parts(run, parts, estimator):
    results = run(f"{parts} budget=20 replicates=1 checkpoints=1").results()
    assert results.estimator[0] == estimator
    assert results.strategy.nunique() == 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(
    "parts", ["experiment=cube", "experiment=digits", "experiment=sphere strategy=uncertainty"]
)
def test_cuda_runs_the_same_experiment(run, parts):
    cpu, cuda = (run(f"{parts} replicates=2 device={device}").results() for device in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda.truth, cpu.truth)
    assert cuda.estimate.notna().all()


@pytest.mark.parametrize("more", ["", "stopping.precision=0.01"])
def test_known_labels_are_free_and_narrow_the_interval(run, classifier, more):
    probs, labels = classifier(1000)
    np.savez("own.npz", probs=probs, labels=labels)
    command = f"experiment=pool problem.path=own.npz budget=30 replicates=3 checkpoints=1 {more}"
    alone, helped = (run(f"{command} problem.known={count}").results() for count in (0, 400))
    assert set(helped.get("spent", helped.labels)) == {30}
    assert (helped.high - helped.low).mean() < 0.5 * (alone.high - alone.low).mean()


def test_pools_drawn_from_a_file_get_the_interval_of_its_population(run, classifier):
    probs, labels = classifier(1000)
    np.savez("own.npz", probs=probs, labels=labels)
    command = "experiment=pool problem.path=own.npz problem.sample=100 budget=100 replicates=20 checkpoints=1"
    results = run(command).results()
    assert results.truth.tolist() == pytest.approx([(probs.argmax(1) != labels).mean()] * 40)
    assert results.estimate.nunique() > 3
    assert ((results.low < results.truth) & (results.truth < results.high)).mean() >= 0.8


def test_replicates_that_differ_only_in_their_labels_share_one_surrogate(run, monkeypatch):
    fits = []
    monkeypatch.setattr(
        "alframe.core.task.surrogate_for", lambda *task: fits.append(task) or surrogate_for(*task)
    )
    np.savez("results.npz", correct=np.random.default_rng(0).random((80, 20)) < np.linspace(0.1, 0.9, 20))
    job = run("experiment=benchmark problem.path=results.npz replicates=5 budget=20 checkpoints=1 level=0.9")
    assert job.results().truth.nunique() > 1
    assert len(fits) == 1
