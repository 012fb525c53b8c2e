"""Where a study's images come from, and the copies of them that it keeps."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.labelling.handout.items import Item, image_columns, load_items
from alframe.labelling.handout.pixels import SMALL_FILE, UNREADABLE, data_uri, decoded
from alframe.labelling.store import ImageCopy, Store
from alframe.labelling.store.formats import digest
from alframe.progress import progress
from alframe.tables import Predictions
from alframe.wording import counted, quoted

MAX_IMAGE_BYTES = 200 * 10**6  # of one page; a browser holds it all in memory
COMPARED = 20  # copies, to tell the study's folder of images from another
MAY_LEAVE = r"^([/\\]|\w:)|\.\."


def find_root(store: Store, study: Path) -> Path | None:
    """The folder that holds the originals of the study's copies, unless it is gone or holds other images."""
    settings, copies = store.settings(), list(itertools.islice(store.images(), COMPARED))
    places = (settings.images_absolute, settings.images)
    roots = [(study.resolve() / place).resolve() for place in places if place]
    fits = {root: sum(_match(copy, root) for copy in copies) for root in roots if root.is_dir()}
    return max((root for root in fits if fits[root] >= 0), key=fits.__getitem__, default=None)


def check_cells(predictions: Predictions, shown: Sequence[str], root: Path) -> None:
    """Refuse a path that leaves `root`, whether or not its row is ever drawn."""
    for name in image_columns(predictions, shown):
        cells = predictions.columns.get(name, predictions.ids)
        for path in cells.filter(pc.match_substring_regex(cells, MAY_LEAVE)).to_pylist():
            if not os.path.normpath(root / path).startswith(f"{root}{os.sep}"):
                _file(root, path)


def follow_root(store: Store, root: Path) -> tuple[str, ...]:
    """Drop the copies that are not of the images in `root`, which the owner has named, and say so."""
    matches = {copy.path: _match(copy, root) for copy in store.images()}
    if matches and not any((root / path).is_file() for path in matches):
        raise InputError(f"{root} has none of this study's images, such as {quoted(next(iter(matches)))}")
    if -1 not in matches.values():
        return ()
    stale = {path for path in matches if matches[path] < 0 or not (root / path).is_file()}
    answered = [*store.labels(), *(response.id for response in store.responses() if response.label)]
    for item in load_items(store, store.shown(), answered, images=False):
        if changed := stale & {*item.paths.values()}:
            raise InputError(
                f"{quoted(changed.pop())} in {root} is not the image that was labelled: "
                "leave out --images, or start another study"
            )
    for path in stale:
        store.remove_image(path)
    return (f"Replaced {counted(len(stale), 'image')}: hand the pages out again, and start them over.",)


def copy_images(store: Store, items: Sequence[Item], root: Path | None) -> tuple[str, ...]:
    """Copy into the study each image that it lacks, and say if some cannot be."""
    wanted = {
        path: 0 for item in items for key, path in item.paths.items() if path and key not in item.images
    }
    size, faults = sum(len(uri) for item in items for uri in item.images.values()), []
    if root is None:
        gone = "cannot be shown, as the study's images are not where they were: select again with --images."
        return (f"{counted(len(wanted), 'image')} {gone}",) if wanted else ()
    for done, path in enumerate(progress(wanted, "copying", unit="image")):
        file = _file(root, path)
        try:
            if not file.is_file():
                raise FileNotFoundError(0, "no such file")
            uri = data_uri(data := file.read_bytes())
        except UNREADABLE as error:
            faults.append(f"{quoted(path)}: {getattr(error, 'strerror', None) or 'not a readable image'}")
            continue
        if (size := size + len(uri)) > MAX_IMAGE_BYTES:
            raise InputError(
                f"the images to label pass the limit of {MAX_IMAGE_BYTES // 10**6} MB after {done:,} new "
                "ones: ask for fewer at a time, and top up once they are recorded"
            )
        store.add_image(ImageCopy(path, uri, digest(data)))
    if not faults:
        return ()
    return (
        f"{counted(len(faults), 'image')} cannot be shown, such as {faults[0]}. "
        f"Paths start from {root}: for another folder, select again with --images.",
    )


def _file(root: Path, path: str) -> Path:
    if not (file := Path(os.path.realpath(root / path.replace("\0", "")))).is_relative_to(root):
        raise InputError(
            f"the image {quoted(path)} leads to {file}, outside the images' folder, {root}: "
            "give --images a folder that holds them all, and not links to them"
        )
    return file


def _match(copy: ImageCopy, root: Path) -> int:
    """1 if `root` has the original of a copy, -1 if it has another image in its place, and 0 if unknown."""
    if not (file := root / copy.path).is_file():
        return 0
    data = file.read_bytes()
    if not copy.original and (len(data) > SMALL_FILE or file.suffix.lower() in (".bmp", ".tif", ".tiff")):
        return 0
    return 1 if digest(data) == (copy.original or digest(decoded(copy.uri))) else -1
