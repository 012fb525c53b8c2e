"""A labelling study: the ask/tell loop, with days between the two."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alframe.errors import InputError
from alframe.labelling.handout.brief import Brief
from alframe.labelling.handout.samples import handout_for
from alframe.labelling.receipts import Receipt, Selection
from alframe.labelling.recording.answers import read_answers
from alframe.labelling.recording.logs import read_logged_answers
from alframe.labelling.recording.record import record
from alframe.labelling.store import Answer, open_store
from alframe.tables import Columns
from alframe.tables.harness import holds_logs

if TYPE_CHECKING:
    from alframe.labelling.report.findings import Findings


class Study:
    """The study in a folder, which `select` starts. Each method is one command, and one transaction.

    The object holds only the path, so any number of them, in any processes, may share a study.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    def select(
        self,
        predictions: Any = None,
        budget: int | None = None,
        *,
        batch_size: int | None = None,
        show: Sequence[str] | None = None,
        images: str | PathLike[str] | None = None,
        add_classes: Sequence[str] = (),
        name: str | None = None,
        instructions: str | PathLike[str] | None = None,
        descriptions: Mapping[Any, str] | None = None,
        labellers: Sequence[str] | None = None,
        overlap: float | None = None,
        step: float | None = None,
        id_column: str | None = None,
        prediction_column: str | None = None,
        prob_columns: Sequence[str] = (),
        confidence_column: str | None = None,
        classes: Sequence[Any] | Mapping[Any, Any] = (),
        multilabel: bool = False,
        proxies: Sequence[str] = (),
        proxy_scales: Mapping[str, Any] | None = None,
        proxy_failures: Mapping[str, Any] | None = None,
        scores: Sequence[str] = (),
        known: Any = None,
        known_at_random: bool = False,
        from_study: "Study | str | PathLike[str] | None" = None,
        **fixed: Any,
    ) -> Selection:
        """Start the study or top it up, and write the rows to label. What is left out stays as it was.

        Args:
            predictions: a file, DataFrame or `Pool`; or a list or dict of them, to compare models.
                Or the logs of lm-evaluation-harness, for a benchmark. Needed only to start.
            budget: the labels in all, 100 at first. With a precision or threshold, their cap.
            batch_size: how many rows go out at a time, with a precision or threshold.
            show: the columns that labellers see. By default, the first of images and the first of text.
            images: the folder that image paths start from. By default, that of the predictions.
            add_classes: answers to allow besides the model's own classes.
            name: of the study, on its pages and in its files. By default, the folder's.
            instructions: for the labellers, as text or as the `Path` of a text file.
            descriptions: of classes, or of the points of a scale.
            labellers: names among which to split the rows. Each gets a sheet and a page.
            overlap: the share of the rows that two labellers answer, to measure their agreement.
            step: between the points of a scale of ratings. By default 1, if the bounds are whole.
            id_column, prediction_column, prob_columns, confidence_column: the predictions' columns,
                where they lack the usual names. A dotted name reaches into a record.
            classes: names for classes that the predictions only number, in order.
            multilabel: whether a row may have any number of classes.
            proxies: the columns of cheap scores, such as a judge's.
            proxy_scales: by proxy, its scores for the lowest and the highest rating, as (1, 10) or (1, 0);
                or all its words, from the lowest up.
            proxy_failures: by proxy, what it has for a failed call, such as -1.
            scores: which to read from logs that have several, as "acc_norm" or "exact_match,strict-match".
            known: labels that you already have, as `record` takes them, or the predictions themselves if
                they have a label column. The budget counts only new ones.
            known_at_random: whether their rows are a simple random sample.
            from_study: an earlier model's study, whose labels and settings this one starts with. It stays
                as it is. The budget counts its labels too.
            fixed: metric, level, seed, strategy, estimator, precision, threshold, spread, bounds and
                population, as in `evaluate`; clusters, a column, which implies
                population; and pair, two columns of responses, of which labellers pick the better.
                And choose: "best" as in `choose`, or a requirement as in `choose_threshold`.
                They are set at the start, for good. The seed is random unless given. A study keeps only
                the name of your own strategy or estimator, so give it again to top up.
        """
        from alframe.labelling.request import Request  # only now, since `record` needs no torch
        from alframe.labelling.selecting import select

        columns = Columns.of(locals())
        brief = Brief(name, instructions, descriptions, labellers, overlap, step)
        old = from_study.folder if isinstance(from_study, Study) else from_study
        changes = budget, batch_size, show, images, add_classes
        paid = known, known_at_random, None if old is None else Path(old)
        return select(self.folder, Request(predictions, *changes, fixed, brief, columns, *paid))

    def record(self, answers: Any, *, correct: bool = False, labeller: str | None = None) -> Receipt:
        """Store all of `answers`, or raise and store none. A blank answer leaves its row pending.

        Args:
            answers: a file or DataFrame with ids and labels, a Label Studio export, a dict by id, or
                the logs of lm-evaluation-harness.
            correct: let an answer replace a different earlier one, which stays in `history`.
            labeller: whose answers they are, if they do not say. Those of no labeller are final.
        """
        table, notes = None if holds_logs(answers) else read_answers(answers), tuple[str, ...]()
        with open_store(self.folder, write=True) as store:
            if table is None:
                table, notes = read_logged_answers(Path(answers), store)
            receipt = record(self.folder, store, table, labeller, correct)
        try:
            with open_store(self.folder, write=True) as store:
                handout_for(self.folder, store, store.shown()).refresh()
        except InputError as error:  # the labels are safe, whatever becomes of the pages
            notes += (f"The files to label are not up to date: {error}.",)
        return replace(receipt, notes=notes)

    def estimate(
        self,
        metric: str | None = None,
        level: float | None = None,
        by: str | None = None,
        *,
        predictions: Any = None,
        population: bool = False,
        clusters: str | None = None,
        require: str | Sequence[str] = (),
        bounds: tuple[float, float] | None = None,
        strategy: Any = None,
        estimator: Any = None,
        **columns: Any,
    ) -> "Findings":
        """What the labels so far prove, allowing for those still pending.

        Args:
            metric, level: others than the study's own, from the same labels.
            by: also estimate for each group of this column, or of "predicted" for the predicted class.
            predictions: another model's on the same rows, to be scored in place of the study's own.
            population, clusters: describe the population that the rows, or a column's clusters, come from.
            require: requirements such as "accuracy>=0.9". The rulings are the findings' `gate`.
            bounds: the least and the greatest label, without which no requirement on numbers is proved.
            strategy, estimator: your own, as the study was started with them. Only the estimator is needed.
            columns: how to read `predictions`, as in `select`.
        """
        from alframe.labelling.parts import Parts
        from alframe.labelling.question import Question
        from alframe.labelling.report.findings import Findings

        required = [require] if isinstance(require, str) else require
        reading, parts = Columns(**columns), Parts(strategy, estimator)
        question = Question(
            metric, level, by, predictions, reading, population, clusters, required, parts, bounds
        )
        return Findings(self.folder, question)

    @property
    def pending(self) -> list[str]:
        """The ids that await a label, in the order of the sheet."""
        with open_store(self.folder) as store:
            return store.pending()

    @property
    def labels(self) -> dict[str, str]:
        """The label of each id that has one, as text."""
        with open_store(self.folder) as store:
            return store.labels()

    @property
    def history(self) -> list[Answer]:
        """Every answer ever recorded, corrected ones too, as (id, label, source, time) in order."""
        with open_store(self.folder) as store:
            return store.answers()
