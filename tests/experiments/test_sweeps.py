import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra.core.hydra_config import HydraConfig

from alframe.cli import main
from alframe.experiments import jobs
from alframe.experiments.records import JobRecord

GUIDE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
MINE = re.search(r"# file: mine.py\n(.*?)```", GUIDE, re.DOTALL)[1]
CUBE = "-m experiment=cube problem.size=200 replicates=2 budget=10 checkpoints=2"
TROUBLE = """
from pathlib import Path
from alframe.strategies import Herding

class Trouble(Herding):
    def select(self, task, *rest):
        if task.pool.features.shape[1] == 3 and Path("trouble").exists():
            raise {}
        return super().select(task, *rest)
"""


def written(folder):
    return {path.parent.name: path.stat().st_mtime_ns for path in folder.glob("*/results.csv")}


def test_a_sweep_ends_with_one_table_and_each_baseline_once(run):
    sweep = run(f"{CUBE} strategy=random,herding problem.dim=2,30")
    rows = sweep.summary().query("labels == 10")[["problem.dim", "strategy"]].to_numpy().tolist()
    assert rows == [[2, "herding"], [2, "random"], [30, "herding"], [30, "random"]]
    assert sweep.out.count("error bars") == 1
    assert (sweep.folder / "plot.png").exists()


def test_a_sweep_goes_on_past_an_impossible_job(run):
    sweep = run(f"{CUBE} problem.dim=2,0,4")
    assert sweep.status == 2
    assert set(sweep.summary()["problem.dim"]) == {2, 4}
    assert "the job with problem.dim=0 failed: problem.dim must be" in sweep.err
    assert (sweep.folder / "plot.png").exists()


@pytest.mark.parametrize(
    ("error", "status", "done", "message"),
    [
        ("ZeroDivisionError", 1, {2, 4}, 'mine.py", line 8'),
        ("KeyboardInterrupt", 130, {2}, "hydra.sweep.dir=out"),
    ],
)
def test_a_broken_sweep_is_summarised_and_resumes(run, tmp_path, error, status, done, message):
    (tmp_path / "mine.py").write_text(TROUBLE.format(error))
    (tmp_path / "trouble").touch()
    command = f"{CUBE} strategy=mine.Trouble problem.dim=2,3,4"
    broken = run(command)
    assert (broken.status, set(broken.summary()["problem.dim"])) == (status, done)
    assert message in broken.err

    before = written(broken.folder)
    (tmp_path / "trouble").unlink()
    resumed = run(command)
    assert resumed.status == 0
    assert before.items() < written(resumed.folder).items()
    pd.testing.assert_frame_equal(resumed.summary(), run(command, "unbroken").summary())


