"""Penalties as tensors, and their value on probabilities."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data._utils.collate import default_collate_fn_map

from ..errors import InputError
from ..losses.penalty import Penalty

_NOTHING: NDArray[Any] = np.empty(0, np.int64)


@dataclass(eq=False, repr=False)
class PreparedTarget:
    """All that a loss needs of a batch of truths. `LayoutLoss.prepare` makes a batch of one.

    A `DataLoader` collates and pins these as it does tensors. A *plane* is one channel of one
    sample; planes, sets and runs are numbered through the whole batch.
    """

    #: The loss and the options that it was prepared for.
    recipe: str
    #: (batch, channels, *shape): the true mask, and the pixels that are not ignored.
    truth: Tensor
    counted: Tensor
    #: What a wrong pixel costs: as `truth`, or one number a plane.
    mistakes: Tensor
    #: (batch, channels): the weight of 1 − IoU, and a constant.
    overlap: Tensor
    constant: Tensor
    #: For each set: its plane, its weight, and how far the truth's count lies above its target.
    set_plane: Tensor
    set_weight: Tensor
    set_surplus: Tensor
    #: For each run: its set, and its two ends among the running sums of the rows.
    run_set: Tensor
    run_start: Tensor
    run_stop: Tensor

    @classmethod
    def of(cls, samples: Sequence[Sequence[Penalty]], recipe: str) -> "PreparedTarget":
        """From a two-label penalty for each channel of each sample."""
        planes = [penalty for sample in samples for penalty in sample]
        shape = planes[0].truth.labels.shape
        width, n_sums = shape[-1], _n_running_sums(shape)
        set_plane, weight, surplus, n_runs, start, stop = ([_NOTHING] for _ in range(6))
        for plane, penalty in enumerate(planes):
            for terms in penalty.sets:
                runs = terms.sets.within_rows(width)
                shift = plane * n_sums + runs.start // width
                set_plane.append(np.full(runs.n_sets, plane))
                weight.append(terms.weight)
                surplus.append(terms.surplus(penalty.truth.labels == 1))
                n_runs.append(np.diff(runs.first))
                start.append(runs.start + shift)
                stop.append(runs.stop + shift)

        def by_plane(values: Sequence[Any], dtype: type) -> Tensor:
            array: NDArray[Any] = np.array(values, dtype)
            return torch.from_numpy(array.reshape(len(samples), -1, *array.shape[1:]))

        def joined(parts: Sequence[Any], dtype: type) -> Tensor:
            return torch.from_numpy(np.concatenate(parts, dtype=dtype))

        uniform = not any(np.ndim(penalty.mistakes) for penalty in planes)
        extent = (1,) * len(shape) if uniform else shape
        sizes = np.concatenate(n_runs)
        # No float64, which Apple's GPUs lack.
        return cls(
            recipe,
            truth=by_plane([each.truth.labels == 1 for each in planes], bool),
            counted=by_plane([each.truth.counted for each in planes], bool),
            mistakes=by_plane([np.full(extent, each.mistakes) for each in planes], np.float32),
            overlap=by_plane([sum(o.weight for o in each.overlaps) for each in planes], np.float32),
            constant=by_plane([each.constant for each in planes], np.float32),
            set_plane=joined(set_plane, np.int64),
            set_weight=joined(weight, np.float32),
            set_surplus=joined(surplus, np.float32),
            run_set=torch.from_numpy(np.repeat(np.arange(len(sizes)), sizes)),
            run_start=joined(start, np.int64),
            run_stop=joined(stop, np.int64),
        )

    @classmethod
    def cat(cls, batches: Sequence["PreparedTarget"]) -> "PreparedTarget":
        """One batch from several, for a `collate_fn` of your own."""
        if len({(batch.recipe, batch.truth.shape[1:]) for batch in batches}) != 1:
            raise InputError("the targets differ in shape or loss; crop and prepare them alike")
        n_sums = _n_running_sums(batches[0].truth.shape[2:])
        costs = torch.broadcast_shapes(*(batch.mistakes.shape[1:] for batch in batches))
        shifted, n_planes, n_sets = [], 0, 0
        for batch in batches:
            renumbered = replace(
                batch,
                mistakes=batch.mistakes.expand(-1, *costs),
                set_plane=batch.set_plane + n_planes,
                run_set=batch.run_set + n_sets,
                run_start=batch.run_start + n_planes * n_sums,
                run_stop=batch.run_stop + n_planes * n_sums,
            )
            shifted.append(renumbered._tensors())
            n_planes, n_sets = n_planes + batch.constant.numel(), n_sets + len(batch.set_plane)
        joined = {name: torch.cat([each[name] for each in shifted]) for name in shifted[0]}
        return cls(batches[0].recipe, **joined)

    def to(self, device: torch.device | str | int, non_blocking: bool = False) -> "PreparedTarget":
        return self._map(lambda tensor: tensor.to(device=device, non_blocking=non_blocking))

    def pin_memory(self) -> "PreparedTarget":
        return self._map(Tensor.pin_memory)

    def value(self, probabilities: Tensor, squared: bool = False) -> Tensor:
        """(batch, channels): `Penalty.value`, a pixel being as wrong as its (squared) error."""
        image = tuple(range(2, probabilities.ndim))
        truth = self.truth.to(probabilities.dtype)
        error = torch.where(self.counted, probabilities - truth, 0)
        if squared:
            error = error * error.abs()
        wrong = error.abs()
        # A union of pixels is 0 or at least 1, so this floor changes no mask's value.
        union = torch.where(self.truth, self.counted, wrong).sum(image).clamp(min=1)
        total = (self.mistakes * wrong).sum(image) + self.overlap * wrong.sum(image) / union
        return total + self._set_terms(error) + self.constant

    def _set_terms(self, error: Tensor) -> Tensor:
        # A run costs two look-ups however long it is. The sums start afresh in each row, so
        # float32 is enough for any size of image.
        sums = torch.nn.functional.pad(error, (1, 0)).cumsum(-1).flatten()
        runs = sums.index_select(0, self.run_stop) - sums.index_select(0, self.run_start)
        surplus = self.set_surplus.to(error.dtype).index_add(0, self.run_set, runs)
        planes = error.new_zeros(self.constant.numel())
        terms = self.set_weight * surplus.abs()
        return planes.index_add(0, self.set_plane, terms).view_as(self.constant)

    def _tensors(self) -> dict[str, Tensor]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "recipe"}

    def _map(self, function: Callable[[Tensor], Tensor]) -> "PreparedTarget":
        tensors = {name: function(tensor) for name, tensor in self._tensors().items()}
        return PreparedTarget(self.recipe, **tensors)

    def __len__(self) -> int:
        return len(self.truth)

    def __repr__(self) -> str:
        return f"PreparedTarget({self.recipe}, shape={tuple(self.truth.shape)})"


def _n_running_sums(shape: Sequence[int]) -> int:
    """In one plane. Each row has one more than it has pixels, since it starts with 0."""
    return math.prod(shape[:-1]) * (shape[-1] + 1)


def _collate(batch: Sequence[PreparedTarget], *, collate_fn_map: object = None) -> PreparedTarget:
    return PreparedTarget.cat(batch)


# The way to extend `default_collate` that its documentation gives.
default_collate_fn_map[PreparedTarget] = _collate
