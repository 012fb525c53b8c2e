"""Models that refit as labels arrive."""

from alframe.learners.base import Classifier, Learner
from alframe.learners.logistic import LogisticLearner
from alframe.learners.scikit_learn import SklearnLearner
from alframe.learners.torch_module import TorchLearner
from alframe.models.inputs import Inputs

__all__ = ["Classifier", "Inputs", "Learner", "LogisticLearner", "SklearnLearner", "TorchLearner"]