def test_the_printed_command_resumes_wherever_the_flags_stood(run, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(TROUBLE.format("KeyboardInterrupt"))
    (tmp_path / "trouble").touch()
    broken = run(f"strategy=mine.Trouble {CUBE} problem.dim=2,3 --config-dir .", "'a=é b'")
    (tmp_path / "trouble").unlink()
    assert main(shlex.split(broken.err.rpartition(": alframe ")[2])) == 0
    assert capsys.readouterr().err.count("finished already") == 1
    assert set(pd.read_csv("a=é b/summary.csv")["problem.dim"]) == {2, 3}


def test_a_killed_worker_costs_only_its_own_job(run, tmp_path, monkeypatch):
    """Stands in for joblib, whose workers are slow to start: scripts/check_launchers.py kills real ones."""

    def run_job(config, launch, number):
        tries.append(number)
        if number == 1 or (number == 2 and tries.count(2) == 1):
            folder = Path(HydraConfig.get().runtime.output_dir)
            JobRecord(launch, {"problem.dim": str(config.problem.dim)}, number, cut_off=True).write(folder)
            raise Killed
        real(config, launch, number)

    class Killed(BaseException):
        """Passes through Hydra, as a death does."""

    tries, real = [], jobs.run_job
    monkeypatch.setattr(jobs, "run_job", run_job)
    monkeypatch.setattr("alframe.cli.launching.BrokenProcessPool", Killed)
    sweep = run(f"{CUBE} problem.dim=2,3,4,5")
    assert (sweep.status, tries) == (1, [0, 1, 1, 2, 2, 3])
    assert set(sweep.summary()["problem.dim"]) == {2, 4, 5}
    assert "the job with problem.dim=3 failed: it was killed" in sweep.err
    assert "hydra.sweep.dir=out" in sweep.err


def test_a_sweep_over_seeds_pools_their_replicates(run):
    sweep = run(f"{CUBE} seed=0,1 strategy.kernel=rbf,linear")
    summary = sweep.summary().query("labels == 10")
    errors = pd.concat([sweep.results(0), sweep.results(2)]).query("labels == 10").groupby("baseline").error
    assert "seed" not in summary
    assert summary.replicates.tolist() == [4, 4, 4]
    assert summary.error.iloc[[0, 2]].tolist() == pytest.approx(errors.mean().tolist())


@pytest.mark.parametrize("name", ["it's my lr=0.1.npz", "prédictions (1).npz", "a,b.npz"])
def test_a_file_is_found_by_any_name_and_from_a_jobs_own_folder(run, name):
    np.savez(name, probs=[0.2, 0.9, 0.7, 0.6], labels=[0, 1, 1, 0])
    job = run(
        f"experiment=pool {shlex.quote(f'problem.path={name}')} budget=4 replicates=1 hydra.job.chdir=true"
    )
    assert set(job.results().truth) == {0.25}


def test_a_sweep_over_such_files_names_them_as_typed(run):
    for name in ("é.npz", "a=b.npz"):
        np.savez(name, probs=[0.2, 0.9, 0.7, 0.6], labels=[0, 1, 1, 0])
    sweep = run("-m experiment=pool problem.path=é.npz,a=b.npz budget=4 replicates=1 checkpoints=1")
    assert set(sweep.summary()["problem.path"]) == {"é.npz", "a=b.npz"}


def test_a_job_is_redone_once_its_config_or_its_class_has_changed(run, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    command = f"{CUBE} strategy=herding,mine.FarthestFirst"
    first = written(run(command).folder)
    os.utime(tmp_path / "mine.py", (0, 0))
    edited = written(run(command).folder)
    reseeded = written(run(f"{command} seed=1").folder)
    assert [first[job] == edited[job] for job in "01"] == [True, False]
    assert [edited[job] == reseeded[job] for job in "01"] == [False, False]


def test_a_smaller_sweep_in_the_same_folder_leaves_out_old_jobs(run):
    run(f"{CUBE} problem.dim=2,3,4")
    assert set(run(f"{CUBE} problem.dim=2,3").summary()["problem.dim"]) == {2, 3}


@pytest.mark.parametrize("command", re.findall(r"^alframe (.*mine\..*)$", GUIDE, re.MULTILINE))
def test_the_guides_commands_run_a_users_classes(run, tmp_path, command):
    (tmp_path / "mine.py").write_text(MINE)
    small = "problem.size=200 budget=10 checkpoints=1"
    job = run(f"{command.replace('replicates=20', 'replicates=2')} {small}")
    assert job.status == 0
    assert any(name in job.out for name in ("mine.FarthestFirst ", "Median ", "oracle.slips "))


def test_a_users_class_can_be_named_in_three_ways(run, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "own" / "strategy").mkdir(parents=True)
    (tmp_path / "own" / "strategy" / "far.yaml").write_text("_target_: mine.FarthestFirst\nnorm: 2")
    ways = ("strategy=mine.FarthestFirst", "strategy._target_=mine.FarthestFirst", "strategy=far")
    first, *others = (run(f"--config-dir own {CUBE} {way}").results(0).estimate.tolist() for way in ways)
    assert others == [first, first]


def test_a_function_is_an_oracle(run, tmp_path):
    (tmp_path / "mine.py").write_text("def half(rows):\n    return [0.5] * len(rows)")
    results = run(f"{CUBE} oracle=function oracle.function.path=mine.half").results(0)
    assert set(results.estimate) == {0.5}


@pytest.mark.parametrize(
    ("plugin", "launcher"),
    [("joblib", "launcher=joblib hydra.launcher.n_jobs=2"), ("submitit", "hydra/launcher=submitit_local")],
)
def test_a_parallel_sweep_equals_the_serial_one_and_fits_the_svm_once(run, small_mnist, plugin, launcher):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher")
    (small_mnist.parent / "mine.py").write_text(MINE)
    sizes = "problem.train_size=300 problem.size=150 replicates=2 budget=10 checkpoints=1"
    command = f"-m experiment=mnist {sizes} strategy=balanced_herding,mine.FarthestFirst"
    script = [sys.executable, "-P", "-c", "from alframe.cli import main; raise SystemExit(main())"]
    done = subprocess.run(
        [*script, *shlex.split(f"{command} {launcher} hydra.sweep.dir=apart")], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    logs = done.stderr + "".join(path.read_text() for path in Path("apart").rglob("*.err"))
    assert logs.count("Fitting the SVM") == 1

    shutil.rmtree(small_mnist / "cache")
    serial = run(command)
    for name in ("0/results.csv", "1/results.csv", "summary.csv"):
        assert Path("apart", name).read_text() == (serial.folder / name).read_text()
    for name in ("0/plot.png", "plot.png"):
        assert Path("apart", name).read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(shutil.which("srun") is not None, reason="needs a machine without Slurm")
def test_slurm_off_a_cluster_is_one_line(run):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    sweep = run("launcher=slurm")
    assert (sweep.status, sweep.err.count("\n")) == (2, 1)
    assert "submitit_local" in sweep.err
