"""Make a study from a data set and a folder of masks for each method."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._utils.arrays import require_shape
from .._utils.files import new_folder
from .._utils.parallel import executor
from ..data.images import ImageOptions
from ..errors import FileError, InputError
from ..io import folders
from ..io.convention import Convention
from ..io.dataset import Entry, by_class, read_dataset
from ..io.marks import read_painting
from .folder import MAX_METHODS, Plan, Study
from .tables import OTHER_COLUMNS


def make_study(
    root: Path,
    dataset: Path,
    results: Sequence[Path],
    background: str | None = None,
    options: ImageOptions = ImageOptions(),
    ignore: str | None = None,
) -> Study:
    """A method has its folder's name. Images for which no method has a mask are left out."""
    methods = [Path(os.path.abspath(folder)).name for folder in results]  # noqa: PTH100 (keeps links)
    if not 2 <= len(methods) <= MAX_METHODS:
        raise InputError(f"a study compares 2 to {MAX_METHODS} methods; give a folder for each")
    if len({*map(str.casefold, methods), *OTHER_COLUMNS}) < len(methods) + len(OTHER_COLUMNS):
        raise InputError(
            f"the methods' folders need distinct names, other than {', '.join(OTHER_COLUMNS)}"
        )
    examples = read_dataset(dataset, background, ignore=ignore, **options._asdict())
    entries = {e.name: e for e in by_class(examples.entries) if e.mask}
    masks = [
        folders.match({name: e.image for name, e in entries.items()}, folder) for folder in results
    ]
    names = [name for name in entries if any(name in found for found in masks)]
    if not names:
        raise FileError(
            f"no mask in {results[0]} is named like an image of {dataset} that has a truth"
        )
    truth, conventions = entries[names[0]].convention, []
    for folder, found in zip(results, masks, strict=True):
        folders.require_all([entries[name].image for name in names if name not in found], folder)
        said = Convention().with_classes_of(folder)
        conventions.append(said.settle_like(truth, list(found.values()), None))
    if absent := [entry.image.name for name, entry in entries.items() if name not in names]:
        logging.getLogger("twigcut").warning(
            f"Left out, as they have no results: {folders.listing(absent)}"
        )

    with new_folder(root) as draft, executor() as pool:
        study = Study(draft)

        def copy(number: int) -> list[int]:
            name = names[number]
            return _copy(
                study, number, entries[name], [found[name] for found in masks], conventions
            )

        tops = np.array(list(pool.map(copy, range(len(names)))))
        # Plain masks have no classes, and beside them a colour would give a method away.
        if tops[:, 0].max() <= 1 or 1 in tops.max(axis=0):
            for number in np.flatnonzero(tops.max(axis=1) > 1).tolist():
                study.drop_classes(number, len(methods))
        study.save_plan(Plan(methods=tuple(methods), images=tuple(names)))
    return Study(root)


def _copy(
    study: Study,
    number: int,
    entry: Entry,
    results: Sequence[Path],
    conventions: Sequence[Convention],
) -> list[int]:
    """The largest label of the truth, and of each result."""
    example, image, labels = entry.read(), entry.open_image(), []
    truth = np.asarray(example.truth)
    image.fit(truth.shape)
    image.require_flat("a study")
    for path, convention in zip(results, conventions, strict=True):
        labels.append(np.maximum(convention.apply(read_painting(path, image)), 0))
        require_shape(labels[-1], truth.shape, str(path), str(entry.image))
    study.keep_copies(number, np.asanyarray(example.image), truth, labels)
    return [int(each.max()) for each in (truth, *labels)]
