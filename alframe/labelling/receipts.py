"""What a step of a study did, for programs and in words."""

from dataclasses import dataclass, field
from typing import NamedTuple

from alframe.labelling.recording.progress import Progress
from alframe.wording import counted, printable


@dataclass(frozen=True)
class Selection:
    """The outcome of `Study.select`.

    Attributes:
        new: how many rows this call asked for.
        pending: every id that awaits a label, in the order of the sheet.
        labels: how many are recorded.
        stopped: why there will be no more rows: "precision", "above", "below", "budget", "settled" in a
            comparison, or "exact" once every row that matters is labelled. None if the study goes on.
        notes: anything that the labellers will lack.
        awaited: how many rows wait for each named labeller.
        understood: what labellers see, and at the start how the predictions were read.
        tasks: in a study of a benchmark, those that have documents pending.
        runs: there, the flags of each run of lm_eval that they need.
    """

    new: int
    pending: list[str]
    labels: int
    stopped: str | None
    notes: tuple[str, ...]
    awaited: dict[str, int] = field(default_factory=dict)
    understood: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    runs: tuple[tuple[str, ...], ...] = ()


class Change(NamedTuple):
    """A labeller's answer, or with none the row's label: `old` is or was on record, and `new` came in."""

    id: str
    labeller: str
    old: str
    new: str

    @property
    def subject(self) -> str:
        return f"{self.id!r}" + f" by {self.labeller}" * bool(self.labeller)


@dataclass(frozen=True)
class Receipt:
    """The outcome of `Study.record`: counts of the answers given, and of the study's labels after them.

    Attributes:
        progress: the agreement, and the rows that are disputed, unsure or skipped.
        notes: what was left out, and any file that could not be brought up to date.
        changes: each answer and each label that was replaced or withdrawn.
        superseded: the answers that were passed over, as older than those on record.
    """

    new: int
    corrected: int
    repeated: int
    blank: int
    labels: int
    pending: int
    progress: Progress | None = None
    notes: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    superseded: tuple[Change, ...] = ()

    def __str__(self) -> str:
        parts = {
            f"{self.corrected:,} corrected": self.corrected,
            f"{self.repeated:,} already on record": self.repeated,
            f"{len(self.superseded):,} superseded": len(self.superseded),
            f"{self.blank:,} blank or skipped": self.blank,
        }
        said = ", ".join([f"Recorded {counted(self.new, 'new label')}", *filter(parts.get, parts)])
        lines = [f"{said}. {tally(self.labels, self.pending)} {self.progress or ''}".strip()]
        for one in self.changes:
            lines.append(
                f"  Changed {one.subject} from {one.old!r} to {repr(one.new) if one.new else 'pending'}"
            )
        for one in self.superseded:
            lines.append(f"  Passed over {one.new!r} for {one.subject}: {one.old!r} was recorded since")
        if self.superseded:
            lines.append(
                "To make one of those stand, record a table of only its id and label, with --correct."
            )
        return printable("\n".join(lines))


def tally(labels: int, pending: int) -> str:
    return f"The study has {counted(labels, 'label')}, and {pending:,} pending."
