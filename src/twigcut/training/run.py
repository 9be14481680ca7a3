"""What a predictor's tuner works with, before the structured SVM fits the head."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
from pydantic import JsonValue

from .._utils.arrays import Floats
from ..data.examples import Example, checked, require_example, shape_of
from ..errors import InputError, naming
from ..losses import Loss
from .checkpoint import Checkpoint
from .options import Options, Progress

Item = TypeVar("Item")


class TrainingRun:
    """The examples, options and records of one call of `train`.

    A predictor's `tuner` is called with the model to start from and this. It returns the tuned
    model, and the examples on which to fit its head, or `None` to leave the head as it is.
    """

    def __init__(self, examples: Sequence[Example], loss: Loss, options: Options) -> None:
        self._examples, self._checkpoint = examples, options.get("checkpoint")
        self._progress = options.get("progress") or (lambda _: None)
        self._digest = hashlib.sha256(repr(loss).encode())
        self.loss, self.workers, self.n_examples = loss, options.get("workers"), len(examples)
        self.fingerprints: dict[str, None] = {}
        #: For the model's record of its training.
        self.notes: dict[str, JsonValue] = {}
        self.interrupted = False

    @cached_property
    def ndim(self) -> int:
        """Of the first example, and so of all."""
        require_example(first := self._examples[0])
        with naming(first.name):
            return len(shape_of(first))

    def examples(self) -> Iterator[Example]:
        """Yield the examples as given. A data set is read anew, so it never fills the memory."""
        for example in self._examples:
            require_example(example)
            with naming(example.name):
                if len(shape_of(example)) != self.ndim:
                    raise InputError("images and volumes are mixed; train on one kind")
            self.fingerprints[example.fingerprint] = None
            yield example

    def checked_examples(self) -> Iterator[Example]:
        for given in self.track("Reading the examples", self.examples(), self.n_examples):
            with naming(given.name):
                example = checked(given)
            for part in (
                example.fingerprint.encode(),
                example.truth,
                example.seeds,
                example.spacing,
            ):
                self._digest.update(np.ascontiguousarray(part).data)
            yield example

    def track(self, name: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        for done, item in enumerate(items, 1):
            yield item
            self._progress(Progress(name, done / total))

    def recall(self, start: str, learn: Callable[[], Floats]) -> Floats:
        """Get the weights that `learn` makes from `start` and the examples, or a checkpoint's."""
        if self._checkpoint is None:
            return learn()
        return Checkpoint(self._checkpoint).recall(self._digest.digest() + start.encode(), learn)
