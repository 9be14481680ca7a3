"""Score mask files against truth files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .._utils.arrays import Ints
from .._utils.parallel import attempted, executor
from ..errors import FileError, TwigcutError, naming
from ..io import drawing, folders
from ..io.convention import Convention
from ..io.dataset import fitted_painting
from ..io.images import ImageFile
from ..io.masks import read_mask_pair
from ..io.replacing import Kind, require_replaceable, write_drawing
from ..io.tracings import find_images, is_tracing, list_tracings, read_truth
from ..losses import Loss
from ..losses.truth import Truth
from .measures import score
from .report import Report


@dataclass(frozen=True)
class Pair:
    name: str
    files: tuple[Path, Path]  # the truth and the prediction
    drawing: Path | None
    conventions: tuple[Convention, Convention] = (Convention(), Convention())
    #: The image that was traced, if the truth is a tracing.
    image: Path | None = None


def plan(
    truth: Path,
    prediction: Path,
    said: Convention,
    prediction_background: str | None,
    drawings: Path | None,
) -> list[Pair]:
    """Match two files or two folders. Every truth needs a prediction."""
    if (truth / folders.TRACINGS).is_dir() and (truth / "images").is_dir():
        truth /= folders.TRACINGS
    if truth.is_dir() or prediction.is_dir():
        truths = _list_truths(truth, [path for path in (prediction, drawings) if path])
        predictions = folders.match(
            truths, prediction, filter(None, [truth, drawings]), are_masks=True
        )
        if missing := [path for name, path in truths.items() if name not in predictions]:
            raise FileError(
                f"{folders.lacking(missing, prediction)}, or to score only some images, "
                "give a folder with only their truths"
            )
        pairs = [
            Pair(name, (path, predictions[name]), drawings and drawings / f"{name}.png")
            for name, path in truths.items()
        ]
    else:
        pairs = [Pair(folders.stem_of(prediction), (truth, prediction), drawings)]
    masks = [pair.files[0] for pair in pairs if not is_tracing(pair.files[0])]
    true = said.with_classes_of(truth).settle(masks)
    images = {} if masks else find_images([pair.files[0] for pair in pairs])
    option, paths = "--prediction-background", [pair.files[1] for pair in pairs]
    predicted = Convention(prediction_background).with_classes_of(prediction)
    found = predicted.settle_like(true, paths, option)
    if masks and true.lacks_background != found.lacks_background:  # one may count from 1
        true.require_objects(masks[0])
        found.require_objects(paths[0], option)
    pairs = [replace(p, conventions=(true, found), image=images.get(p.files[0])) for p in pairs]
    inputs = [truth, prediction, *images.values(), *(path for pair in pairs for path in pair.files)]
    if truth.is_dir():
        outputs = {pair.drawing: Kind.LOSS for pair in pairs if pair.drawing}
        require_replaceable(derived=outputs, inputs=inputs)
    else:
        require_replaceable(named=[drawings], inputs=inputs)
    return pairs


def _list_truths(folder: Path, skip: Sequence[Path]) -> dict[str, Path]:
    """List the masks, or the tracings if the folder is for those."""
    has_masks = any(map(folders.is_image, folders.files_in(folder, skip)))
    tracings = {} if has_masks and folder.name != folders.TRACINGS else list_tracings(folder)
    return tracings or folders.list_images(folder, skip)


def score_all(
    pairs: Sequence[Pair], drawn_loss: Loss, workers: int | None, progress: Callable[[], None]
) -> Report:
    rows, failures = [], []
    with executor(workers) as pool:
        found = pool.map(attempted, pairs, _score_pair, drawn_loss)
        for pair, scores in zip(pairs, found, strict=True):
            if isinstance(scores, TwigcutError):
                failures.append(scores)
            else:
                rows.append((pair.name, scores))
            progress()
    return Report(tuple(rows), failures=tuple(failures))


def _read_pair(pair: Pair) -> tuple[Ints, Ints, ImageFile]:
    """Read the truth and the prediction, with the file that gives their spacing."""
    if is_tracing(pair.files[0]):
        file = ImageFile(pair.image or pair.files[1])
        mask = (pair.conventions[1].apply(fitted_painting(pair.files[1], file)) != 0).view(np.uint8)
        return read_truth(pair.files[0], file, None if pair.image else mask), mask, file
    truth, prediction = read_mask_pair(pair.files, pair.conventions)
    file = ImageFile(pair.files[0])
    file.fit(truth.shape)
    return truth, prediction, file


def _score_pair(pair: Pair, drawn_loss: Loss) -> dict[str, float]:
    truth, prediction, file = _read_pair(pair)
    spacing = file.spacing
    with naming(pair.files[1]):
        scores = score(truth, prediction, spacing=spacing)
    if pair.drawing:
        known, labels = Truth.of(truth, spacing=spacing).against(prediction)
        blame = drawn_loss.bind(known).blame(labels)
        write_drawing(pair.drawing, drawing.blame_map(truth > 0, blame), Kind.LOSS)
    return scores
