"""The interface behind which every model sits, and the registry of architectures."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from .._utils.arrays import Floats, Ints, Mask
from .._utils.window import Window
from ..data.hints import BACKGROUND, OBJECT, Hints
from ..data.prepared_image import PreparedImage
from ..errors import InputError

ENTRY_POINTS = "twigcut.predictors"
FEATURE_STEP = 1 / 24
CROP_GAIN = 2.5  # how many times as few pixels a crop must have, to be worth its loss of context
CROP_STEP = 16  # pixels; a crop that an edit does not move is not encoded again

_registry: dict[str, type["Predictor"]] = {}


class Prediction(NamedTuple):
    """What a predictor says about a window. Both mappings have `Hints.targets` as their keys.

    In a tile of an image with many labels, it may leave out labels that cannot occur there, as
    long as two remain.
    """

    #: The log odds of each label against all others, in the window's shape.
    logits: Mapping[int, Floats]
    #: For the linear head: ``(*window.shape, n_features)``, from `quantize_features`.
    features: Mapping[int, Ints] | None = None


class CoarseLabels(NamedTuple):
    """A first answer on a grid of any size that spans the image."""

    #: Indices into `Hints.labels`.
    indices: Ints
    #: The cells that are still to be predicted at full size.
    uncertain: Mask


def quantize_features(features: Floats) -> Ints:
    """Pack features from 0 to about 10 into a byte each, since training keeps them all."""
    return np.clip(features / FEATURE_STEP + 0.5, 0, 255).astype(np.uint8)


class Predictor(BaseModel):
    """Turns an image and hints into logits. Its fields are what a model file stores of it.

    A subclass gives `kind` a default, which registers it, has an `ndim`, and implements `encode`
    and `predict`. All else is optional. Methods are called from several threads at once, and must
    not change their arguments. docs/architecture.md has an example.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    #: Whether it has nothing to say until an object is marked.
    needs_hints: ClassVar[bool] = True
    #: What its results are said to show.
    finds: ClassVar[Literal["objects", "lines"]] = "objects"
    #: Whether it reads `Hints.prior`.
    accepts_prior: ClassVar[bool] = False
    #: Whether it is worth cutting a large image in tiles, with `predict` called for each.
    is_local: ClassVar[bool] = True
    #: The number of features for the head that `predict_with_features` gives.
    n_features: ClassVar[int] = 0
    #: ``module:function`` with which `train` tunes it, before it fits the head. See `TrainingRun`.
    tuner: ClassVar[str | None] = None

    #: Names the architecture in model files.
    kind: str

    if TYPE_CHECKING:  # a field or a property, as the subclass likes

        @property
        def ndim(self) -> int | None:
            """2 for images, 3 for volumes, `None` for both."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        if isinstance(kind := cls.model_fields["kind"].default, str):
            known = _registry.setdefault(kind, cls)
            if (known.__module__, known.__qualname__) != (cls.__module__, cls.__qualname__):
                raise TypeError(f"{known.__qualname__} has the kind {kind!r}; choose another")
            _registry[kind] = cls  # as when a notebook's cell runs again

    @abstractmethod
    def encode(self, image: PreparedImage) -> Any:
        """Compute what depends on the image alone. All labels and all edits share the result."""

    def condition(self, encoding: Any, hints: Hints) -> Any:
        """Add what all windows share under these hints. `predict` is given the result."""
        return encoding

    @abstractmethod
    def predict(self, encoding: Any, hints: Hints, window: Window) -> Prediction:
        """Predict a window: the whole image, or a tile of a large one. `hints` span the image."""

    def predict_with_features(self, encoding: Any, hints: Hints, window: Window) -> Prediction:
        """Predict features too. It replaces `predict` under a head that has the cue "hidden"."""
        raise NotImplementedError

    def predict_coarse(self, encoding: Any, hints: Hints) -> CoarseLabels | None:
        """Settle most of a large image from the conditioned encoding, to skip tiles there."""
        return None

    def find_crop(self, encoding: Any, hints: Hints) -> Window | None:
        """Find a window around all objects, to be segmented as an image of its own."""
        return None

    def claims(self, encoding: Any, hints: Hints) -> bool:
        """Whether the hints mean what it finds, when another model names it in `for_lines`."""
        return False

    @property
    def n_classes(self) -> int | None:
        """How many labels it knows by their numbers, or `None` if the hints define the labels."""
        return None

    @property
    def classes(self) -> Sequence[int]:
        """The labels that it knows, in order. They lie below `n_classes`, and may have gaps."""
        return range(self.n_classes or 0)

    @property
    def class_names(self) -> Mapping[int, str]:
        return {}

    def with_classes(
        self, numbers: Sequence[int] | None = None, names: Mapping[int, str] | None = None
    ) -> Self:
        """Renumber or name its classes, if it can. Empty `numbers` mean 0, 1, 2 and so on."""
        return self

    def accept(self, hints: Hints) -> Hints:
        """Add the labels that may be given unmarked. Raises `InputError` for unusable hints."""
        if hints.prior is not None and not self.accepts_prior:
            raise InputError("this model cannot repair a prior; use the model default or sam")
        labels = hints.labels
        if self.n_classes is not None:
            if others := sorted({*labels.tolist()}.difference(self.classes)):
                raise InputError(
                    f"the seeds mark the label {others[-1]}, and the model knows only "
                    f"{', '.join(map(str, self.classes))}; mark only those"
                )
            return replace(hints, implied=self.classes)
        if labels.any():
            return hints if len(labels) > 1 else replace(hints, implied=(0,))
        if hints.box is None and hints.prior is not None:  # an empty prior
            hints = replace(hints, seeds=np.full_like(hints.seeds, BACKGROUND))
        elif self.needs_hints and hints.box is None and not hints.seeds.all():
            raise no_object_error()
        return replace(hints, implied=(0, 1))


def no_object_error() -> InputError:
    return InputError(f"nothing marks the object; add a stroke on it (seed {OBJECT})")


def find_architecture(kind: str) -> type[Predictor]:
    """Look up a kind among the imported predictors, and then in installed packages."""
    if kind not in _registry:
        for entry_point in entry_points(group=ENTRY_POINTS, name=kind):
            entry_point.load()
    if kind not in _registry:
        raise InputError(
            f"it has the unknown architecture {kind!r}; "
            "upgrade twigcut, or install the package that adds it"
        )
    return _registry[kind]
