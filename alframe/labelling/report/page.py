"""The report: one HTML page that needs no other file."""

import warnings
from dataclasses import dataclass
from typing import Any

import jinja2
import matplotlib

from alframe import __version__
from alframe.evaluation import Differences, Groups, Result
from alframe.evaluation.result import STOPS
from alframe.labelling.files import counted
from alframe.labelling.plan import Plan
from alframe.labelling.report.charts import STYLE, embedded, plot_mistakes
from alframe.labelling.report.mistakes import Mistakes
from alframe.labelling.settings import FIXED


@dataclass(frozen=True)
class Page:
    name: str
    plan: Plan
    result: Result | Differences
    groups: Groups | None
    mistakes: Mistakes

    def html(self, **values: Any) -> str:
        result, groups, mistakes, settings = self.result, self.groups, self.mistakes, self.plan.settings
        results = (
            {"": result}
            if isinstance(result, Result)
            else {result.title(key): one for key, one in result.items()}
        )
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph .* missing")
            plots = {
                "result": embedded(result.plot()) if len(mistakes.labels) else None,
                "groups": embedded(groups.plot()) if groups and len(mistakes.labels) else None,
                "mistakes": embedded(plot_mistakes(mistakes)) if mistakes.count else None,
            }
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters["counted"] = counted
        return environment.get_template("report.html").render(
            values,
            name=self.name,
            results=results,
            mistakes=mistakes,
            plots=plots,
            stops=STOPS,
            settings={
                key: value for key in (*FIXED, "budget") if (value := getattr(settings, key)) is not None
            },
            version=__version__,
        )
