"""The names by which the command line and tables know the losses."""

import re

from ..errors import InputError
from .base import Loss, Mix
from .counts import Area, RowColumn
from .jaccard import Jaccard
from .pixelwise import ClassAveraged, Hamming, WeightedHamming
from .skeleton import Skeleton

NAMED: dict[str, Loss] = {
    "hamming": Hamming(),
    "weighted_hamming": WeightedHamming(),
    "class_averaged": ClassAveraged(),
    "jaccard": Jaccard(),
    "area": Area(),
    "row_column": RowColumn(),
    "skeleton": Skeleton(),
    "skeleton_published": Skeleton.published(),
}


def resolve(text: Loss | str) -> Loss:
    """A loss from its name, or from a sum such as ``0.7*skeleton + 0.3*area``; or as it is."""
    if isinstance(text, Loss):
        return text
    parts = []
    for term in str(text).lower().replace("-", "_").split("+"):
        match = re.fullmatch(r"\s*(?:(\d*\.?\d+)\s*\*\s*)?(\w+)\s*", term)
        if not match or match[2] not in NAMED:
            raise InputError(
                f"there is no loss {text!r}; choose from {', '.join(NAMED)}, "
                "or mix them as in 0.7*skeleton+0.3*area"
            )
        parts.append((float(match[1] or 1), NAMED[match[2]]))
    if not any(weight for weight, _ in parts):
        raise InputError(f"the loss {text!r} is always 0; give a part of it a positive weight")
    return parts[0][1] if len(parts) == 1 else Mix(tuple(parts))
