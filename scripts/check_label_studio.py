"""Check studies' configs and tasks with Label Studio's own validators, offline and with no server.

Run it in an environment that has label-studio. It does not import alframe.

    python scripts/check_label_studio.py STUDY [STUDY ...]
"""

import argparse
import json
from pathlib import Path

from django.conf import settings
from label_studio import __version__
from label_studio_sdk.label_interface import LabelInterface


def check(study: Path) -> int:
    """Raises if Label Studio would refuse the config or a task, and returns the number of tasks."""
    from label_studio.core.label_config import validate_label_config  # only once Django has its settings

    config = (study / "label_studio_config.xml").read_text(encoding="utf-8")
    validate_label_config(config)
    interface = LabelInterface(config)
    interface.validate()
    files = study.glob("label_studio_tasks*.json")
    tasks = [task for path in files for task in json.loads(path.read_text(encoding="utf-8"))]
    for task in tasks:
        if not interface.validate_task(task):
            raise SystemExit(f"{study}: the task {task['data']['sample_id']} does not fit the config")
    return len(tasks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", type=Path)
    settings.configure()
    for study in parser.parse_args().studies:
        print(f"{study}: Label Studio {__version__} accepts the config and {check(study):,} tasks")


if __name__ == "__main__":
    main()
