"""Files that are computed once, however many jobs want them at the same time."""

from collections.abc import Callable
from pathlib import Path

from filelock import AcquireReturnProxy, FileLock

from alframe.atomic import replacing
from alframe.errors import InputError


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    """`path`, which the first job to find it missing has `write` fill."""
    with locked(path):
        if not path.exists():
            with replacing(path) as temporary:
                write(temporary)
    return path


def locked(path: Path) -> AcquireReturnProxy:
    """A context that keeps other jobs from `path`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(path.with_suffix(".lock")).acquire()
    except OSError as error:
        raise InputError(f"cannot write to {path.parent}: set cache_dir to a writable folder") from error
