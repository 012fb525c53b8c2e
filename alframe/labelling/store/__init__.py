"""What a study keeps, read and written inside one transaction. schema.sql has the tables."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pyarrow as pa

from alframe.labelling.settings import Settings
from alframe.labelling.store.database import get_array, put_array, transaction
from alframe.tables import Predictions

if TYPE_CHECKING:
    from alframe.core import Query

T = TypeVar("T")
INITIAL = "inherited"  # the document of labelling/initial.py
EXTRA_QUERIES = "further queries"  # how many were not the first of their `select`, and so allowed no look
OWNER = ""  # the labeller of an answer that names none; such an answer is final
UNSURE, SKIPPED = "unsure", "skipped"


class Answer(NamedTuple):
    id: str
    label: str
    source: str
    time: str


class Response(NamedTuple):
    """One person's word on one row. The label may be empty, and the mark is empty, "unsure" or "skipped"."""

    id: str
    labeller: str = OWNER
    label: str = ""
    mark: str = ""
    note: str = ""


class Accepted(NamedTuple):
    """An answer taken from a page, or with no `browser` from a sheet, and the row's revision after it."""

    id: str
    labeller: str
    label: str
    browser: str
    serial: int
    revision: int


class ImageCopy(NamedTuple):
    """An image, and the digest of its file. Formats 1 and 2 have no digest, and kept small files whole."""

    path: str
    uri: str
    original: str = ""


@contextmanager
def open_store(folder: Path, *, write: bool = False, create: bool = False) -> Iterator["Store"]:
    with transaction(folder, write=write, create=create) as connection:
        yield Store(connection)


