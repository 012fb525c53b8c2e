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
from filelock import FileLock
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
LATE = """
from submitit.core.utils import UncompletedJobError
from alframe import Oracle, QueryStrategy

def strike(*_):
    raise UncompletedJobError("Job not requeued because: timed-out too many times.")

class LateOracle(Oracle):
    label = strike

class LateStrategy(QueryStrategy):
    select = strike
"""
CALLBACK = """
import pandas as pd
from hydra.experimental.callback import Callback

class Notes(Callback):
    def on_job_end(self, config, job_return, **_):
        summary = pd.read_csv(f"{config.hydra.runtime.output_dir}/summary.csv")
        self.notes = [job_return.return_value, len(summary)]

    def on_multirun_end(self, config, **_):
        with open("notes", "w") as file:
            print(*self.notes, len(pd.read_csv(f"{config.hydra.sweep.dir}/summary.csv")), file=file)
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
        ("KeyboardInterrupt", 130, {2}, "hydra.sweep.dir=out resume=true"),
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
    resumed = run(f"{command} resume=true")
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

    def run_job(config, launch, number, shared):
        tries.append(number)
        if number == 1 or (number == 2 and tries.count(2) == 1):
            folder = Path(HydraConfig.get().runtime.output_dir)
            JobRecord(launch, {"problem.dim": str(config.problem.dim)}, number, cut_off=True).write(folder)
            raise Killed
        return real(config, launch, number, shared)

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


def test_a_folder_with_results_is_refused_and_left_as_it_was(run):
    first = run(f"{CUBE} problem.dim=2,3")
    before = {path: path.read_bytes() for path in first.folder.rglob("*") if path.is_file()}
    again = run(f"{CUBE} problem.dim=2,3")
    assert (again.status, again.err.count("\n"), again.out) == (2, 1, "")
    assert "resume=true" in again.err
    assert before.items() <= {path: path.read_bytes() for path in before}.items()


def test_a_folder_in_which_another_sweep_runs_is_refused(run, tmp_path):
    with FileLock(tmp_path / "out" / ".lock"):
        sweep = run(f"{CUBE} resume=true")
    assert (sweep.status, "another sweep is running" in sweep.err) == (2, True)


def test_a_sweep_that_only_failed_leaves_no_baseline_to_the_next(run, tmp_path):
    command = "-m experiment=pool problem.path=p.npz strategy=random budget=4 replicates=1 checkpoints=1"
    np.savez("p.npz", probs=[0.2, 0.9, 0.7, 0.6], labels=[0, 1, 1, 0])
    (run(command).folder / "0" / "results.csv").unlink()
    np.savez("p.npz", probs=[0.2, 0.9, 0.7, 0.6], labels=[1, 0, 1, 0])
    assert run(command).summary().truth.tolist() == [0.75]


def test_resuming_redoes_changed_jobs_and_leaves_out_old_ones(run):
    first = written(run(f"{CUBE} problem.dim=2,3,4").folder)
    resumed = run(f"{CUBE} problem.dim=2,5 resume=true")
    assert [first[job] == written(resumed.folder)[job] for job in "01"] == [True, False]
    assert set(resumed.summary()["problem.dim"]) == {2, 5}


def test_a_job_that_would_share_a_folder_is_refused(run):
    sweep = run(f"{CUBE} problem.dim=2,3 hydra.sweep.subdir=same")
    assert (sweep.status, set(sweep.summary()["problem.dim"])) == (2, {2})
    assert "problem.dim=3 failed: job 0 has its folder" in sweep.err


def test_each_job_writes_every_file_that_the_manual_lists(run):
    manual = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`((?:results|summary|plot|job)\.\w+)`", manual))
    assert {"results.csv", "summary.csv"} <= listed
    assert listed <= {path.name for path in (run(f"{CUBE} problem.dim=2,3").folder / "1").iterdir()}


@pytest.mark.parametrize(
    ("keys", "column", "values"),
    [
        (
            "strategy=herding,balanced_herding strategy.kernel=rbf,linear",
            "strategy.kernel",
            ["rbf", "linear", "-"],
        ),
        ("strategy=herding,mine.FarthestFirst +strategy.norm=1,2", "strategy.norm", ["-", 1, 2]),
        (
            "estimator=default,quadrature estimator.kernel=rbf,linear",
            "estimator.kernel",
            ["-", "rbf", "linear"],
        ),
    ],
)
def test_a_key_goes_only_to_the_swept_parts_that_take_it(run, tmp_path, keys, column, values):
    (tmp_path / "mine.py").write_text(MINE)
    sweep = run(f"{CUBE} {keys}")
    rows = sweep.summary().query("labels == 10 and not baseline")
    assert sweep.status == 0, sweep.err
    assert rows[column].astype(object).fillna("-").tolist() == values
    assert rows.replicates.tolist() == [2, 2, 2]
    assert rows.error.is_unique


def test_a_number_that_only_one_strategy_takes_is_the_plots_axis(run):
    sweep = run(f"{CUBE} strategy=herding,balanced_herding strategy.bandwidth=0.5,2.5")
    assert sweep.status == 0
    assert sweep.summary()["strategy.bandwidth"].dropna().unique().tolist() == [0.5, 2.5]


def test_a_key_of_the_swept_experiments_need_not_be_the_defaults(run):
    sweep = run(
        "-m experiment=cube,sphere problem.dim=3 problem.size=50 problem.norm=5 replicates=2 budget=10"
    )
    problems = [JobRecord.read(sweep.folder / job).config["problem"] for job in "01"]
    assert [(problem["dim"], problem.get("norm")) for problem in problems] == [(3, None), (3, 5)]
    assert sweep.status == 0


@pytest.mark.parametrize("wrapped", ["oracle", "strategy"])
def test_a_time_limit_is_named_wherever_it_strikes(run, tmp_path, wrapped):
    pytest.importorskip("submitit")
    (tmp_path / "late.py").write_text(LATE)
    sweep = run(f"{CUBE} {wrapped}=late.Late{wrapped.title()}")
    assert (sweep.status, "oracle raised" in sweep.err) == (1, False)
    assert "time limit" in sweep.err
    assert "resume=true" in sweep.err


@pytest.mark.parametrize(
    ("keys", "column"),
    [("", "error"), ("objective=efficiency", "efficiency"), ("stopping=precision", "spent")],
)
def test_a_callback_in_the_working_folder_gets_the_figure_and_the_tables(run, tmp_path, keys, column):
    (tmp_path / f"notes_{column}.py").write_text(CALLBACK)
    callback = f"+hydra.callbacks.notes._target_=notes_{column}.Notes"
    sweep = run(f"-m problem.size=200 replicates=2 budget=20 checkpoints=2 {callback} {keys}")
    (figure,) = sweep.summary().query("labels == 20 and not baseline")[column]
    assert [float(line) for line in Path("notes").read_text().split()] == pytest.approx([figure, 4, 4])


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
    first, *others = (
        run(f"--config-dir own {CUBE} {way}", f"out{len(way)}").results(0).estimate.tolist() for way in ways
    )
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


def test_a_reader_that_closes_the_pipe_fails_no_job(run, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        job = run(CUBE.removeprefix("-m "))
    assert (job.status, job.err, JobRecord.read(job.folder).failure) == (0, "", "")
