"""Find and read model files."""

import copy
import functools
import json
import logging
import os
from pathlib import Path

from pydantic import ValidationError

from .._utils.validation import locate_problem
from ..data.prepared_image import PreparedImage
from ..errors import FileError, InputError
from .encoded_image import EncodedImage
from .model import FORMAT_VERSION, Model

#: `default` and `objects` are one file. The first hands strokes on lines over to `lines`.
BUNDLED = {
    name: Path(__file__).with_name("bundled") / f"{name.replace('objects', 'default')}.json"
    for name in ("default", "objects", "lines", "sam", "volume", "tubes", "paper")
}


def load_model(source: str | os.PathLike[str] | Model | None = None) -> Model:
    """Read a model file, or the bundled model of that name. A `Model` is returned as it is."""
    if isinstance(source, Model):
        return source
    source = "default" if source is None else source
    path = Path(BUNDLED.get(source, source) if isinstance(source, str) else source)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise FileError(
            f"cannot read the model {source}: {error.strerror}; "
            f"give a file from `twigcut train`, or one of: {', '.join(BUNDLED)}"
        ) from None
    model = _parse(content, path)
    if model.is_interrupted:
        logging.getLogger("twigcut").warning(
            f"Warning: {path} is half trained, as its training was interrupted; "
            "run that training again to finish it"
        )
    # The networks are immutable and shared; these can be changed in place.
    own = {name: copy.deepcopy(getattr(model, name)) for name in ("unary", "pairwise", "training")}
    return model.model_copy(update=own | ({"for_lines": "lines"} if source == "default" else {}))


@functools.lru_cache(4)
def _parse(content: bytes, path: Path) -> Model:
    """Parse a file once, though every call of `segment` may name it."""
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is damaged or no model ({error}); train it again") from None
    if not isinstance(fields, dict) or fields.get("format") != "twigcut-model":
        raise FileError(f"{path} is no model; give a JSON file from `twigcut train`")
    if isinstance(version := fields.get("version"), int) and version > FORMAT_VERSION:
        raise FileError(f"{path} has format version {version}; upgrade twigcut to read it")
    if version in (1, 2, 3):  # they lack only fields that have defaults
        fields["version"] = FORMAT_VERSION
    try:
        return Model.model_validate(fields)
    except ValidationError as error:
        if isinstance(cause := error.errors()[0].get("ctx", {}).get("error"), InputError):
            raise type(cause)(f"cannot use the model {path}: {cause}") from None
        where, problem = locate_problem(error)
    raise FileError(f"{path} is damaged at {where!r}, which {problem}; train the model again")


def encode(model: Model, image: PreparedImage) -> EncodedImage:
    """Pair an image with the model that serves it."""
    model = choose_model(model, image.ndim)
    lines = EncodedImage(load_model(model.for_lines), image) if model.for_lines else None
    return EncodedImage(model, image, lines)


def choose_model(model: Model, ndim: int) -> Model:
    """Choose the model, or the one that stands in for it, for images with so many axes."""
    if model.predictor.ndim in (None, ndim):
        return model
    if model.for_volumes:
        return load_model(model.for_volumes)
    known, given = ("images", "a volume") if ndim == 3 else ("volumes", "an image")
    raise InputError(f"the model knows {known}, and this is {given}; use default, or train one")
