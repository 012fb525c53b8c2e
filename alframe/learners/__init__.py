"""Models that refit as labels arrive."""

from alframe.learners.base import Learner
from alframe.learners.logistic import LogisticLearner
from alframe.learners.scikit_learn import SklearnLearner
from alframe.learners.torch_module import TorchLearner

__all__ = ["Learner", "LogisticLearner", "SklearnLearner", "TorchLearner"]
