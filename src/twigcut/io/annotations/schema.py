"""What the readers of annotations share."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from ..._utils.arrays import Ints, Shape

Coordinate = Annotated[FiniteFloat, Field(ge=-1e6, le=1e6)]
#: A JSON object, as its file has it.
Fields = dict[str, Any]


class Foreign(BaseModel):
    """Part of another tool's file. Unknown keys are allowed, and a number may be a name."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


class Category(NamedTuple):
    """A class, as the same in all files of an import."""

    name: str
    #: How many of its file's categories have this name before it.
    repeat: int = 0


class Instances(NamedTuple):
    """One image's annotations as pixels."""

    #: Each pixel's object from 1, 0 for the background, or `UNKNOWN`.
    objects: Ints
    #: The pixels of each object, counting those that later ones cover.
    areas: Sequence[int]
    #: The pixels that an object took from an earlier one.
    n_covered: int


class AnnotatedImage(NamedTuple):
    file_name: str
    #: None if the file states no size.
    shape: Shape | None
    #: Of each object.
    categories: Sequence[Category]
    rasterise: Callable[[Shape], Instances]
    #: Reads the image's own file, if the annotations hold it.
    read_content: Callable[[], bytes] | None = None
    #: COCO's entries for the image and for each object.
    entry: Fields | None = None
    annotations: Sequence[Fields] = ()
    #: The annotations that have no outline, such as boxes.
    n_boxes: int = 0


class AnnotationFile(NamedTuple):
    images: Sequence[AnnotatedImage]
    #: COCO's entry for each category, in order of their ids.
    categories: dict[Category, Fields]
    #: COCO's other keys, such as ``info``.
    header: Fields
