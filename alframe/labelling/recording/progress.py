"""How well the labellers agree, and what they have said besides their labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import pvariance
from typing import Any, Self

from alframe.labelling.recording.team import Team
from alframe.labelling.store import SKIPPED, UNSURE, Response, Store
from alframe.wording import counted


@dataclass(frozen=True)
class Agreement:
    """The agreement of named labellers, before any decision of the owner.

    Attributes:
        rows: how many have answers from two or more labellers.
        agreed: on how many of those all gave the same answer.
        alpha: Krippendorff's, which is 1 for full agreement and 0 for chance. None if all answers are one.
    """

    rows: int
    agreed: int
    alpha: float | None

    @classmethod
    def of(cls, answers: Sequence[Sequence[str]], quantities: bool) -> Self:
        """From each row's answers. Quantities differ by their squared gap, and all else by 0 or 1."""
        spread = _squared_gaps if quantities else _mismatches
        pooled = [label for row in answers for label in row]
        observed, expected = sum(map(spread, answers)), spread(pooled)
        agreed = sum(len(set(row)) == 1 for row in answers)
        return cls(len(answers), agreed, 1 - observed / expected if expected else None)

    def __str__(self) -> str:
        alpha = "" if self.alpha is None else f"; Krippendorff's alpha is {self.alpha:.2f}"
        shared = counted(self.rows, "shared row")
        return f"Labellers agree on {self.agreed:,} of {shared} ({self.agreed / self.rows:.0%}){alpha}."


@dataclass(frozen=True)
class Progress:
    """How the labelling goes.

    Attributes:
        agreement: None until two labellers have answered the same row.
        disagreements: for each row that waits for a decision, each labeller's label.
        unsure: the responses marked so. Those with a label count like any other.
        skipped: one response for each pending row that a labeller has skipped.
        noted: the other responses that have a note.
    """

    agreement: Agreement | None
    disagreements: dict[str, dict[str, str]]
    unsure: list[Response]
    skipped: list[Response]
    noted: list[Response]

    @classmethod
    def of(cls, store: Store, team: Team) -> Self:
        labels, settings = store.labels(), store.settings()
        shared = [[*votes.values()] for votes in team.shared().values()]
        quantities = settings.classes is None and not settings.counts
        responses = team.responses()
        return cls(
            Agreement.of(shared, quantities) if shared else None,
            {name: team.votes(name) for name in team.disputed() if name not in labels},
            [one for one in responses if one.mark == UNSURE],
            [*{one.id: one for one in responses if one.mark == SKIPPED and one.id not in labels}.values()],
            [one for one in responses if one.note and not one.mark],
        )

    def reasons(self, pending: list[str]) -> dict[str, int]:
        """How many rows are pending for each reason."""
        skipped = len({response.id for response in self.skipped} - self.disagreements.keys())
        counts = {"disputed": len(self.disagreements), "skipped": skipped}
        counts["still to be answered"] = len(pending) - sum(counts.values())
        return {why: count for why, count in counts.items() if count}

    def to_dict(self) -> dict[str, Any]:
        """Only what there is."""
        found = {
            "agreement": self.agreement and asdict(self.agreement),
            "disagreements": self.disagreements,
            "unsure": [response._asdict() for response in self.unsure],
            "skipped": [response.id for response in self.skipped],
            "noted": [response._asdict() for response in self.noted],
        }
        return {key: value for key, value in found.items() if value}

    def __str__(self) -> str:
        counts = {
            "Waiting for a decision": len(self.disagreements),
            "Marked unsure": len({response.id for response in self.unsure}),
            "Skipped, and still pending": len(self.skipped),
            "With a note": len({response.id for response in self.noted}),
        }
        said = [f"{what}: {counted(count, 'row')}." for what, count in counts.items() if count]
        return " ".join([str(self.agreement), *said] if self.agreement else said)


# Each is the sum of the differences over ordered pairs of n labels, divided by n - 1.
def _mismatches(labels: Sequence[str]) -> float:
    return (len(labels) ** 2 - sum(count**2 for count in Counter(labels).values())) / (len(labels) - 1)


def _squared_gaps(labels: Sequence[str]) -> float:
    return 2 * len(labels) ** 2 * pvariance(map(float, labels)) / (len(labels) - 1)
