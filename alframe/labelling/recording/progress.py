"""What the labellers have said besides their labels."""

from dataclasses import dataclass
from typing import Any, Self

from alframe.labelling.recording.agreement import Agreement
from alframe.labelling.recording.team import Team
from alframe.labelling.store import SKIPPED, UNSURE, Response, Store
from alframe.wording import counted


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
    def of(cls, store: Store) -> Self:
        team, labels, settings = Team(store), store.labels(), store.settings()
        shared = [[*votes.values()] for name in store.asked() if len(votes := team.votes(name)) > 1]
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
            "agreement": self.agreement and self.agreement.to_dict(),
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