def _cached(read: Callable[["Store"], T]) -> Callable[["Store"], T]:
    """What `read` gives is kept until the next write, so its callers must not change it."""

    @wraps(read)
    def cached(store: "Store") -> T:
        writes = store._connection.total_changes
        if read not in store._cache or store._cache[read][0] != writes:
            store._cache[read] = writes, read(store)
        return store._cache[read][1]

    return cached


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._cache = connection, dict[Any, tuple[int, Any]]()

    def document(self, name: str, default: Any = None) -> Any:
        found = self._connection.execute("SELECT json FROM documents WHERE name = ?", (name,)).fetchone()
        return json.loads(found[0]) if found else default

    def put_document(self, name: str, document: Any) -> None:
        self._connection.execute(
            "INSERT INTO documents VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET json = excluded.json WHERE json != excluded.json",
            (name, json.dumps(document, default=lambda number: number.item())),
        )

    @_cached
    def settings(self) -> Settings:
        return Settings(**self.document("settings"))

    def put_settings(self, settings: Settings) -> None:
        self.put_document("settings", asdict(settings))

    @_cached
    def ids(self) -> pa.Array:
        """Every id of the pool."""
        return get_array(self._connection, self.document("pool")["ids"])

    def models(self) -> dict[str, Predictions]:
        pool, ids = self.document("pool"), self.ids()
        columns, arrays = self.get_arrays(pool["columns"]), self.get_arrays(pool.get("arrays", {}))
        classes, multilabel = pool["classes"] and tuple(pool["classes"]), self.settings().multilabel
        shared = Predictions(ids, {}, classes, columns, multilabel=multilabel, arrays=arrays)
        return {name: replace(shared, outputs=self.get_arrays(own)) for name, own in pool["models"].items()}

    @_cached
    def shown(self) -> Predictions:
        """The ids and the columns that labellers see, without the time that the models take to read."""
        columns = self.document("pool")["columns"]
        wanted = {name: columns[name] for name in self.settings().shown if name in columns}
        return Predictions(self.ids(), {}, None, self.get_arrays(wanted))

    def put_models(self, models: Mapping[str, Predictions], arrays: bool) -> None:
        """Store predictions that share their ids, classes and other columns.

        Args:
            arrays: whether to store their other arrays, which may be large. No built-in part reads them.
        """
        first = next(iter(models.values()))
        pool = {
            "ids": put_array(self._connection, first.ids),
            "classes": first.classes,
            "columns": self.put_arrays(first.columns),
            "arrays": self.put_arrays(first.arrays if arrays else {}),
            "models": {name: self.put_arrays(model.outputs) for name, model in models.items()},
        }
        self.put_document("pool", pool)

    def queries(self) -> list["Query"]:
        import torch  # only now, since recording labels needs none

        from alframe.core import Draw, Query

        @cache  # queries share most of their state
        def tensor(name: str | None) -> Any:
            return None if name is None else torch.from_numpy(get_array(self._connection, name))

        stored = [json.loads(text) for (text,) in self._all("SELECT json FROM queries ORDER BY number")]
        return [
            Query(
                rows=tensor(query["rows"]),
                probabilities=tensor(query.get("probabilities")),
                state={key: tensor(name) for key, name in query["state"].items()},
                draw=Draw(query["draw"]),
                strata=tensor(query.get("strata")),
            )
            for query in stored
        ]

    def add_query(self, query: "Query", asked: Mapping[str, int]) -> None:
        """Store a draw, and its rows by id in the order that labellers are to see them."""
        tensors = {"rows": query.rows, "probabilities": query.probabilities, "strata": query.strata}
        stored = {
            **self.put_arrays({key: held.numpy() for key, held in tensors.items() if held is not None}),
            "state": self.put_arrays({key: held.numpy() for key, held in query.state.items()}),
            "draw": query.draw,
        }
        self._connection.execute("INSERT INTO queries (json) VALUES (?)", (json.dumps(stored),))
        self._connection.executemany("INSERT INTO asked (id, row) VALUES (?, ?)", asked.items())

    @_cached
    def asked(self) -> dict[str, int]:
        """The pool row of each id that was asked for, in the labellers' order."""
        return dict(self._all("SELECT id, row FROM asked ORDER BY place"))

    @_cached
    def pending(self) -> list[str]:
        labels = self.labels()
        return [name for name in self.asked() if name not in labels]

    @_cached
    def answers(self) -> list[Answer]:
        statement = "SELECT id, label, source, time FROM answers ORDER BY number"
        return list(map(Answer._make, self._all(statement)))

    @_cached
    def answered(self) -> list[str]:
        """The id of each of the `answers`, which is far quicker to read."""
        return [name for (name,) in self._all("SELECT id FROM answers ORDER BY number")]

    @_cached
    def labels(self) -> dict[str, str]:
        latest = dict(self._all("SELECT id, label FROM answers ORDER BY number"))
        return {name: label for name, label in latest.items() if label}

    def add_answers(self, labels: Mapping[str, str], source: str) -> None:
        rows = ((name, label, source) for name, label in labels.items())
        self._connection.executemany("INSERT INTO answers (id, label, source) VALUES (?, ?, ?)", rows)

    @_cached
    def responses(self) -> list[Response]:
        if not self._all("SELECT 1 FROM sqlite_master WHERE name = 'responses'"):  # before format 3
            return []
        statement = "SELECT id, labeller, label, mark, note FROM responses ORDER BY number"
        return list(map(Response._make, self._all(statement)))

    def add_responses(self, responses: Iterable[Response], source: str) -> None:
        self._connection.executemany(
            "INSERT INTO responses (id, labeller, label, mark, note, source) VALUES (?, ?, ?, ?, ?, ?)",
            ((*response, source) for response in responses),
        )

    def accepted(self) -> list[Accepted]:
        return list(map(Accepted._make, self._all("SELECT * FROM accepted ORDER BY rowid")))

    def add_accepted(self, answers: Iterable[Accepted]) -> None:
        self._connection.executemany("INSERT INTO accepted VALUES (?, ?, ?, ?, ?, ?)", answers)

    def images(self, paths: Iterable[str] | None = None) -> Iterator[ImageCopy]:
        """The copies of those of `paths` that have one, or else all."""
        for path in [path for (path,) in self._all("SELECT path FROM images")] if paths is None else paths:
            for row in self._connection.execute("SELECT * FROM images WHERE path = ?", (path,)).fetchall():
                yield ImageCopy(*row)

    def add_image(self, copy: ImageCopy) -> None:
        self._connection.execute("INSERT INTO images VALUES (?, ?, ?)", copy)

    def remove_image(self, path: str) -> None:
        self._connection.execute("DELETE FROM images WHERE path = ?", (path,))

    def files(self) -> dict[str, str]:
        """The digest of each file that was handed out, by name."""
        return dict(self._all("SELECT name, digest FROM files"))

    def put_file(self, name: str, digest: str) -> None:
        self._connection.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", (name, digest))

    def _all(self, statement: str) -> list[Any]:
        return self._connection.execute(statement).fetchall()

    def get_arrays(self, names: Mapping[str, str]) -> dict[str, Any]:
        return {key: get_array(self._connection, name) for key, name in names.items()}

    def put_arrays(self, arrays: Mapping[str, Any]) -> dict[str, str]:
        return {key: put_array(self._connection, array) for key, array in arrays.items()}
