"""`alframe KEY=VALUE ...`: the Hydra entry point."""

import re
import sys
from importlib import resources
from itertools import pairwise
from pathlib import Path

from hydra.core.config_store import ConfigStore
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from alframe import wording
from alframe.cli.arguments import CRASH, INTERRUPTED, MISTAKE
from alframe.cli.launching import Launch
from alframe.cli.overrides import CommandLine
from alframe.cli.submitting import LaunchError
from alframe.cli.swept import PARTS
from alframe.errors import InputError


def main(argv: list[str]) -> int:
    """Run the job or sweep that `argv` describes, print its table, and return the exit status."""
    launch, status, ending = Launch(CommandLine((), ())), 0, ""
    # A console script's path lacks the working directory, which is where a user's own callbacks are.
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        launch.command = CommandLine.parse(argv)
        _refuse_hidden_files(argv)
        _register_classes(argv)
        launch.run()
    except (InputError, HydraException, OmegaConfBaseException, OSError) as error:
        _complain(_explain(error, launch.command))
        status = MISTAKE
    except LaunchError as error:
        status, ending = CRASH, str(error).rstrip(".:")
    except KeyboardInterrupt:
        status, ending = INTERRUPTED, "interrupted"
    except SystemExit as stop:  # after --hydra-help, or a flag that Hydra does not know
        status = int(stop.code or 0)
    except Exception:
        # An optimiser raises when no job gave it a figure, and the jobs' own failures say why.
        if launch.grid or {bool(job.failure) for job in launch.jobs.values()} != {True}:
            raise
    finally:
        failed = _report(launch, interrupted=status == INTERRUPTED)
    if launch.swept is not None:
        if status != INTERRUPTED and any(job.cut_off for job in launch.jobs.values()):
            ending = "the sweep is incomplete"
        if ending:
            resuming = wording.command("alframe", *launch.in_same_folder().with_value("resume", "true").argv)
            ending += f"; to go on without redoing finished jobs: {resuming}"
    if ending:
        _complain(ending)
    return status or failed


def _register_classes(argv: list[str]) -> None:
    """Let `strategy=module.Class` name a class, as `strategy=herding` names a file."""
    for group, _, names in (argument.partition("=") for argument in argv):
        for name in re.findall(r"\w+(?:\.\w+)+", names) if group in PARTS else []:
            if not name.endswith(".yaml"):
                ConfigStore.instance().store(name, {"_target_": name}, group)


def _refuse_hidden_files(argv: list[str]) -> None:
    """Hydra would silently prefer a built-in to the user's file of the same name."""
    words = [word for argument in argv for word in argument.split("=", 1)]
    for flag, folder in pairwise(words):
        for path in Path(folder).glob("*/*.yaml") if flag in ("--config-dir", "-cd") else []:
            if (resources.files("alframe.conf") / path.parent.name / path.name).is_file():
                raise InputError(f"{path} is named like a built-in, which would hide it: rename it")


def _report(launch: Launch, interrupted: bool) -> int:
    """Print a sweep's table and each job's failure, and return the exit status that those call for."""
    jobs = [job for job in launch.jobs.values() if not (interrupted and job.cut_off)]
    failed = [job for job in jobs if job.failure]
    statuses = [MISTAKE if job.mistake and not job.cut_off else CRASH for job in failed]
    try:
        if table := launch.report():
            wording.show(f"\n{table}")
    except InputError as error:
        _complain(str(error))
        statuses.append(MISTAKE)
    if failed and [job.failure for job in failed] == [failed[0].failure] * len(jobs):
        _complain(failed[0].failure)
    else:
        for job in failed:
            setting = " ".join(
                f"{key}={job.overrides[key]}" for key in launch.swept or () if key in job.overrides
            )
            _complain(f"the job with {setting} failed: {job.failure}")
    return min(statuses, default=0)


def _explain(error: BaseException, command: CommandLine) -> str:
    """What went wrong, as one line."""
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        if group == "hydra/launcher" and (extra := name.partition("_")[0]) in ("joblib", "submitit"):
            return f"this launcher needs an extra: pip install 'alframe[{extra}]'"
        if error.options:
            return f"unknown {group} {name!r}: choose from {', '.join(error.options)}"
        return f"there is no config {error.missing_cfg_file!r}"
    if isinstance(error, ConfigCompositionException):
        if isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
            key = error.__cause__.full_key
            return f"unknown key {key!r}: --cfg job lists the keys, and +{key}=... adds a new one"
        if not command.sweeps and (several := command.several_values):
            key, _, values = several[0].partition("=")
            quoted = f"\"{key}='{values}'\""
            return f"{several[0]} has several values: add -m to sweep over them, or for one type {quoted}"
    return " ".join(str(error).split())


def _complain(message: str) -> None:
    print(f"alframe: {wording.printable(message.rstrip())}", file=sys.stderr)
