"""Find lines with no hints, or those of the kind that strokes mark."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import FiniteFloat, model_validator
from scipy import ndimage

from ..._utils.arrays import Floats, Mask, Shape
from ..._utils.components import label_components
from ..._utils.jit import cached_property
from ..._utils.resample import resize
from ..._utils.tiling import for_each
from ..._utils.window import Window
from ...data.hints import OBJECT, Hints
from ...data.prepared_image import PreparedImage
from ...errors import InputError
from ..onnx_runtime import OnnxGraph
from ..predictor import Prediction, Predictor
from . import steering
from .pyramid import TILINGS, Level, build_pyramid
from .readout import Outputs, Readout, default_score, favour_faint_lines, weigh_levels

Result = TypeVar("Result")

MIN_EXTENTS = {2: 20, 3: 10}  # pixels; what is smaller is a speck, and no line
SPECK_LOGIT = -0.5
#: Pixels. In a smaller image, or with no longer stroke, the hints are taken to mean objects.
LEAST_SIDE, LEAST_STROKE = 64, 15
#: Of a level's last number in `describe_strokes`. It has this if a tenth of the strokes is line.
LEAST_PRESENCE = 2 / 3
#: The pixels of strokes that an image's surest lines, or a model's training masks, count as.
PRIOR_WEIGHT = 500


class Pyramid:
    """An image's levels, and what they show with no hints."""

    def __init__(self, levels: list[Level]) -> None:
        self.levels = levels

    def map(self, work: Callable[[int, Level, Window], Result]) -> list[list[Result]]:
        """Call ``work(index, level, tile)`` for all tiles, on all cores: a list a level."""
        jobs = [(i, level, tile) for i, level in enumerate(self.levels) for tile in level.tiles]
        results = iter(for_each(lambda job: work(*job), jobs))
        return [[next(results) for _ in level.tiles] for level in self.levels]

    def sum_strokes(self, strokes_in: Callable[[Window], Mask]) -> list[Floats | None]:
        """Sum each level's features under ``(2, *window.shape)`` strokes, if there are any."""

        def work(_: int, level: Level, tile: Window) -> Floats | None:
            if not (strokes := strokes_in(level.source_of(tile)[0])).any():
                return None
            return steering.sum_strokes(level, tile, level.encode(tile), strokes)

        found = ([sums for sums in each if sums is not None] for each in self.map(work))
        return [np.sum(each, axis=0) if each else None for each in found]

    def blend(self, readout: Readout) -> list[Floats]:
        """Steer by what was learned, and by this image's surest lines, which may look otherwise."""
        pairs = zip(readout.sums, self.sure_sums, strict=True)
        return [np.add(learned, own) for learned, own in pairs]

    @cached_property
    def sure_sums(self) -> list[Floats]:
        sums = self.map(lambda _, level, tile: steering.sum_sure_lines(tile, level.encode(tile)))
        return [limit_weight(np.sum(each, axis=0)) for each in sums]


class Scores(NamedTuple):
    """One label's logit, as a bias and a plane for each level that counts."""

    planes: list[Floats]
    bias: float

    def fuse(self, window: Window, shape: Shape) -> Floats:
        """Add them up in a window of an image of this shape."""
        total = np.full(window.shape, self.bias, np.float32)
        for plane in self.planes:
            total += resize(plane, window.shape, window.scaled(shape, plane.shape))
        return total


