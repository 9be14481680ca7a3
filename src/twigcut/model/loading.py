"""Find and read model files."""

import json
import os
from pathlib import Path

from pydantic import ValidationError

from ..errors import FileError, InputError
from .model import FORMAT_VERSION, Model

BUNDLED = {
    name: Path(__file__).with_name("bundled") / f"{name}.json"
    for name in ("default", "sam", "paper")
}


def load_model(source: str | os.PathLike[str] | Model | None = None) -> Model:
    """Read a model file, or the bundled model of that name. A `Model` is returned as it is."""
    if isinstance(source, Model):
        return source
    source = "default" if source is None else source
    path = Path(BUNDLED.get(source, source) if isinstance(source, str) else source)
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise FileError(
            f"cannot read the model {source}: {error.strerror}; "
            f"give a file from `twigcut train`, or one of: {', '.join(BUNDLED)}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is damaged or no model ({error}); train it again") from None
    if not isinstance(fields, dict) or fields.get("format") != "twigcut-model":
        raise FileError(f"{path} is no model; give a JSON file from `twigcut train`")
    if isinstance(version := fields.get("version"), int) and version > FORMAT_VERSION:
        raise FileError(f"{path} has format version {version}; upgrade twigcut to read it")
    if version == 1:  # it lacks only the network
        fields["version"] = FORMAT_VERSION
    try:
        return Model.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
    if isinstance(cause := problem.get("ctx", {}).get("error"), InputError):
        raise type(cause)(f"cannot use the model {path}: {cause}")
    place = ".".join(map(str, problem["loc"]))
    raise FileError(f"{path} is damaged at {place!r} ({problem['msg']}); train the model again")
