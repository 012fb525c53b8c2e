"""`alframe KEY=VALUE ...`: the Hydra entry point."""

import re
import shlex
import sys
import uuid
from importlib import resources
from itertools import pairwise
from pathlib import Path

from hydra.core.config_store import ConfigStore
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from alframe.cli.arguments import CRASH, INTERRUPTED, MISTAKE
from alframe.cli.launching import LaunchError, OutputFolder, in_same_folder, launch_jobs
from alframe.cli.overrides import CommandLine
from alframe.errors import InputError
from alframe.experiments.records import Jobs, find_jobs

PARTS = ("strategy", "estimator", "oracle")


def main(argv: list[str]) -> int:
    """Run the job or sweep that `argv` describes, print its table, and return the exit status."""
    launch, status, ending = uuid.uuid4().hex, 0, ""
    OutputFolder.path, command = None, None
    try:
        command = CommandLine.parse(argv)
        _refuse_hidden_files(argv)
        _register_classes(argv)
        launch_jobs(command, launch)
    except (InputError, HydraException, OmegaConfBaseException, OSError) as error:
        _complain(_explain(error, command))
        status = MISTAKE
    except LaunchError as error:
        status, ending = CRASH, str(error).rstrip(".:")
    except KeyboardInterrupt:
        status, ending = INTERRUPTED, "interrupted"
    except SystemExit as stop:  # after --hydra-help, or a flag that Hydra does not know
        status = int(stop.code or 0)
    finally:
        if OutputFolder.path is not None:
            jobs = find_jobs(OutputFolder.path, launch)
            if status == INTERRUPTED:
                jobs = {folder: record for folder, record in jobs.items() if not record.cut_off}
            elif any(record.cut_off for record in jobs.values()):
                ending = "the sweep is incomplete"
            failed = _report(OutputFolder.path, jobs, OutputFolder.swept or ())
            status = status or failed
    if ending:
        resumable = OutputFolder.path is not None and OutputFolder.swept is not None
        _complain(ending + (_how_to_resume(command) if command and resumable else ""))
    return status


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


def _report(folder: Path, jobs: Jobs, swept: tuple[str, ...]) -> int:
    from alframe.experiments.report import write_report

    failed = [record for record in jobs.values() if record.failure]
    if len(failed) < len(jobs):
        print(f"\n{write_report(folder, jobs, swept)}\n\nResults and plot: {folder}")
    if failed and [record.failure for record in failed] == [failed[0].failure] * len(jobs):
        _complain(failed[0].failure)
    else:
        for record in failed:
            setting = " ".join(f"{key}={record.overrides.get(key)}" for key in swept)
            _complain(f"the job with {setting} failed: {record.failure}")
    return min((MISTAKE if record.mistake else CRASH for record in failed), default=0)


def _explain(error: BaseException, command: CommandLine | None) -> str:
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
        if command is not None and not command.sweeps and (several := command.several_values):
            return f"{several[0]} has several values: add -m to sweep over them"
    return " ".join(str(error).split())


def _how_to_resume(command: CommandLine) -> str:
    return f"; to go on without redoing finished jobs: alframe {shlex.join(in_same_folder(command).argv)}"


def _complain(message: str) -> None:
    print(f"alframe: {message.rstrip()}", file=sys.stderr)
