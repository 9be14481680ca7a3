"""Any of twigcut's losses as a module."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from .. import losses
from ..errors import InputError
from ..losses.penalty import Penalty
from ..losses.truth import Truth
from . import targets
from .prepared import PreparedTarget

Reduction: TypeAlias = Literal["mean", "sum", "none"]


class Options(TypedDict, total=False):
    """The keywords of `LayoutLoss`."""

    squared: bool
    include_background: bool
    to_onehot_y: bool
    sigmoid: bool
    softmax: bool
    other_act: Callable[[Tensor], Tensor] | None
    reduction: Reduction
    weight: ArrayLike | None
    ignore_index: int | None
    spacing: Sequence[float] | None


class LayoutLoss(torch.nn.Module):
    """A loss of `twigcut.losses`, with probabilities in place of the predicted labels.

    Each channel of each sample is scored as one object against the rest. Where the input is 0 or
    1, that score is the NumPy loss of the two masks.

    Parameters
    ----------
    loss
        A `twigcut.losses.Loss`, a name, or a sum such as ``"0.7*skeleton + 0.3*area"``.
    squared
        Whether a pixel counts with the square of its error, the sign kept. Masks score the same,
        but a set whose count is short then pulls up its missed pixels, and hardly its background.
    include_background
        Whether the first of several channels is scored.
    to_onehot_y
        Whether the target is one channel of class numbers, and not a mask for each channel.
    sigmoid, softmax, other_act
        What turns the input into probabilities. With none, it must hold probabilities already.
    reduction
        ``"mean"`` or ``"sum"`` over samples and channels, or ``"none"`` for (batch, channels).
    weight
        A factor for each channel that is scored.
    ignore_index
        The target's value at pixels that do not count; -1 always is one. For a target of
        several masks it may name a channel; otherwise, with `softmax`, pixels in no mask are
        ignored too.
    spacing
        The size of a pixel along each axis.

    Examples
    --------
    >>> criterion = LayoutLoss("area", to_onehot_y=True, include_background=False, reduction="none")
    >>> found = torch.eye(3)[[0, 1, 1, 1, 2]].T[None]
    >>> criterion(found, torch.tensor([[[0, 0, 1, 1, 2]]]))
    tensor([[0.3333, 0.0000]])
    """

    def __init__(
        self,
        loss: losses.Loss | str,
        *,
        squared: bool = False,
        include_background: bool = True,
        to_onehot_y: bool = False,
        sigmoid: bool = False,
        softmax: bool = False,
        other_act: Callable[[Tensor], Tensor] | None = None,
        reduction: Reduction = "mean",
        weight: ArrayLike | None = None,
        ignore_index: int | None = None,
        spacing: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        if sigmoid + softmax + (other_act is not None) > 1:
            raise InputError("there are several activations; give sigmoid, softmax or other_act")
        if reduction not in get_args(Reduction):
            raise InputError(f"there is no reduction {reduction!r}; choose mean, sum or none")
        self.loss, self.squared = losses.resolve(loss), squared
        self.include_background, self.to_onehot_y = include_background, to_onehot_y
        self.sigmoid, self.softmax, self.other_act = sigmoid, softmax, other_act
        self.reduction, self.ignore_index, self.spacing = reduction, ignore_index, spacing
        self.register_buffer("class_weight", _class_weight(weight), persistent=False)
        self._recipe = f"{self.loss!r}, ignore_index={ignore_index}"

    def prepare(
        self,
        target: ArrayLike,
        *,
        num_classes: int | None = None,
        spacing: Sequence[float] | None = None,
    ) -> PreparedTarget:
        """Do the work that depends on the truth alone, as in a data set's ``__getitem__``.

        Parameters
        ----------
        target : (channels, *shape)
            One sample, after all cropping and augmentation, as a tensor or an array.
        num_classes
            The number of channels that the network gives. Needed with `to_onehot_y`.
        spacing
            This sample's own, in place of the loss's.
        """
        sample = targets.as_array(target)
        if sample.ndim < 2:
            raise InputError(f"the target has shape {sample.shape}; give (channels, *shape)")
        if self.to_onehot_y and num_classes is None:
            raise InputError("labels do not tell how many classes there are; pass num_classes")
        penalties = self._bind(sample, num_classes or len(sample), spacing)
        return PreparedTarget.of([penalties], self._recipe)

    def forward(self, input: Tensor, target: Tensor | PreparedTarget) -> Tensor:
        """The loss, in float32 or better whatever the input's precision.

        Parameters
        ----------
        input : (batch, channels, *shape)
            Probabilities, or what the activation takes.
        target
            Masks of the input's shape; or with `to_onehot_y`, class numbers as (batch, 1, *shape)
            or (batch, *shape); or a batch from `prepare`.
        """
        if input.ndim < 3 or not input.numel():
            raise InputError(
                f"the input has shape {tuple(input.shape)}; give (batch, channels, *shape)"
            )
        if not isinstance(target, PreparedTarget):
            prepare = self._prepare_batch
            # NumPy and Numba cannot be traced. A decorator would import the compiler for everyone.
            if torch.compiler.is_compiling():
                prepare = torch.compiler.disable(prepare)
            target = prepare(target, tuple(input.shape))
        probabilities = self._scored(self._activate(input), axis=1)
        if target.recipe != self._recipe:
            raise InputError(f"the target was prepared for {target.recipe}; use this loss's own")
        if target.truth.shape != probabilities.shape:
            raise InputError(
                f"sizes differ: the input's scored channels have shape {tuple(probabilities.shape)}"
                f" and the prepared target has {tuple(target.truth.shape)}; prepare each sample "
                "as (channels, *shape)"
            )
        values = target.to(input.device).value(probabilities, self.squared)
        # The NumPy losses stop at 1. A clamp would leave the worst predictions with no gradient.
        return self._reduce(values / values.detach().clamp(min=1))

    def extra_repr(self) -> str:
        return f"{self._recipe}, squared={self.squared}"

    def _prepare_batch(self, target: Tensor, shape: tuple[int, ...]) -> PreparedTarget:
        batch, (n_samples, n_channels, *image) = targets.as_array(target), shape
        if batch.shape == (n_samples, *image):
            batch = batch[:, np.newaxis]
        if batch.shape not in (shape, (n_samples, 1, *image)):
            raise InputError(
                f"sizes differ: the input has shape {shape} and the target has {batch.shape}; "
                "make them match"
            )
        return PreparedTarget.of([self._bind(each, n_channels) for each in batch], self._recipe)

    def _bind(
        self, sample: NDArray[Any], n_channels: int, spacing: Sequence[float] | None = None
    ) -> list[Penalty]:
        if self.to_onehot_y and n_channels > 1:
            truths = targets.from_labels(sample, n_channels, self.ignore_index)
        elif len(sample) == n_channels:
            truths = targets.from_masks(sample, self.ignore_index, one_hot=self.softmax)
        else:
            raise InputError(
                f"the input has {n_channels} channels and the target has {len(sample)}; "
                "for class numbers pass to_onehot_y=True"
            )
        sizes = self.spacing if spacing is None else spacing
        return [self.loss.bind(Truth.of(t, spacing=sizes)) for t in self._scored(truths, axis=0)]

    def _scored(self, channels: Any, axis: int) -> Any:
        if self.include_background or channels.shape[axis] == 1:
            return channels
        return channels[(*[slice(None)] * axis, slice(1, None))]

    def _activate(self, input: Tensor) -> Tensor:
        # Half precision cannot count past 256 or 2048.
        values = input.to(torch.promote_types(input.dtype, torch.float32))
        if self.softmax:
            if values.shape[1] == 1:
                raise InputError("the softmax of one channel is always 1; pass sigmoid=True")
            return values.softmax(1)
        if self.other_act is not None:
            return self.other_act(values).to(values.dtype)
        return values.sigmoid() if self.sigmoid else values

    def _reduce(self, values: Tensor) -> Tensor:
        if self.class_weight is not None:
            if self.class_weight.shape not in ((), values.shape[1:]):
                raise InputError(f"give a weight for each of the {values.shape[1]} scored channels")
            values = values * self.class_weight.to(values)
        if self.reduction == "none":
            return values
        return values.sum() if self.reduction == "sum" else values.mean()


def _class_weight(weight: ArrayLike | None) -> Tensor | None:
    if weight is None:
        return None
    factors = targets.as_array(weight, "weight")
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise InputError("a class has a negative or infinite weight; give weights from 0 up")
    return torch.tensor(factors, dtype=torch.float32)
