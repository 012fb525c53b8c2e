"""The Python examples of version 0.2.0's manual still run. One may change only with an upgrade step."""

import re
from pathlib import Path

import pytest

PAGES = sorted(Path(__file__).with_name("manual").iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_released_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "example"}
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S):
        if file := re.match(r"# file: (\S+)", block):
            Path(file[1]).write_text(block)
        else:
            exec(compile(block, page.name, "exec"), namespace)
