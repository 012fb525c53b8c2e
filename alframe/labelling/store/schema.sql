-- The format's version is the file's `user_version`: see formats.py.

-- JSON: the study's `settings`, and its `pool`, which names the arrays that hold the predictions.
CREATE TABLE IF NOT EXISTS documents (name TEXT PRIMARY KEY, json TEXT NOT NULL);

-- Numbers as .npy and text as an Arrow stream, named by their SHA-256 and cut into parts.
CREATE TABLE IF NOT EXISTS arrays (name TEXT NOT NULL, part INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (name, part));

-- JSON: each query as it was drawn, with arrays by name.
CREATE TABLE IF NOT EXISTS queries (number INTEGER PRIMARY KEY, json TEXT NOT NULL);

-- The rows asked for. `place` is the shuffled order in which labellers see them.
CREATE TABLE IF NOT EXISTS asked (place INTEGER PRIMARY KEY, row INTEGER NOT NULL UNIQUE, id TEXT NOT NULL UNIQUE);

-- Every answer ever recorded. The last one for an id is its label, and an empty one withdraws it.
CREATE TABLE IF NOT EXISTS answers (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL REFERENCES asked (id),
    label TEXT NOT NULL,
    source TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- Who said what of a row, and how sure they were. An owner's plain answer is only in `answers`.
CREATE TABLE IF NOT EXISTS responses (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL REFERENCES asked (id),
    labeller TEXT NOT NULL,
    label TEXT NOT NULL,
    mark TEXT NOT NULL,
    note TEXT NOT NULL,
    source TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- The answers taken from the study's own pages and sheets, which may come back again: see recording/revisions.py.
CREATE TABLE IF NOT EXISTS accepted (
    id TEXT NOT NULL REFERENCES asked (id),
    labeller TEXT NOT NULL,
    label TEXT NOT NULL,
    browser TEXT NOT NULL,
    serial INTEGER NOT NULL,
    revision INTEGER NOT NULL
);

-- Copies of the asked rows' images, as data URIs, with the SHA-256 of each original file.
CREATE TABLE IF NOT EXISTS images (path TEXT PRIMARY KEY, uri TEXT NOT NULL, original TEXT NOT NULL);

-- The files that the study has handed out, with the SHA-256 of what it last wrote there.
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, digest TEXT NOT NULL);
