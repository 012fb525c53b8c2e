"""The files that a study hands out. It replaces or removes only those that it wrote."""

from pathlib import Path

from alframe.atomic import write_whole
from alframe.errors import InputError
from alframe.labelling.recording.origin import code
from alframe.labelling.store import Store
from alframe.labelling.store.formats import digest


class Files:
    def __init__(self, folder: Path, store: Store) -> None:
        self._folder, self._store, self._written = folder, store, store.files()
        self._code = code(store.settings()).encode()

    def write(self, name: str, text: str, editable: bool = False) -> None:
        """Write a file. One that its owner has edited stays, unless the study has something new for it.

        Args:
            editable: whether it is meant to be filled in, and the caller has seen to what it holds.
        """
        path, new = self._folder / name, digest(text.encode())
        if self.is_ours(name, editable) or digest(path.read_bytes()) == new:
            write_whole(path, text)
        elif self._written.get(name) != new:
            raise InputError(
                f"{path} is not as this study wrote it, so it is left alone: move it away, and select again"
            )
        if self._written.get(name) != new:
            self._store.put_file(name, new)

    def remove(self, name: str, editable: bool = False) -> None:
        if self.is_ours(name, editable):
            (self._folder / name).unlink(missing_ok=True)

    def has(self, name: str) -> bool:
        return (self._folder / name).is_file() and self.is_ours(name)

    def is_ours(self, name: str, editable: bool = False) -> bool:
        path = self._folder / name
        if not path.is_file() or (editable and name in self._written):
            return True
        # A writer that was killed leaves no digest, but its files have the study's code, or are empty lists.
        data = path.read_bytes()
        return self._code in data or data == b"[]" or digest(data) == self._written.get(name)
