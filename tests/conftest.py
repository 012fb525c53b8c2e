import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import special


@pytest.fixture(autouse=True)
def forget_written_modules(tmp_path_factory):
    """Unloads the modules that a test wrote, since another test may write one of the same name."""
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        file = getattr(sys.modules[name], "__file__", None)
        if file and Path(file).is_relative_to(tmp_path_factory.getbasetemp()):
            del sys.modules[name]


@pytest.fixture
def shared_data():
    """The folder of MNIST files and real pools beside the checkout, where there is one."""
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("needs the data folder beside the checkout")
    return path


@pytest.fixture(scope="session")
def classifier():
    """Makes the probabilities of a somewhat over-confident classifier, and labels to go with them."""

    def make(rows=2000, classes=4, seed=0, sharpness=6.0):
        random = np.random.default_rng(seed)
        logits = sharpness * random.normal(size=(rows, classes))
        return special.softmax(1.3 * logits, axis=1), (logits + random.gumbel(size=logits.shape)).argmax(1)

    return make


@pytest.fixture(autouse=True)
def seeded_studies(monkeypatch):
    """A study's seed is random unless it is given. In tests it is 0."""
    monkeypatch.setattr("alframe.labelling.plan.fresh_seed", lambda: 0)
