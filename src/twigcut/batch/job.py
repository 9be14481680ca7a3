"""One image, from its files to its mask."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Ints
from ..data.hints import BACKGROUND, OBJECT
from ..data.images import ImageOptions
from ..errors import InputError, naming
from ..io import drawing, output, replacing
from ..io.dataset import Entry, fitted_painting
from ..io.formats import read_raster
from ..io.images import ImageFile, size_of
from ..io.marks import Mark
from ..io.masks import as_labels, label_table
from ..io.replacing import Kind
from ..io.scale import Scale
from ..models import Model
from ..segmentation import segment


class Pointing(NamedTuple):
    """What the user gave besides the images. Each path is a file, or a folder of files."""

    seeds: Path | None = None
    background: str | None = None
    prior: Path | None = None
    box: Sequence[float] | None = None
    #: (x, y) or (x, y, z) of clicks on the object, and on the background.
    clicks: Sequence[Sequence[float]] = ()
    background_clicks: Sequence[Sequence[float]] = ()
    connected: bool = False
    #: It overrules the files' own.
    scale: Scale | None = None
    options: ImageOptions = ImageOptions()

    @property
    def ndim(self) -> int | None:
        """The number of axes that the box or the clicks speak of."""
        points = [*self.clicks, *self.background_clicks]
        return len(self.box) // 2 if self.box else len(points[0]) if points else None

    def settle(self, image: ImageFile, model: Model) -> None:
        """Let the box, the clicks or else the model say whether the image is a volume."""
        if self.ndim:
            image.settle(self.ndim)
        elif model.predictor.ndim and not model.for_volumes:  # it makes no channels of pages
            image.settle(model.predictor.ndim, ["none", -1])


class Labels(NamedTuple):
    """What all files of a job agree on: the objects' marks if there are many, and their count."""

    marks: Sequence[Mark] = ()
    n_labels: int = 2


@dataclass(frozen=True)
class Job:
    entry: Entry
    pointing: Pointing
    prior: Path | None
    mask: Path
    overlay: Path | None
    #: Why it cannot run, if that is known from the start.
    fault: str | None = None
    #: Whether the user named its very outputs, and not a folder for them.
    is_named: bool = False

    @property
    def inputs(self) -> list[Path]:
        return [path for path in (*self.entry.files, self.entry.painted_on, self.prior) if path]

    @property
    def outputs(self) -> dict[Path, Kind]:
        return {self.mask: Kind.MASK} | ({self.overlay: Kind.OVERLAY} if self.overlay else {})

    def run(self, model: Model, shared: Labels = Labels(), recipe: str = "") -> None:  # noqa: B008
        """The outputs are stamped as made from `recipe`."""
        image, pointing = self.entry.open_image(), self.pointing
        image.load()
        if not (self.entry.seeds or self.prior):
            pointing.settle(image, model)
        prior = self.read_prior(image)
        seeds, n_labels = self._seeds(image, shared.marks)
        output.require_mask_name(self.mask, seeds.ndim)
        with naming(image.path):
            spacing = pointing.scale.along(seeds.ndim) if pointing.scale else image.spacing
            labels = segment(
                image.pixels,
                seeds,
                model=model,
                prior=prior,
                box=pointing.box,
                connected=pointing.connected,
                spacing=spacing,
            ).labels
        n_labels = max(n_labels, shared.n_labels, 0 if prior is None else int(prior.max()) + 1)
        n_labels = model.predictor.n_classes or n_labels
        like = image.header.at_scale(pointing.scale) if pointing.scale else image.header
        values, palette = output.mask_values(
            labels if n_labels > 2 else labels > 0, n_labels, self.mask
        )
        is_png = self.mask.suffix.lower() == ".png"
        stored = output.in_file_order(self.mask, values, like)
        texts = replacing.stamp(Kind.MASK, stored, palette if is_png else None, recipe)
        output.write_numbers(self.mask, values, palette, like, texts)
        if self.overlay:
            rgb = drawing.tint_objects(image.pixels, labels, seeds)
            stored = output.in_file_order(self.overlay, rgb, like)
            texts = replacing.stamp(Kind.OVERLAY, stored, recipe=recipe)
            output.write_raster(self.overlay, rgb, labels.ndim, like, texts)

    def has_redrawable_overlay(self, shared: Labels) -> bool:
        """Whether the overlay's file is exactly what the mask's file and the inputs give."""
        assert self.overlay
        image, mask = self.entry.open_image(), read_raster(self.mask).values[..., 0]
        image.fit(mask.shape)
        seeds, _ = self._seeds(image, shared.marks)
        labels = mask if mask.max() != 255 else (mask > 0) * max(int(seeds.max()) - 1, 1)
        drawn = drawing.tint_objects(image.pixels, labels, seeds)
        return np.array_equal(drawn, read_raster(self.overlay).values)

    def read_prior(self, image: ImageFile) -> Ints | None:
        if self.prior is None:
            return None
        # Beside strokes, the named background is theirs.
        named = None if self.entry.seeds else self.pointing.background
        painting = fitted_painting(self.prior, image)
        return as_labels(painting, label_table(painting, named))

    def _seeds(self, image: ImageFile, marks: Sequence[Mark]) -> tuple[Ints, int]:
        """The seeds, and the number of labels that they are of."""
        if self.entry.seeds is None:
            seeds: Ints = np.zeros(image.shape, np.uint8)
            n_objects = 1
        else:
            strokes, background = self.entry.read_strokes(image)
            seeds = strokes.numbers(background, marks)[strokes.painting.index]
            n_objects = len(marks or strokes.objects(background))
        clicked = OBJECT if n_objects > 1 else max(int(seeds.max()), OBJECT)
        for mark, clicks in (
            (clicked, self.pointing.clicks),
            (BACKGROUND, self.pointing.background_clicks),
        ):
            for click in clicks:
                seeds[_pixel_at(click, image)] = mark
        return seeds, n_objects + 1


def _pixel_at(click: Sequence[float], image: ImageFile) -> tuple[int, ...]:
    said, size = ",".join(f"{x:g}" for x in click), size_of(image.shape)
    if len(click) != len(image.shape):
        form = ",".join("XYZ"[: len(image.shape)])
        form += ", or name its channels with --channel-axis" * image.header.has_loose_axes
        raise InputError(
            f"the click {said} does not fit {image.path}, which is {size}; give {form}"
        )
    if not all(0 <= x < n for x, n in zip(reversed(click), image.shape, strict=True)):
        raise InputError(
            f"the click {said} lies outside {image.path}, which is {size}; "
            "count X from the left and Y from the top"
        )
    return tuple(int(x) for x in reversed(click))
