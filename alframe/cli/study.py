"""`alframe select`, `record`, `estimate` and `forecast`."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from alframe.errors import InputError
from alframe.labelling import Study
from alframe.labelling.handout.samples import FOR_GPUS, SAMPLES
from alframe.labelling.handout.writing import CONFIG, DISAGREEMENTS, INSTRUCTIONS, PAGE, SHEET, TASKS, file_of
from alframe.labelling.receipts import Selection, tally
from alframe.tables import Columns
from alframe.wording import command, counted, printable

STOPPED = {
    "precision": "the interval is as tight as asked",
    "above": "the metric is above the threshold",
    "below": "the metric is below the threshold",
    "settled": "each difference between the models is settled",
    "budget": "the budget is spent, and a larger --budget tops it up",
    "exact": "every row that matters is labelled, so the result is exact",
}
GATE_STATUS = {"proved": 0, "disproved": 1, "undecided": 3}


def select(arguments: Namespace) -> None:
    options = vars(arguments)
    study = Study(options.pop("study"))
    selection = study.select(options.pop("predictions") or None, **options)
    for sentence in selection.understood:
        _say(sentence)
    if selection.stopped:
        _say(f"Stopped after {counted(selection.labels, 'label')}: {STOPPED[selection.stopped]}.")
        _say(f"Next: {_command('estimate', study.folder)}")
        return
    did = f"Selected {counted(selection.new, 'new row')}" if selection.new else "No new rows"
    _say(f"{did}. {tally(selection.labels, len(selection.pending))}")
    (_list_samples if selection.tasks else _list_files)(study.folder, selection)
    for note in selection.notes:
        _note(note)


def record(arguments: Namespace) -> None:
    for path in arguments.labels:
        receipt = Study(arguments.study).record(path, correct=arguments.correct, labeller=arguments.labeller)
        _say(f"{path}: {receipt}" if len(arguments.labels) > 1 else receipt)
        for note in receipt.notes:
            _note(note)
    if receipt.progress and receipt.progress.disagreements:
        sheet = Path(arguments.study, f"{DISAGREEMENTS}.csv")
        _say(
            f"Next: decide in {sheet} or {sheet.stem}.html, then {_command('record', arguments.study, sheet)}"
        )
    elif not receipt.pending:
        _say(f"Next: {_command('estimate', arguments.study)}")


def estimate(arguments: Namespace) -> int:
    options = {name: value for name, value in vars(arguments).items() if name not in ("study", "json")}
    findings = Study(arguments.study).estimate(**options)
    _say(json.dumps(findings.to_dict()) if arguments.json else findings)
    try:
        report = findings.report()
    except InputError as error:  # a study that cannot be written to still has its estimate
        _note(f"There is no new report: {error}.")
    else:
        if not arguments.json:
            _say(f"Report: {report}")
    if findings.more and not arguments.json:
        _say(f"Not settled yet. Next: {_command('select', '--study', arguments.study)}")
    return GATE_STATUS[findings.gate.status] if findings.gate else 0


def forecast(arguments: Namespace) -> None:
    from alframe import evaluation  # only now, since `record` needs no torch
    from alframe.labelling.predictions import first, named, read_models, understood
    from alframe.metrics import get_metric

    name = arguments.metric or (arguments.bounds and "mean")
    models = read_models(named(arguments.predictions), name, Columns.of(vars(arguments)))
    predictions = first(models)
    metric = get_metric(name or predictions.usual_metric, arguments.bounds or predictions.usual_bounds)
    found = evaluation.forecast(
        predictions.pool,
        arguments.budget,
        metric=metric,
        level=arguments.level,
        expected=arguments.expected,
        correlation=arguments.correlation,
    )
    if not arguments.json:
        _say("\n".join(understood(models, metric)))
    _say(json.dumps(found.to_dict()) if arguments.json else found)
    try:
        found.plot(arguments.plot)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {arguments.plot}: {getattr(error, 'strerror', error)}") from error
    if not arguments.json:
        _say(f"Plot: {arguments.plot}")


def _list_files(folder: Path, selection: Selection) -> None:
    beside = f", with {INSTRUCTIONS}" if (folder / INSTRUCTIONS).exists() else ""
    for labeller, count in (selection.awaited or {"": len(selection.pending)}).items():
        if labeller:
            _say(f"For {labeller}, {counted(count, 'row')}")
        if count:
            _say(
                f"  in a spreadsheet  {folder / file_of(labeller, SHEET)}{beside}\n"
                f"  in a browser      {folder / file_of(labeller, PAGE)}\n"
                f"  in Label Studio   {folder / file_of(labeller, TASKS)}, with {CONFIG}"
            )
    sheets = [file_of(name, SHEET) for name, count in selection.awaited.items() if count]
    sheets = sheets or [f"{DISAGREEMENTS}.csv" if selection.awaited else SHEET]
    _say(f"Next: {_command('record', folder, *(folder / name for name in sheets))}")


def _list_samples(folder: Path, selection: Selection) -> None:
    """The harness runs the whole of any task that its --samples lacks, so the tasks are named too."""
    logs = folder / "logs"
    for flags in selection.runs:
        words = command(*flags, "--samples", folder / SAMPLES, "--log_samples", "--output_path", logs)
        _say(f"Run the new model: lm_eval --model ... {words}")
    if (folder / FOR_GPUS).exists():
        _say(f"Several GPUs each need a document of every task: {command('--samples', folder / FOR_GPUS)}")
    _say(f"Next: {_command('record', folder, logs)}")


def _command(*words: object) -> str:
    return command("alframe", *words)


def _say(text: object) -> None:
    print(printable(text), flush=True)


def _note(text: str) -> None:
    print(printable(f"Note: {text}"), file=sys.stderr)
