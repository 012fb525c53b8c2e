"""How large a file may be."""

from dataclasses import dataclass
from pathlib import Path

from alframe.errors import InputError


@dataclass(frozen=True)
class Limits:
    bytes: int = 2 * 10**9
    rows: int = 10**7
    cells: int = 25 * 10**7

    def check(self, source: Path | str, **counts: int) -> None:
        for unit, count in counts.items():
            if count > (most := getattr(self, unit)):
                raise InputError(f"{source} has {count:,} {unit}, and the limit is {most:,}")
