"""Train a model on images."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Unpack

from .. import losses
from ..cues import Picture
from ..errors import InputError, naming
from ..examples import Example, as_truth, require_example, with_seeds_obeyed
from ..hints import Hints
from ..model import Model, load_model
from . import trainer
from .case import Case


def train(
    examples: Iterable[Example],
    loss: losses.Loss | str = "skeleton",
    *,
    model: Model | str | os.PathLike[str] = "default",
    cooperative: bool = False,
    **options: Unpack[trainer.Options],
) -> Model:
    """Learn a model from images with their truths and seeds, with a structured SVM.

    The result is the same for any number of workers. Ctrl-C ends the training with a warning, and
    returns the best model so far.

    Parameters
    ----------
    examples
        A data set from `read_dataset`, or any `Example` objects.
    loss
        What the model should avoid: one of `twigcut.losses`, or its name.
    model
        The model whose cues are used. All its weights are learned anew.
    cooperative
        Also learn caps on what each kind of boundary costs. It takes several times as long.
    regularizer
        λ in ``λ/2 |w|² + mean loss``. By default cross-validation chooses it.
    tolerance
        The duality gap to stop at, as a share of the objective. By default 0.01.
    tighten
        The most rounds in which to move from the hinge bound to the tighter ramp bound. By
        default 3; with 0 the result is the plain SVM's.
    workers, cluster
        The number of threads, by default one for each core; or a Dask scheduler's address.
    checkpoint
        A file in which progress is kept. The same call goes on from where it was stopped.
    progress
        Called with a `Progress` after every pass.
    """
    loss, model = losses.resolve(loss), load_model(model)
    guess = None
    if cooperative or model.caps:
        model = model.cooperative()
        guess = model.weights / 10  # about the size of learned weights
    listed = examples if isinstance(examples, Sequence) else list(examples)
    fingerprints = []

    def noted() -> Iterator[Example]:
        for example in listed:
            require_example(example)
            fingerprints.append(example.fingerprint)
            yield example

    fit = trainer.run(prepare, noted(), len(listed), model, loss, guess=guess, **options)
    if fit.interrupted:
        warnings.warn("training was interrupted; this is the best model so far", stacklevel=2)
    notes = {
        "loss": repr(loss),
        "regularizer": fit.regularizer,
        "gap": fit.gap,
        "interrupted": fit.interrupted,
    }
    return model.with_weights(fit.weights, training=notes, trained_on=fingerprints)


def prepare(example: Example, model: Model, loss: losses.Loss) -> Case:
    with naming(example.name):
        if example.seeds is None:
            raise InputError("it has no seeds; put strokes of the same name in the folder seeds/")
        picture = Picture(example.image)
        hints = Hints.of(picture.shape, example.seeds)
        truth = with_seeds_obeyed(as_truth(example.truth), hints.seeds)
        # A label that has no seed cannot be predicted, so it becomes unknown.
        return Case(model.features(picture, hints), hints.renumbered(truth), loss)
