"""How large a file may be."""

from dataclasses import dataclass
from pathlib import Path

from alframe.errors import InputError


@dataclass(frozen=True)
class Limits:
    bytes: int = 2 * 10**9
    rows: int = 10**7
    cells: int = 25 * 10**7

    def check(self, source: Path | str, *, at_least: bool = False, **counts: int) -> None:
        """Refuse counts past their limits. They are `at_least` so large if reading has not ended."""
        for unit, count in counts.items():
            if count > (most := getattr(self, unit)):
                found = f"at least {count:,}" if at_least else f"{count:,}"
                raise InputError(f"{source} has {found} {unit}, and the limit is {most:,}")
