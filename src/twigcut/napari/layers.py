"""napari's layers in twigcut's terms, and the layers that twigcut adds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils import CyclicLabelColormap
from numpy.typing import ArrayLike, NDArray

from .._utils.arrays import Floats, Shape
from .._utils.limits import require_within
from ..data import sample_photo
from ..errors import InputError
from ..io.output import label_colours

#: The attributes that place a layer in the world. Each has an event of its name.
PLACEMENT = "scale", "translate", "rotate", "shear", "affine", "units"

_BACKGROUND_COLOUR, _N_COLOURS = (40, 110, 255), 48


@dataclass(frozen=True, eq=False)
class Source:
    """What image layers held at one moment. Unlike them, it may be read on any thread."""

    channels: tuple[ArrayLike, ...]
    spacing: Floats

    @classmethod
    def of(cls, image: Image, channels: Sequence[Image]) -> Self:
        return cls(tuple(map(finest, channels)), _spacing(image))

    def pixels(self) -> NDArray[Any]:
        """With the channels last. A lazy array is read only here."""
        ndim, arrays = len(self.spacing), [np.asarray(each) for each in self.channels]
        if len(arrays) == 1:
            return arrays[0]
        if len({each.shape[:ndim] for each in arrays}) > 1:
            raise InputError("the channels differ in size; start again with one of them")
        return np.concatenate([each.reshape(*each.shape[:ndim], -1) for each in arrays], axis=-1)


def finest(layer: Layer) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def shape_of(layer: Layer) -> Shape:
    """Without the axis of RGB."""
    return tuple(finest(layer).shape[: layer.ndim])


def require_usable(image: Image) -> None:
    if image.ndim > 3:
        raise InputError(
            f"{image.name} has {image.ndim} dimensions; split it into images or volumes, "
            "with Split Stack in the layer's menu"
        )
    require_within(shape_of(image))


def new_strokes(image: Image) -> Labels:
    return Labels(np.zeros(shape_of(image), np.uint16), **_looks_of_strokes(image.name))


def new_mask(image: Image) -> Labels:
    # A label is its seed less one, so the same colours come one place earlier.
    colormap = _colormap(np.roll(_seed_colours(), -1, axis=0))
    blank = np.zeros(shape_of(image), np.uint8)
    return Labels(blank, name=f"{image.name} mask", colormap=colormap, opacity=0.45)


def place_on(image: Image, layer: Layer) -> None:
    for name in PLACEMENT:
        setattr(layer, name, getattr(image, name))


def sample_layers() -> list[tuple[Any, dict[str, Any], str]]:
    return [
        (sample_photo.image(), {"name": "camera"}, "image"),
        (sample_photo.seeds(), _looks_of_strokes("camera"), "labels"),
    ]


def name_of_strokes(image_name: str) -> str:
    return f"{image_name} strokes"


def _spacing(image: Image) -> Floats:
    """The length in the world of a step along each axis."""
    origin = image.data_to_world(np.zeros(image.ndim))
    steps = np.subtract([image.data_to_world(step) for step in np.eye(image.ndim)], origin)
    units = [1 * unit for unit in image.units]
    if all(unit.is_compatible_with(units[-1]) for unit in units):
        steps = steps * [unit.m_as(units[-1].units) for unit in units]
    return np.linalg.norm(steps, axis=1)


def _looks_of_strokes(image_name: str) -> dict[str, Any]:
    colormap = _colormap(_seed_colours())
    return {"name": name_of_strokes(image_name), "colormap": colormap, "opacity": 1}


def _seed_colours() -> Floats:
    return np.vstack([_BACKGROUND_COLOUR, label_colours(_N_COLOURS)[1:]]) / 255


def _colormap(colours: Floats) -> CyclicLabelColormap:
    """For the labels from 1 on, over and over."""
    opaque = np.column_stack([colours, np.ones(len(colours))])
    return CyclicLabelColormap(colors=np.vstack([np.zeros(4), opaque]))
