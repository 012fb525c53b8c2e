"""The `alframe` command. It looks at its first argument before it imports anything slow."""

import atexit
import difflib
import gc
import io
import sys
from collections.abc import Sequence

from alframe import __version__
from alframe.cli.arguments import COMMANDS, INTERRUPTED, MISTAKE, parse
from alframe.errors import InputError
from alframe.wording import printable

_COMMAND_LINES = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
HELP = f"""\
usage: alframe COMMAND ...       label a model's predictions
       alframe [KEY=VALUE ...]   run an experiment

Pick the few labels worth buying, and say what they prove.

commands (each has its own --help):
{_COMMAND_LINES}

  alframe select predictions.csv --study study --budget 100
  alframe record study labels.csv
  alframe estimate study

experiments:
  alframe                            an SVM on scikit-learn's digits, with no download
  alframe experiment=sphere strategy=boundary_sgd problem.dim=10
  alframe -m experiment=cube strategy=random,herding problem.dim=2,10,30
  alframe --cfg job                  show the settings
  alframe --hydra-help               show Hydra's own options

options:
  -h, --help   show this help
  --version    show the version"""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a class or a group
        sys.stdout.reconfigure(errors="backslashreplace")
    first = arguments[0] if arguments else "-"
    if first in ("-h", "--help", "help", "--version"):
        print(f"alframe {__version__}" if first == "--version" else HELP)
        return 0
    if first not in COMMANDS and ("=" in first or first.startswith(("-", "~"))):
        from alframe.cli import experiment

        return experiment.main(arguments)
    if argv is None:  # the process is the command's own
        # Nearly all that a study's command makes, torch's modules above all, lives to the end. Searching it
        # for garbage, on the way and at exit, would take a quarter of the time.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
    try:
        return _run_command(first, arguments[1:])
    except InputError as error:
        print(f"alframe: {' '.join(printable(error).splitlines())}", file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt:
        print("alframe: interrupted; the same command can be run again", file=sys.stderr)
        return INTERRUPTED
    except SystemExit as stop:  # after --help
        return int(stop.code or 0)


def _run_command(command: str, arguments: list[str]) -> int:
    if command not in COMMANDS:
        close = difflib.get_close_matches(command.lower(), COMMANDS, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"use {', '.join(COMMANDS)}, or KEY=VALUE"
        raise InputError(f"unknown command {command!r}: {hint}")
    options = parse(command, arguments)
    from alframe.cli import study

    return getattr(study, command)(options) or 0
