"""Numbers, lists and commands as people read them."""

import math
import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence

# A terminal obeys these: the C0 and C1 controls but for tab and newline, and the overrides of direction.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def plain(number: float, digits: int = 4) -> str:
    """The number to `digits` figures, or to the unit if it has more, and never with an exponent.

    >>> plain(1234567.8), plain(0.000012345, 2), plain(0.25), plain(-0.0)
    ('1,234,568', '0.000012', '0.25', '0')
    """
    if not number or not math.isfinite(number):
        return f"{number:z.0f}"
    places = max(0, digits - 1 - math.floor(math.log10(abs(number))))
    text = f"{number:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def percent(share: float, digits: int = 4) -> str:
    return f"{plain(100 * share, digits)}%"


def joined(names: Iterable[object]) -> str:
    """Names in quotes, as a sentence lists them.

    >>> print(joined(["a", "b", "c"]))
    “a”, “b” and “c”
    """
    *most, last = (f"“{name}”" for name in names)
    return f"{', '.join(most)} and {last}" if most else last


def quoted(value: object) -> str:
    """A cell or a name as it appears in a one-line message."""
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)


def listed(names: Sequence[object], most: int = 12) -> str:
    """Some names as they appear in a one-line message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def printable(text: object) -> str:
    r"""Text that a terminal shows, and does not obey.

    >>> print(printable("\x1b[2Jcat"))
    \x1b[2Jcat
    """
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def show(text: str) -> None:
    """Print `text`. A reader that has seen enough, as `head` may have, is no failure."""
    try:
        print(text, flush=True)
    except BrokenPipeError:  # Python flushes again at exit; see its documentation of SIGPIPE
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def command(*words: object) -> str:
    r"""A command, or some of its flags, to paste into a POSIX shell. Every printed one is quoted here.

    >>> print(command("alframe", "estimate", "a$(b)", "it's\x1b"))
    alframe estimate 'a$(b)' $'it\'s\x1b'
    """
    return " ".join(_word(str(word)) for word in words)


def _word(word: str) -> str:
    if not CONTROLS.search(word) and "\n" not in word:
        return shlex.quote(word)
    return "$'" + word.encode().decode("latin-1").encode("unicode_escape").decode().replace("'", r"\'") + "'"
