"""Finds the id or class that a person meant, after a spreadsheet has had its way with it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,4})?")


class Names:
    """A set of names, to be looked up as written or else by what they mean.

    >>> Names(["007", "Cat", "3"]).meant("7"), Names(["Cat", "3"]).meant("3.0"), Names(["Cat"]).meant("CAT")
    (['007'], ['3'], ['Cat'])
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._written: dict[str, str] = {}
        self._alike: dict[Decimal | str, list[str]] = defaultdict(list)
        for name in names:
            self._written[name] = name
            self._written.setdefault(f"'{name}", name)  # a spreadsheet's mark for text
            self._alike[meaning(name)].append(name)

    def exactly(self, cell: str) -> str | None:
        return self._written.get(cell)

    def alike(self, cell: str) -> list[str]:
        """The names that differ from `cell` at most in case, or in how a number is spelt."""
        return self._alike.get(meaning(cell), [])

    def meant(self, cell: str) -> list[str]:
        """The name that `cell` is, or else all that it may be."""
        return [self._written[cell]] if cell in self._written else self.alike(cell)


def meaning(name: str) -> Decimal | str:
    if NUMBER.fullmatch(name):
        return Decimal(name.replace(",", "."))
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