class LinePredictor(Predictor):
    needs_hints = False
    finds = "lines"
    tuner = "twigcut.training.lines:train_readout"

    kind: Literal["lines"] = "lines"
    ndim: Literal[2, 3]
    #: ``image`` to the fields of an `Encoding`.
    encoder: OnnxGraph
    #: ``features``, ``embedding`` and ``summary`` to ``logits`` and ``hidden``.
    head: OnnxGraph
    #: Without one it chooses the kind of line and the scale anew for each image.
    readout: Readout | None = None
    #: Logistic regression on `describe_strokes`, with its bias last: lines against objects.
    chooser: tuple[FiniteFloat, ...] = ()

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        n_levels = TILINGS[self.ndim].n_levels
        if self.readout:
            sums, weights = self.readout.sums, self.readout.weights
            widths = {len(row) for level in sums for row in level}
            if [*map(len, sums)] != [4] * n_levels or len(widths) > 1 or len(weights) != n_levels:
                raise InputError("its readout does not fit its network; train it again")
        return self

    def encode(self, image: PreparedImage) -> Pyramid:
        return Pyramid(build_pyramid(image, self.encoder))

    def accept(self, hints: Hints) -> Hints:
        """Lines always lie on a background, however many kinds are marked."""
        hints = super().accept(hints)
        return replace(hints, implied=(0, *hints.implied))

    def condition(self, encoding: Pyramid, hints: Hints) -> dict[int, Scores]:
        """Run the head for each kind of line that the seeds name."""
        return {
            label: self.score(encoding, self._steer(encoding, hints, label))
            for label in hints.targets
            if label
        }

    def predict(self, encoding: dict[int, Scores], hints: Hints, window: Window) -> Prediction:
        shape = hints.seeds.shape
        extent = self.readout.min_extent if self.readout else MIN_EXTENTS[self.ndim]
        seen = window.widened(extent, shape)
        logits = {}
        for label, scores in encoding.items():
            fused = scores.fuse(seen, shape)
            favour_faint_lines(fused)
            drop_specks(fused, extent, hints.seeds[seen.slices] == label + 1)
            logits[label] = fused[window.within(seen)]
        if 0 in hints.targets:
            logits[0] = -np.maximum.reduce(list(logits.values()))
        return Prediction(logits)

    def claims(self, encoding: Pyramid, hints: Hints) -> bool:
        """Whether the strokes are drawn on lines. Clicks, boxes and priors mean objects."""
        if not self.chooser or hints.box is not None or hints.prior is not None:
            return False
        image = encoding.levels[0].image
        # Of many channels, the three that it reads may not show what the strokes mark.
        if image.tone.is_mixed and image.pixels.shape[-1] > 3:
            return False
        if (description := describe_strokes(encoding, hints)) is None:
            return False
        # The regression knows nothing of strokes under which the network sees nothing at all.
        is_seen = description.reshape(len(encoding.levels), -1)[:, -1].max() > LEAST_PRESENCE
        return bool(is_seen and np.multiply(self.chooser, [*description, 1]).sum() > 0)

    def run_head(self, level: Level, tile: Window, sums: Floats) -> Outputs:
        encoding = level.encode(tile)
        outputs = self.head.run(
            features=encoding.features[np.newaxis],
            embedding=encoding.embedding[np.newaxis],
            summary=steering.summarize(sums)[np.newaxis],
        )
        return Outputs(encoding, outputs["logits"][0], outputs["hidden"][0])

    def score(self, pyramid: Pyramid, sums: Sequence[Floats]) -> Scores:
        """Score every level, steered by its sums."""
        planes = [np.empty(level.shape, np.float32) for level in pyramid.levels]

        def work(index: int, level: Level, tile: Window) -> Floats:
            outputs = self.run_head(level, tile, sums[index])
            if self.readout:
                planes[index][tile.slices] = self.readout.score(index, outputs, tile)
                return np.zeros(2)
            planes[index][tile.slices], moments = default_score(index, outputs, tile)
            return moments

        moments = np.array([np.sum(each, axis=0) for each in pyramid.map(work)])
        if self.readout:
            return Scores(planes, self.readout.bias)
        weighted = zip(planes, weigh_levels(moments).tolist(), strict=True)
        return Scores([np.multiply(p, weight, out=p) for p, weight in weighted if weight], 0)

    def _steer(self, pyramid: Pyramid, hints: Hints, label: int) -> list[Floats]:
        """Where no stroke marks a line, the image's surest lines stand in."""

        def strokes_in(window: Window) -> Mask:
            seeds = hints.seeds[window.slices]
            strokes = np.stack([seeds == label + 1, (seeds > 0) & (seeds != label + 1)])
            # The lines beyond a box are unwanted, but not of another kind.
            return strokes if hints.box is None else strokes & hints.box[window.slices]

        stroked = pyramid.sum_strokes(strokes_in)
        if self.readout:
            priors = pyramid.blend(self.readout)
        elif all(sums is not None and sums[0, -1] for sums in stroked):
            return [sums for sums in stroked if sums is not None]
        else:
            priors = pyramid.sure_sums
        return [a if b is None else a + b for a, b in zip(priors, stroked, strict=True)]


def describe_strokes(pyramid: Pyramid, hints: Hints) -> Floats | None:
    """List the mean features under the objects' strokes, unless those cannot be on lines."""
    marked = hints.seeds >= OBJECT
    if not marked.any() or min(marked.shape) < LEAST_SIDE:
        return None
    strokes = ndimage.find_objects(label_components(marked[Window.holding(marked).slices])[0])
    if max(side.stop - side.start for box in strokes for side in box) < LEAST_STROKE:
        return None
    sums = pyramid.sum_strokes(lambda w: np.multiply.outer([True, False], marked[w.slices]))
    rows = []
    for each in sums:
        if each is None:
            return None
        plain, on_lines = each[::2]
        # Unlike the head's means, these do not depend on how much was drawn.
        rows += [plain[:-1] / plain[-1], on_lines / (on_lines[-1] + 0.05 * plain[-1])]
    return np.concatenate(rows)


def limit_weight(sums: Floats) -> Floats:
    """Scale each side's sums down to `PRIOR_WEIGHT`, so that strokes can still change them."""
    return sums * np.tile(PRIOR_WEIGHT / np.maximum(sums[:2, -1:], PRIOR_WEIGHT), (2, 1))


def drop_specks(logits: Floats, min_extent: int, spared: Mask | None = None) -> None:
    """Turn the logits of small components negative, unless they hold a `spared` pixel."""
    numbers, _ = label_components(logits > 0)
    for number, box in enumerate(ndimage.find_objects(numbers), 1):
        if sum((side.stop - side.start) ** 2 for side in box) < min_extent**2:
            speck = numbers[box] == number
            if spared is None or not spared[box][speck].any():
                logits[box][speck] = SPECK_LOGIT
