from pathlib import Path

import pytest


@pytest.fixture
def shared_data():
    """The folder of MNIST files and real pools beside the checkout, where there is one."""
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("needs the data folder beside the checkout")
    return path
