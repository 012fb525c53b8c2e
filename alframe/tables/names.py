"""Finds the id or class that a person meant, after a spreadsheet has had its way with it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache

import numpy as np

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,4})?")
# How spreadsheets and pandas write the numbers that they have read.
AS_SAVED = re.compile(r"-?(0|[1-9]\d*)([.,](\d*[1-9]|0))?|\d[.,]?\d*[eE][+-]\d+")


@lru_cache(1 << 14)
def meaning(name: str) -> Decimal | str:
    if NUMBER.fullmatch(name):
        return Decimal(name.replace(",", "."))
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(1 << 14)
def class_meaning(name: str) -> Decimal | str:
    """As `meaning`, and a truth value or Hugging Face's LABEL_3 means its number."""
    name = {"false": "0", "true": "1"}.get(name.lower(), name)
    return meaning(re.sub(r"(?i)^label_(?=\d+$)", "", name))


class Names:
    """A set of names, to be looked up as written or else by what they mean.

    >>> Names(["007", "Cat", "3"]).meant("7"), Names(["Cat", "3"]).meant("3.0"), Names(["Cat"]).meant("CAT")
    (['007'], ['3'], ['Cat'])
    """

    def __init__(self, names: Iterable[str], key: Callable[[str], Decimal | str] = meaning) -> None:
        self._key, self._names = key, [*names]
        # An apostrophe is a spreadsheet's mark for text.
        self._written = {f"'{name}": name for name in self._names} | {name: name for name in self._names}

    @cached_property
    def _alike(self) -> dict[Decimal | str, list[str]]:
        groups = defaultdict(list)
        for name in self._names:
            groups[self._key(name)].append(name)
        return groups

    def exactly(self, cell: str) -> str | None:
        return self._written.get(cell)

    def alike(self, cell: str) -> list[str]:
        """The names that differ from `cell` at most in case, or in how a number is spelt."""
        return self._alike.get(self._key(cell), [])

    def meant(self, cell: str) -> list[str]:
        """The name that `cell` is, or else all that it may be."""
        return [self._written[cell]] if cell in self._written else self.alike(cell)

    def doubtful(self, cells: Sequence[str]) -> set[str]:
        """Those of a column's `cells` that are one name, but may be what a spreadsheet made of another.

        >>> Names(["1.1", "1.10"]).doubtful(["1.1"]), Names(["1.1", "1.10"]).doubtful(["1.1", "1.10"])
        ({'1.1'}, set())
        """
        numbers = set(filter(NUMBER.fullmatch, cells))
        # It rewrites every number or none, so a single name that it would have changed clears them all.
        if any(cell in self._written and not AS_SAVED.fullmatch(cell) for cell in numbers):
            return set()
        return {cell for cell in numbers & self._written.keys() if not numbers.issuperset(self.alike(cell))}


class ClassNames(Names):
    """Classes, which may also go by the numbers that their names hold.

    >>> ClassNames(["LABEL_0", "LABEL_1"]).meant("1"), ClassNames(["not spam", "spam"]).meant("0")
    (['LABEL_1'], ['not spam'])
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._places = {name: place for place, name in enumerate(names)}
        super().__init__(self._places, class_meaning)
        match list(self._places):
            case [no, yes] if no == f"not {yes}" and not NUMBER.fullmatch(yes):
                self._alike |= {Decimal(0): [no], Decimal(1): [yes]}

    def places(self, cells: Iterable[str]) -> np.ndarray:
        """The place of the one class that each cell means, or -1."""
        meant = map(self.meant, cells)
        return np.array(
            [self._places[names[0]] if len(names) == 1 else -1 for names in meant], dtype=np.int64
        )

    def is_missing(self, cell: str) -> bool:
        """Whether `cell` is the -1 that data sets give a row with no label."""
        return meaning(cell) == -1 and not self.meant(cell)
