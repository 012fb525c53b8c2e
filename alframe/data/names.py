"""The names of classes: how they are given, found, and matched to the columns of a table."""

import math
import os
import re
from collections import Counter
from collections.abc import KeysView, Mapping, Sequence, ValuesView
from itertools import permutations
from typing import Any

import pandas as pd

from alframe.errors import InputError
from alframe.models.names import class_list
from alframe.tensors import as_array
from alframe.wording import listed

Names = Sequence[Any]


def as_classes(classes: Any) -> tuple[Any, ...]:
    """A checked tuple of class names, from a sequence, or from a mapping such as `id2label` or `label2id`.

    >>> as_classes({"1": "dog", "0": "cat"}) == as_classes({"dog": 1, "cat": 0}) == ("cat", "dog")
    True
    """
    if isinstance(classes, Mapping | KeysView | ValuesView):
        classes = class_list(classes)
    elif isinstance(classes, str | set | frozenset):
        raise InputError(f"classes must be a list of names in the columns' order, not {classes!r}")
    names = tuple(as_array(classes).ravel().tolist())
    if len(set(names)) < len(names):
        raise InputError(f"classes: {Counter(names).most_common(1)[0][0]!r} appears twice")
    return names


def places(names: Names, wanted: Names) -> list[int | None]:
    """Where each of `wanted` stands in `names`, or None. 3, 3.0 and "3" are one name.

    >>> places(["cat", 3], ["3.0", "cat", "dog"])
    [1, 0, None]
    """
    texts = {str(name): place for place, name in enumerate(names)}
    numbers = [(value, place) for place, name in enumerate(names) if not math.isnan(value := as_number(name))]
    values = dict(numbers) if len(dict(numbers)) == len(numbers) else {}  # "1.1" and "1.10" are two names
    return [texts.get(str(name), values.get(as_number(name))) for name in wanted]


def column_names(table: Any) -> tuple[Any, ...] | None:
    """The classes that a DataFrame's columns name, without a shared "prob_". None for any other table."""
    if not isinstance(table, pd.DataFrame) or table.shape[1] < 2:
        return None
    names = list(table.columns)
    if all(str(name).startswith("prob_") for name in names):
        names = [name.removeprefix("prob_") for name in names]
        names = list(map(int, names)) if all(re.fullmatch("0|[1-9][0-9]*", n) for n in names) else names
    return None if names == list(range(len(names))) else as_classes(names)


def column_order(table: Any, classes: Names, what: str) -> list[int] | slice:
    """The columns of `table` in the order of `classes`: by name where they share names, else as they are."""
    own = column_names(table)
    if own is None:
        return [1, 0] if len(classes) == 2 and _is_of_first(table, classes) else slice(None)
    found = places(own, classes)
    if None not in found and len(own) == len(classes):
        return [place for place in found if place is not None]
    ours, theirs = _stems(own), _stems(classes)
    if (
        found.count(None) < len(found)
        or misnumbered(own)
        or (ours != theirs and sorted(ours) == sorted(theirs))
    ):
        raise InputError(
            f"{what} has the columns {listed(own)}, but the classes are {listed(classes)}: "
            "give both the same names"
        )
    return slice(None)


def misnumbered(names: Names) -> bool:
    """Whether the names count from zero, as LABEL_0 does, but some stand elsewhere than their number says."""
    digits = [re.findall(r"\d+", str(name)) for name in names]
    numbers = [int(found[0]) for found in digits if len(found) == 1]
    return len(set(numbers)) == len(names) and 0 in numbers and numbers != list(range(len(names)))


def check_spellings(ours: Any, theirs: Any, both: str) -> None:
    """Refuse two models' predictions of the same rows if a class of each looks like one class by two names.

    Each name is then used by one model alone, and on the same rows.
    """
    one, other = pd.Series(ours), pd.Series(theirs)
    lone = [
        [name for name, place in zip(own, places(rival, own), strict=True) if place is None]
        for own, rival in permutations([one.unique().tolist(), other.unique().tolist()])
    ]
    met = one.isin(lone[0]) & other.isin(lone[1])
    for (name, twin), rows in Counter(zip(one[met], other[met], strict=True)).items():
        short, long = sorted((str(name).casefold(), str(twin).casefold()), key=len)
        if long.startswith(short) or (
            rows > 2 and 2 * rows >= min((one == name).sum(), (other == twin).sum())
        ):
            raise InputError(
                f"{both} predict {name!r} and {twin!r} for the same rows, and neither uses the other's name: "
                "name the class alike, or if they are two classes, list all the classes"
            )


def as_number(name: Any) -> float:
    """The number that `name` is or spells, or NaN."""
    try:
        return float(name)
    except (TypeError, ValueError):
        return math.nan


def _is_of_first(table: Any, classes: Names) -> bool:
    """Whether it is a lone column, named for the first class. A bare 0 or 1 may be only its place."""
    names = [table.name] if isinstance(table, pd.Series) else list(getattr(table, "columns", ()))
    if len(names) != 1 or str(names[0]) in ("0", "1"):
        return False
    return places(classes, [str(names[0]).removeprefix("prob_")]) == [0]


def _stems(names: Names) -> list[str]:
    """The names in lower case, without the start and the end that they share."""
    stems = [str(name).casefold() for name in names]
    for _ in range(2):
        shared = len(os.path.commonprefix(stems))  # noqa: RUF071 - these are no paths
        stems = [stem[shared:][::-1] for stem in stems]
    return stems
