"""What a page shows of an image and its masks."""

import functools
import math

import numpy as np
from PIL import Image, ImageColor

from .._utils.arrays import FLAT, Ints, Mask, Shape
from .._utils.limits import MAX_LABELS
from .._utils.resample import fit_shape
from ..data.prepared_image import PreparedImage
from ..io.classes import ClassList, LabelClass
from ..io.drawing import rendered
from ..io.output import as_file, label_colours
from ..io.seeds import BACKGROUND_COLOUR, OBJECT_COLOUR
from .record import State

THUMBNAIL_PIXELS = 112**2
_SHADES = (1.0, 0.78, 0.6)  # so that neighbours of one class differ
_LEVELS = 1 << 16


def tones(brightness: float = 0, contrast: float = 0, gamma: float = 0) -> np.ndarray:
    """The grey level for each value. The settings are in doublings, and 0 changes nothing."""
    light = (np.linspace(0, 1, _LEVELS) * 2**brightness) ** 2**-gamma
    return np.rint(255 * np.clip(0.5 + (light - 0.5) * 2**contrast, 0, 1)).astype(np.uint8)


def display(image: PreparedImage, table: np.ndarray, profile: bytes | None) -> tuple[bytes, str]:
    """Encode the view uncompressed, which on one computer is by far the quickest.

    Also return its media type. Only PNG can tell the browser of a colour profile.
    """
    scale = np.float32(_LEVELS - 1)
    view = rendered(image, lambda x: table[(x * scale + 0.5).astype(np.uint16)])
    if profile:
        return as_file(view, "PNG", compress_level=0, icc_profile=profile), "image/png"
    return as_file(view, "BMP"), "image/bmp"


def thumbnail(pixels: np.ndarray, profile: bytes | None) -> bytes:
    step = max(math.isqrt(math.prod(pixels.shape[:2])) // 256, 1)  # only these become floats
    view = rendered(PreparedImage(pixels[::step, ::step], FLAT))
    width, height = fit_shape(view.size, THUMBNAIL_PIXELS)
    return as_file(view.resize((width, height), Image.Resampling.BOX), "JPEG", icc_profile=profile)


def stencil(mask: Mask) -> bytes:
    """Opaque on the mask, and transparent elsewhere."""
    return as_file(Image.fromarray(mask), "PNG", transparency=0, compress_level=1)


def strokes(seeds: Ints) -> bytes:
    view = Image.fromarray(seeds)
    view.putpalette([0, 0, 0, *BACKGROUND_COLOUR, *OBJECT_COLOUR])
    return as_file(view, "PNG", transparency=0, compress_level=1)


def finished(state: State, shape: Shape, classes: ClassList) -> bytes:
    """Draw the finished objects in their classes' colours, on transparency."""
    colours = {(0, 0, 0, 0): 0}
    indices = np.zeros(shape, np.uint16)
    for obj in state.pieces:
        rgb = ImageColor.getrgb(colour_of(classes.get(obj.draft.class_number)))
        shade = _SHADES[obj.draft.number % len(_SHADES)]
        red, green, blue = (int(shade * value) for value in rgb)
        obj.mask.paint(indices, colours.setdefault((red, green, blue, 255), len(colours)))
    palette = np.array([*colours], np.uint8)
    if len(palette) > 256:
        return as_file(Image.fromarray(palette[indices]), "PNG", compress_level=1)
    view = Image.fromarray(indices.astype(np.uint8))
    view.putpalette(palette[:, :3].tobytes())
    return as_file(view, "PNG", transparency=0, compress_level=1)


def colour_of(shown: LabelClass) -> str:
    """Return the colour that was chosen for a class, or else that of its masks, or its number's."""
    return (
        shown.colour or shown.mask_colour or f"#{_default_colours()[shown.number].tobytes().hex()}"
    )


@functools.cache
def _default_colours() -> Ints:
    return label_colours(MAX_LABELS + 1)
