-- The format's version is the file's `user_version`: see formats.py.

-- JSON: the study's `settings`, and its `pool`, which names the arrays that hold the predictions.
CREATE TABLE documents (name TEXT PRIMARY KEY, json TEXT NOT NULL);

-- Numbers as .npy and text as an Arrow stream, named by their SHA-256 and cut into parts.
CREATE TABLE arrays (name TEXT NOT NULL, part INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (name, part));

-- JSON: each query as it was drawn, with arrays by name.
CREATE TABLE queries (number INTEGER PRIMARY KEY, json TEXT NOT NULL);

-- The rows asked for. `place` is the shuffled order in which labellers see them.
CREATE TABLE asked (place INTEGER PRIMARY KEY, row INTEGER NOT NULL UNIQUE, id TEXT NOT NULL UNIQUE);

-- Every answer ever recorded. The last one for an id is its label; in format 2, an empty one withdraws it.
-- Who gave it, and how sure they were, is in the table of responses.py.
CREATE TABLE answers (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL REFERENCES asked (id),
    label TEXT NOT NULL,
    source TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- Copies of the asked rows' images, as data URIs.
CREATE TABLE images (path TEXT PRIMARY KEY, uri TEXT NOT NULL);
