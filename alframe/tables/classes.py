"""The classes that a file names, and whether it holds classes at all."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

import numpy as np
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.names import ClassNames, class_meaning, meaning
from alframe.tables.table import Table, looks_numeric
from alframe.wording import command, listed, quoted

MAX_CLASSES = 10_000
FEW = 20  # distinct numbers that are more likely classes than quantities
INTEGER = r"^([+-]?\d+)(?:[.,]0+)?$"
LIST = r"(?s)^\[([-+\d\s.,e]*|\s*['\"].*)\]$"
OPPOSITES = {"yes": "no", "y": "n", "positive": "negative", "pos": "neg", "present": "absent"}
NAMES_NO_CLASS = r"(?i)(y_?)?(p|probs?|proba|probability|scores?|pred|predictions?|predicted|target|output|y)"


def widened(classes: Sequence[str], more: Iterable[str]) -> tuple[str, ...]:
    """`classes`, then those of `more` that are new."""
    known = ClassNames(classes)
    result = (*classes, *(name for name in dict.fromkeys(more) if not known.meant(name)))
    if len(result) > MAX_CLASSES:
        raise InputError(f"there are {len(result):,} classes, and the limit is {MAX_CLASSES:,}")
    return result


def are_numbers(names: Iterable[str]) -> bool:
    return all(isinstance(class_meaning(name), Decimal) for name in names)


def sort_classes(names: Iterable[str]) -> list[str]:
    """As given, but by value if all are numbers, and with the negative first of two such as no and yes.

    >>> tuple(map(sort_classes, [["10", "9"], ["Yes", "No"], ["toxic", "non-toxic"], ["b", "a"]]))
    (['9', '10'], ['No', 'Yes'], ['non-toxic', 'toxic'], ['b', 'a'])
    """
    names = list(names)
    if len(names) == 2:
        first, second = map(str.lower, names)
        if second == OPPOSITES.get(first) or re.fullmatch(f"(not?|non)[ _-]?{re.escape(first)}", second):
            return names[::-1]
    return sorted(names, key=class_meaning) if are_numbers(names) else names


def refuse_nested(table: Table, column: str) -> None:
    """A list or a record in each cell is no class, though as text it would pass for one."""
    if inside := [*table.prefixed(f"{column.lower()}.").values()]:
        if table.is_flat(column) and np.any(pc.starts_with(table.text(column), "{")):
            raise InputError(
                f"{table.source}: {column} holds records, so name a part with --prediction-column or "
                f"--prob-columns: it has {listed(inside)}"
            )
    elif not table.is_flat(column) or np.all(pc.match_substring_regex(table.text(column).unique(), LIST)):
        raise InputError(
            f"{table.source}: {column} holds lists; say --multilabel if they are sets of classes, "
            f"or {command('--prob-columns', column)} if they are probabilities"
        )


def classes_in(table: Table, column: str) -> list[str]:
    """The classes that a column names, sorted. 3.0 is the class 3."""
    cells = table.text(column)
    table.require(pc.not_equal(cells, ""), column, "is empty")
    written = pc.replace_substring_regex(cells.unique(), INTEGER, r"\1").to_pylist()
    names = sorted({unicodedata.normalize("NFC", name) for name in written})
    for name, other in spelt_twice(names):
        table.require(pc.not_equal(cells, name), column, f"is also spelt {quoted(other)}: use one way")
    return sort_classes(names)


def spelt_twice(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """a and A are two classes of handwriting, but cat, CAT and cat. are a slip."""
    known = ClassNames(names)
    for name in names:
        others = [other for other in known.alike(name.rstrip(".\0")) if other != name]
        if others and len(name) > 1 and re.search("[a-df-z]", name.lower()):
            yield name, others[-1]


def class_places(table: Table, column: str, classes: Sequence[str]) -> np.ndarray:
    """Each cell of a column as a place in `classes`."""
    cells = table.text(column).dictionary_encode()
    places = ClassNames(classes).places(cells.dictionary.to_pylist())[cells.indices]
    table.require(places >= 0, column, f"is not one of the classes {listed(classes)}")
    return places


def holds_quantities(table: Table, column: str, confident: bool, asked: bool | None) -> bool:
    """Whether a column of predictions holds quantities. `asked` is what the metric needs, if there is one."""
    distinct = table.text(column).unique()
    numeric = distinct.filter(looks_numeric(distinct))
    if asked or 2 * len(numeric) <= len(distinct) or (confident and len(distinct) <= FEW):
        return bool(asked)
    many = len(distinct) > FEW
    if not np.all(pc.match_substring_regex(numeric, INTEGER)):
        # A few fractions, such as half stars, may be classes.
        if asked is False and (many or abs(table.numbers(column)).max() <= 1):
            raise InputError(
                f"{table.source}: {column} holds fractions, and this metric scores classes; "
                f"if they are probabilities, say {command('--prob-columns', column)}"
            )
        return asked is None
    # Classes are numbered from 0 or 1, and recur. Ages and prices need not.
    like_classes = len(distinct) <= len(table) // 2 and min(map(meaning, numeric.to_pylist())) in (0, 1)
    if asked is None and many and not confident and not like_classes:
        raise InputError(
            f"{table.source}: {column} holds {len(distinct):,} whole numbers, which may be classes or "
            "quantities: say --metric error for classes, or --metric mae for quantities"
        )
    return False


def pair_with(key: str, others: Sequence[str], source: str) -> tuple[tuple[str, str], str]:
    """The two classes of a lone column of probabilities called `key`, and the one that it is for.

    Args:
        others: classes that are known from elsewhere.
    """
    usual = ("False", "True") if key.lower() in ("false", "true") else ("0", "1")
    if len(others) == 2 and (meant := ClassNames(others).meant(key)):
        return (others[others[0] == meant[0]], meant[0]), meant[0]
    if re.fullmatch(NAMES_NO_CLASS, key):
        key = "1"
    pairs = [usual] if ClassNames(usual).meant(key) else []
    if not are_numbers([key]):
        pairs += [(f"not {key}", key)]
        pairs += [(others[0], key)] if len(others) == 1 else []
    for pair in pairs:
        if (ClassNames(pair).places(others) >= 0).all():
            return pair, ClassNames(pair).meant(key)[0]
    raise InputError(
        f"{source} has one column of probabilities: if there are two classes, name them with --classes, "
        "its own second; if it is for the predicted class, name it with --confidence-column"
    )


def named_classes(found: Sequence[str], given: Sequence[str], by_place: bool, source: str) -> list[str]:
    """The one of `given` that each class of a file is: by name, by number, or if allowed `by_place`."""
    places = ClassNames(given).places(found)
    if (places < 0).all() or are_numbers(found):
        numbers = ClassNames(map(str, range(len(given)))).places(found)
        in_turn = np.arange(len(found)) if by_place and len(found) == len(given) else places
        places = next((option for option in (places, numbers, in_turn) if (option >= 0).all()), places)
    if (places < 0).any():
        unknown = quoted(found[int(places.argmin())])
        raise InputError(f"{source} has the class {unknown}, which is none of {listed(given)}")
    return [given[place] for place in places]
