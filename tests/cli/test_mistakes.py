import pytest
import torch

MISTAKES = [
    ("budgt=5", "unknown key 'budgt'"),
    ("experiment=cube problem.dimm=2", "unknown key 'problem.dimm'"),
    ("strategy=herdin", "unknown strategy 'herdin': choose from active_surrogate, active_testing"),
    ("experiment=nope", "unknown experiment 'nope'"),
    ("strategy=random,herding", "add -m"),
    ("experiment=benchmark problem.score=a,b", """type "problem.score='a,b'\""""),
    ("budget=1001", "more than the pool's 1000 rows"),
    ("budget=ten", "budget must be a whole number"),
    ("replicates=0", "replicates must be a whole number of at least 1"),
    ("seed=-1", "seed must be a whole number of at least 0"),
    ("level=95", "level must lie between 0 and 1"),
    ("device=abacus", "device 'abacus' is not available"),
    ("experiment=cube problem.dim=0", "problem.dim must be a whole number of at least 1"),
    ("experiment=cube problem.case=half", "unknown problem.case 'half'"),
    ("experiment=cube strategy.kernel=cosine", "unknown kernel 'cosine'"),
    ("experiment=sphere problem.dim=0", "problem.dim must be a whole number of at least 2"),
    ("experiment=sphere problem.norm=-1", "problem.norm must be a positive number"),
    ("experiment=sphere estimator=mean", "SampleMean works on a pool, not on a sphere"),
    ("experiment=pool", "needs problem.path="),
    ("experiment=pool problem.path=absent.npz", "absent.npz"),
    ("strategy=absent.Class", "No module named 'absent'"),
    ("strategy=fractions.Fraction", "must be a subclass of QueryStrategy"),
    ("+strategy.depth=3", "unexpected keyword argument 'depth'"),
    ("experiment=pool problem.path=my pool.csv", "'pool.csv' is not KEY=VALUE"),
    ("checkpoints=[10,20", "cannot read 'checkpoints=[10,20'"),
    ("checkpoints=[10,0]", "a checkpoint must be a whole number"),
    ("experiment=pool --multilabel", "look for multilabel or problem.multilabel"),
    ("stopping=threshold", "needs stopping.threshold="),
    ("stopping.threshold=90", "threshold must lie between 0 and 1"),
    ("stopping=precision strategy=herding", "use estimator 'sequence'"),
    ("stopping=precision experiment=sphere", "stopping is for experiments that evaluate"),
    ("budget=${nowhere}", "nowhere"),
    ("-m budget=1001,1001", "more than the pool's 1000 rows"),
    ("resume=no", "resume must be true or false"),
    ("objective=speed", "unknown objective 'speed'"),
    ("+hydra.callbacks.a._target_=absent.Class", "absent.Class"),
    ("-m strategy=random,herding strategy.kernal=linear", "unknown key 'strategy.kernal'"),
    ("-m strategy=random,herding +strategy.depth=1", "unknown key 'strategy.depth'"),
    ("-m experiment=cube,sphere stopping.precison=0.1", "unknown key 'stopping.precison'"),
    ("-m experiment=suite strategy=random,herding reference=herdin", "unknown reference 'herdin'"),
    ("experiment=suite problem.paths=.", "holds no file that ends in"),
    ("experiment=suite problem.datasets=[iris]", "unknown data set 'iris'"),
    # There are no MNIST files here, so these show that the check comes before the data and the fit.
    ("experiment=mnist budget=3001", "more than the pool's 3000 rows"),
    ("experiment=mnist problem.size=10001", "problem.size must be at most 10000"),
    ("experiment=mnist strategy=boundary_sgd", "BoundarySGD works on a sphere, not on a pool"),
    ("experiment=mnist strategy=herding estimator=horvitz_thompson", "use estimator 'mean'"),
    ("experiment=mnist strategy=herding metric=f1_macro", "not a mean of per-row losses"),
    ("experiment=mnist metric=mae", "mae scores quantities"),
    ("experiment=mnist problem.dataset=cifar", "unknown problem.dataset 'cifar'"),
]


@pytest.mark.parametrize(("command", "cause"), MISTAKES)
def test_a_mistake_is_one_line_that_names_its_cause(run, command, cause):
    job = run(command)
    assert job.status == 2
    assert job.err.count("\n") == 1
    assert job.err.startswith("alframe: ")
    assert cause in job.err
    assert not list(job.folder.rglob("*.csv"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_one_line(run):
    job = run("experiment=cube device=cuda")
    assert (job.status, job.err.count("\n")) == (2, 1)
    assert "device 'cuda' is not available" in job.err


def test_a_config_that_a_built_in_would_hide_is_refused(run, tmp_path):
    (tmp_path / "own" / "strategy").mkdir(parents=True)
    (tmp_path / "own" / "strategy" / "herding.yaml").write_text("_target_: mine.Mine")
    job = run("--config-dir own strategy=herding")
    assert job.status == 2
    assert "named like a built-in" in job.err
