"""One image, from its files to its mask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from .._utils.arrays import Ints
from .._utils.files import remove
from ..data.hints import BACKGROUND, OBJECT
from ..data.images import ImageOptions
from ..errors import FileError, InputError, naming
from ..io import drawing, output, replacing
from ..io.convention import Convention
from ..io.dataset import Entry, fitted_painting
from ..io.formats import read_raster
from ..io.images import ImageFile, read_scale, size_of
from ..io.marks import Mark
from ..io.objects import carry_objects, numbered_objects
from ..io.replacing import Kind
from ..io.scale import Scale
from ..models import Model
from ..segmentation import segment


class Request(NamedTuple):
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
    #: The prior's mark that is unknown.
    ignore: str | None = None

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


#: Of the objects' marks in all seed files of a batch, if some file has several.
Ranks: TypeAlias = Mapping[Mark, int] | None


@dataclass(frozen=True)
class Job:
    entry: Entry
    request: Request
    prior: Path | None
    mask: Path
    overlay: Path | None
    #: Why it cannot run, if that is known from the start.
    fault: str | None = None
    #: Whether the user named its very outputs, and not a folder for them.
    is_named: bool = False
    #: That of all priors in the batch.
    convention: Convention = field(default_factory=Convention)
    #: The files of the objects' own numbers: the prior's, and the result's.
    prior_objects: Path | None = None
    objects: Path | None = None

    @property
    def inputs(self) -> list[Path]:
        others = self.entry.painted_on, self.prior, self.prior_objects
        return [*self.entry.files, *filter(None, others)]

    @property
    def outputs(self) -> dict[Path, Kind]:
        kinds = {self.mask: Kind.MASK, self.overlay: Kind.OVERLAY, self.objects: Kind.MASK}
        return {path: kind for path, kind in kinds.items() if path}

    def run(self, model: Model, ranks: Ranks = None, recipe: str = "") -> str:
        """The outputs are stamped as made from `recipe`. Gives the kind of thing looked for."""
        image, request = self.entry.open_image(), self.request
        image.load()
        if not (self.entry.seeds or self.prior):
            request.settle(image, model)
        prior = self.read_prior(image)
        seeds, n_labels = self._seeds(image, ranks)
        output.require_mask_name(self.mask, seeds.ndim)
        with naming(image.path):
            spacing = request.scale.along(seeds.ndim) if request.scale else image.spacing
            found = segment(
                image.pixels,
                seeds,
                model=model,
                prior=prior,
                box=request.box,
                connected=request.connected,
                spacing=spacing,
            )
        labels = found.labels
        if prior is not None:
            if prior.max() == 255 and labels.max() == 1:  # as an array, it passed for a plain mask
                labels = labels * np.uint8(255)
            labels = self._keep_objects(prior, labels, seeds, recipe)
        if not self.convention.is_plain:
            n_labels = max(n_labels, self.convention.top + 1, self.convention.classes.top + 1)
        n_labels = model.predictor.n_classes or n_labels
        like = image.header
        if request.scale or like.scale == Scale():
            like = like.at_scale(request.scale or read_scale(image, self.prior))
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
        return found.kind

    def has_redrawable_overlay(self, ranks: Ranks) -> bool:
        """Whether the overlay's file is exactly what the mask's file and the inputs give."""
        assert self.overlay
        image, mask = self.entry.open_image(), read_raster(self.mask).values[..., 0]
        image.fit(mask.shape)
        seeds, _ = self._seeds(image, ranks)
        labels = mask if mask.max() != 255 else (mask > 0) * max(int(seeds.max()) - 1, 1)
        drawn = drawing.tint_objects(image.pixels, labels, seeds)
        return np.array_equal(drawn, read_raster(self.overlay).values)

    def read_prior(self, image: ImageFile) -> Ints | None:
        return self.convention.apply(fitted_painting(self.prior, image)) if self.prior else None

    def _keep_objects(self, prior: Ints, labels: Ints, seeds: Ints, recipe: str) -> Ints:
        """Write the objects' numbers, and return the labels with any that the model dropped."""
        if self.objects is None:
            return labels
        if not replacing.is_replaceable(self.objects, Kind.MASK):
            raise FileError(replacing.refusal([self.objects]))
        if (objects := numbered_objects(self.prior_objects, prior)) is None:
            remove(self.objects)
            return labels
        kept = objects[(labels == prior) | (seeds > 0)]
        labels = np.where(np.isin(objects, kept) | (objects == 0), labels, prior)
        values = carry_objects(objects, prior, labels).astype(np.uint16)
        texts = replacing.stamp(Kind.MASK, values, None, recipe)
        output.write_numbers(self.objects, values, None, None, texts)
        return labels

    def _seeds(self, image: ImageFile, ranks: Ranks) -> tuple[Ints, int]:
        """The seeds, and the number of labels that they are of."""
        if self.entry.seeds is None:
            seeds: Ints = np.zeros(image.shape, np.uint8)
            n_objects = 1
        else:
            strokes, background = self.entry.read_strokes(image)
            seeds = strokes.numbers(background, ranks)[strokes.painting.index]
            n_objects = max(ranks.values()) + 1 if ranks else len(strokes.objects(background))
        clicked = OBJECT if n_objects > 1 else max(int(seeds.max()), OBJECT)
        for mark, clicks in (
            (clicked, self.request.clicks),
            (BACKGROUND, self.request.background_clicks),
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
