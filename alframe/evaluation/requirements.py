"""What a model is required to do, as in "accuracy>=0.9"."""

import re
from dataclasses import dataclass
from typing import Self

from alframe.errors import InputError

EVERY = "*"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# The last comparison is the requirement's own: a class or a group may be called ">50K".
_COMPARISON = re.compile(rf"(?P<subject>.+?)\s*(?P<sign>[<>]=?)\s*(?P<bound>{_NUMBER})\s*(?P<percent>%?)")
_CHANGE = re.compile(r"change\s*\(\s*(?P<subject>.+?)\s*\)(?P<group>\s*\[.*\])?")
_GROUP = re.compile(r"(?P<metric>.+?)\s*\[\s*(?P<column>.+?)\s*=\s*(?P<group>.+?)\s*\]")
_FORMS = "'accuracy>=0.9', 'error[language=de]<10%' or 'change(accuracy)>=-0.01'"


@dataclass(frozen=True)
class Requirement:
    """A bound on a metric, or on its change from an earlier model, over all rows or one group's.

    Attributes:
        sign: ">=", ">", "<=" or "<".
        column, group: the rows that it is about, or None for all. The group `EVERY` stands for each in turn.
        percent: whether the bound was typed as a percentage.
    """

    metric: str
    sign: str
    bound: float
    change: bool = False
    column: str | None = None
    group: str | None = None
    percent: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        """The requirement that `text` states.

        >>> print(Requirement.parse("change(accuracy[language=de]) >= -2%"))
        change(accuracy[language=de]) >= -2%
        """
        if not isinstance(text, str) or not (found := _COMPARISON.fullmatch(text.strip())):
            raise InputError(f"cannot read the requirement {text!r}: write one such as {_FORMS}, in quotes")
        subject, percent = found["subject"], bool(found["percent"])
        bound = float(found["bound"]) / (100 if percent else 1)
        if change := _CHANGE.fullmatch(subject):
            subject = change["subject"] + (change["group"] or "")
        if group := _GROUP.fullmatch(subject):
            return cls(
                group["metric"], found["sign"], bound, bool(change), group["column"], group["group"], percent
            )
        if re.search(r"[][()<>=]", subject.partition(":")[0]):
            raise InputError(f"cannot read the requirement {text!r}: write one such as {_FORMS}")
        return cls(subject, found["sign"], bound, bool(change), percent=percent)

    def holds(self, value: float) -> bool:
        """Whether `value` meets it. An exact 0.9 is at least 0.9, however its sum was rounded."""
        if abs(value - self.bound) <= 1e-12 * max(1, abs(self.bound)):
            return self.sign.endswith("=")
        return value > self.bound if self.sign.startswith(">") else value < self.bound

    def __str__(self) -> str:
        subject = self.metric if self.column is None else f"{self.metric}[{self.column}={self.group}]"
        bound = f"{100 * self.bound:.12g}%" if self.percent else f"{self.bound:.12g}"
        return f"{f'change({subject})' if self.change else subject} {self.sign} {bound}"
