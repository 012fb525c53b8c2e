"""Settings in which the truth is known, one a file, so that a job imports only its own."""

from alframe.experiments.problems.base import Instance, Problem
from alframe.experiments.problems.evaluation import EvaluationProblem

__all__ = ["EvaluationProblem", "Instance", "Problem"]
