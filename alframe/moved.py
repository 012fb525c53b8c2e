"""The released paths of modules that have moved, so that programs which import them keep working."""

from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "core.classes": ("data.names", "data.groups"),
    "core.inference": ("models.torch_module",),
    "core.pool": ("data.pool",),
    "core.scikit_learn": ("models.scikit_learn",),
    "core.sphere": ("data.sphere",),
    "estimators.steps": ("stats.steps",),
    "evaluation.parts": ("evaluation.defaults", "core.interfaces"),
    "experiments.files": ("atomic",),
    "kernels.coordinates": ("data.coordinates",),
    "labelling.answers": ("labelling.recording.answers",),
    "labelling.database": ("labelling.store.database",),
    "labelling.findings": ("labelling.report.findings",),
    "labelling.items": ("labelling.handout.items",),
    "labelling.label_studio": ("labelling.handout.label_studio",),
    "labelling.mistakes": ("labelling.report.mistakes",),
    "labelling.models": ("labelling.predictions",),
    "labelling.outcomes": ("labelling.receipts",),
    "labelling.sheet": ("labelling.handout.sheet",),
    "metrics.doubt": ("surrogates.confidence",),
    "metrics.outputs": ("metrics",),
}


class Moved(MetaPathFinder, Loader):
    """Makes a module at an old path from the names at the new ones, when it is first imported."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        return ModuleSpec(name, self) if package == "alframe" and rest in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        for home in MOVED[module.__name__.partition(".")[2]]:
            names = vars(import_module(f"alframe.{home}"))
            vars(module).update({name: one for name, one in names.items() if not name.startswith("_")})
