"""Score mask files against truth files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._utils.parallel import attempted, executor
from ..errors import FileError, TwigcutError, naming
from ..io import drawing, folders
from ..io.convention import Convention
from ..io.images import ImageFile
from ..io.masks import read_mask_pair
from ..io.replacing import Kind, require_replaceable, write_drawing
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


def plan(
    truth: Path,
    prediction: Path,
    said: Convention,
    prediction_background: str | None,
    drawings: Path | None,
) -> list[Pair]:
    """Match two files or two folders. Every truth needs a prediction."""
    if truth.is_dir() or prediction.is_dir():
        truths = folders.list_images(truth, filter(None, [prediction, drawings]))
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
    true = said.with_classes_of(truth).settle(pair.files[0] for pair in pairs)
    found = (
        Convention(prediction_background)
        .with_classes_of(prediction)
        .settle_like(
            true,
            [pair.files[1] for pair in pairs],
            "name the background with --prediction-background",
        )
    )
    pairs = [replace(pair, conventions=(true, found)) for pair in pairs]
    inputs = [truth, prediction, *(path for pair in pairs for path in pair.files)]
    if truth.is_dir():
        outputs = {pair.drawing: Kind.LOSS for pair in pairs if pair.drawing}
        require_replaceable(derived=outputs, inputs=inputs)
    else:
        require_replaceable(named=[drawings], inputs=inputs)
    return pairs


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


def _score_pair(pair: Pair, drawn_loss: Loss) -> dict[str, float]:
    truth, prediction = read_mask_pair(pair.files, pair.conventions)
    file = ImageFile(pair.files[0])
    file.fit(truth.shape)
    spacing = file.spacing
    with naming(pair.files[1]):
        scores = score(truth, prediction, spacing=spacing)
    if pair.drawing:
        known, labels = Truth.of(truth, spacing=spacing).against(prediction)
        blame = drawn_loss.bind(known).blame(labels)
        write_drawing(pair.drawing, drawing.blame_map(truth > 0, blame), Kind.LOSS)
    return scores
