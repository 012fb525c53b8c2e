"""The arguments of `select` that bring labels with them, and what it says of those."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from alframe.errors import InputError
from alframe.labelling.known import read_known
from alframe.labelling.plan import Plan
from alframe.labelling.store import open_store
from alframe.labelling.succession import OldStudy
from alframe.tables import Columns
from alframe.tables.table import quoted
from alframe.wording import command, counted


@dataclass(frozen=True)
class Owned:
    """Where labels that are already paid for come from. See `Study.select`."""

    known: Any = None
    at_random: bool = False
    folder: Path | None = None

    def __post_init__(self) -> None:
        if self.at_random and self.known is None:
            raise InputError("--known-at-random says how the rows of --known were picked, so give that too")
        if self.known is not None and self.folder is not None:
            raise InputError(
                "give --known or --from, not both: a study's known labels go on to the next anyway"
            )

    @cached_property
    def old(self) -> OldStudy | None:
        return None if self.folder is None else OldStudy.open(self.folder)

    def added(self, plan: Plan, predictions: Any, columns: Columns, budget: int | None) -> Plan:
        """A new study's plan, with the known labels, and a budget that allows for what it starts with."""
        if self.known is not None:
            plan = replace(
                plan, inheritance=read_known(plan, self.known, self.at_random, predictions, columns)
            )
            if budget is None:
                budget = min(plan.settings.budget, len(plan.shared.ids) - plan.inheritance.known)
                plan = replace(plan, settings=replace(plan.settings, budget=budget))
        if plan.settings.budget < (bought := len(plan.inheritance) - plan.inheritance.known):
            raise InputError(
                f"a budget counts the {bought:,} labels from {self.folder} too: "
                f"for {plan.settings.budget:,} new ones, say --budget {bought + plan.settings.budget}"
            )
        return plan

    def check_unchanged(self, plan: Plan, predictions: Any, columns: Columns) -> None:
        """Refuse any but those that the study was started with."""
        if self.known is not None:
            origin = read_known(plan, self.known, self.at_random, predictions, columns).origin
        elif self.folder is not None:
            with open_store(self.folder) as store:
                origin = store.settings().key
        else:
            return
        if origin != plan.inheritance.origin:
            what = "these --known labels" if self.folder is None else f"the labels of {self.folder}"
            raise InputError(
                f"this study was not started with {what}, and they cannot be added: "
                "leave that out to top it up, or start another in a new folder"
            )


def remarks(plan: Plan, predictions: Any) -> list[str]:
    """What a new study has taken over, or could have."""
    taken, shared = plan.inheritance, plan.shared
    labels = counted(len(taken.labels), "label")
    if taken.earlier is not None:
        said = [f"Took over {labels} from {taken.source}. A model that was tuned on them voids the interval."]
        if waiting := len(taken) - len(taken.labels):
            said.append(f"It had {counted(waiting, 'row')} pending, which must now be recorded here.")
        added = int((taken.earlier.places < 0).sum())
        if added and plan.settings.budget == len(taken) - taken.known:
            said.append(
                f"It never had {added:,} of these rows, so there is no estimate without a larger --budget."
            )
        return said
    if taken.known:
        how = "as a random sample" if taken.at_random else "each for its own row alone"
        return [f"Took {labels} from {taken.source}, {how}. The budget counts only new ones."]
    if len(plan.models) > 1 or not (column := shared.roles and shared.roles.label):
        return []
    flag = command("--known", predictions if isinstance(predictions, str | PathLike) else "FILE")
    return [f"The column {quoted(column)} is not used. If it holds true labels, start a study with {flag}."]
