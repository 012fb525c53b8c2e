"""From a command line as people type it to one that Hydra can read."""

import os
from dataclasses import dataclass, replace

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from alframe.errors import InputError

FLAGS_WITH_VALUE = {
    *("--cfg", "--package", "--config-path", "--config-name", "--config-dir", "--experimental-rerun"),
    *("-c", "-p", "-cp", "-cn", "-cd"),
}
SWITCHES = {
    *("--multirun", "--run", "--resolve", "--info"),
    *("--shell-completion", "--hydra-help", "--help", "--version"),
}


@dataclass(frozen=True)
class CommandLine:
    """Hydra takes overrides only in one unbroken run, so they are kept apart from its flags."""

    overrides: tuple[str, ...]
    flags: tuple[str, ...]

    @classmethod
    def parse(cls, argv: list[str]) -> "CommandLine":
        overrides, flags = [], []
        for before, word in zip(["", *argv], argv, strict=False):
            is_override = "=" in word or word.startswith("~")
            if word.startswith("--"):
                _check_flag(word.partition("=")[0])
            if word.startswith("-") or before in FLAGS_WITH_VALUE or (before[:1] == "-" and not is_override):
                flags.append(word)
            elif is_override:
                overrides.append(_readable(word))
            else:
                raise InputError(f"{word!r} is not KEY=VALUE: put a value that holds spaces in quotes")
        return cls(tuple(overrides), tuple(flags))

    @property
    def argv(self) -> list[str]:
        return [*self.overrides, *self.flags]

    @property
    def sweeps(self) -> bool:
        """Whether it asks for a sweep."""
        keys = set(map(key_of, self.overrides))
        return bool(keys & {"launcher", "hydra.mode"} or {*self.flags} & {"-m", "--multirun"})

    @property
    def several_values(self) -> list[str]:
        """The overrides that only a sweep can take."""
        parsed = OverridesParser.create().parse_overrides([*self.overrides])
        return [str(override.input_line) for override in parsed if override.is_sweep_override()]

    def with_value(self, key: str, value: str) -> "CommandLine":
        others = (override for override in self.overrides if key_of(override) != key)
        return replace(self, overrides=(*others, _readable(f"{key}={value}")))

    def forcing(self, keys: set[str]) -> "CommandLine":
        """With `keys` set whether or not the config has them."""
        forced = (f"++{one.lstrip('+')}" if key_of(one) in keys else one for one in self.overrides)
        return replace(self, overrides=tuple(forced))


def key_of(override: str) -> str:
    return override.lstrip("+").partition("=")[0]


def _check_flag(flag: str) -> None:
    """The readers of files advise the flags of `alframe select`, which are keys here."""
    if not any(known.startswith(flag) for known in (*FLAGS_WITH_VALUE, *SWITCHES)):
        key = flag.lstrip("-").replace("-", "_")
        raise InputError(
            f"an experiment takes keys, not {flag}: look for {key} or problem.{key} in --cfg job"
        )


def _readable(override: str) -> str:
    """Quote what Hydra's grammar would refuse or split, such as a file's name with accents or a comma."""
    key, _, value = override.partition("=")
    if os.path.exists(value) and any(mark in value for mark in ",[]{}()"):  # noqa: PTH110 - takes any text
        return f"{key}={_quoted(value)}"
    if _parses(override):
        return override
    if not value.startswith(("'", '"', "[", "{")):
        values = (part if _parses(f"key={part}") else _quoted(part) for part in value.split(","))
        if _parses(mended := f"{key}={','.join(values)}"):
            return mended
    raise InputError(f"cannot read {override!r}: for text with special characters, type \"KEY='TEXT'\"")


def _parses(override: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([override])
    except HydraException:
        return False
    return True


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
