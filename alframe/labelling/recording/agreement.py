"""How well labellers agree on the rows that several of them answered."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import pvariance
from typing import Any, Self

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

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        alpha = "" if self.alpha is None else f"; Krippendorff's alpha is {self.alpha:.2f}"
        shared = counted(self.rows, "shared row")
        return f"Labellers agree on {self.agreed:,} of {shared} ({self.agreed / self.rows:.0%}){alpha}."


# Each is the sum of the differences over ordered pairs of n labels, divided by n - 1.
def _mismatches(labels: Sequence[str]) -> float:
    return (len(labels) ** 2 - sum(count**2 for count in Counter(labels).values())) / (len(labels) - 1)


def _squared_gaps(labels: Sequence[str]) -> float:
    return 2 * len(labels) ** 2 * pvariance(map(float, labels)) / (len(labels) - 1)
