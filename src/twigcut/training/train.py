"""Train a model on images."""

import os
import pkgutil
import warnings
from collections.abc import Iterable, Sequence
from typing import Unpack

import numpy as np

from .. import losses
from .._utils.window import Window
from ..data.examples import Example, checked
from ..data.hints import Hints
from ..data.prepared_image import PreparedImage
from ..errors import InputError, naming
from ..io.dataset import Dataset, by_class
from ..models import EncodedImage, Model, load_model
from ..models.energy_builder import EnergyBuilder
from ..models.loading import choose_model
from .class_numbers import Ranked, list_names, rank_classes, with_classes
from .lines import shows_lines
from .networks import automatic
from .networks.scenes import shrink_if_large
from .options import Fit, Options, require_valid
from .run import TrainingRun
from .ssvm import trainer
from .ssvm.oracle import ExampleOracle


def train(
    examples: Iterable[Example],
    loss: losses.Loss | str = "skeleton",
    *,
    model: Model | str | os.PathLike[str] | None = None,
    unattended: bool = False,
    cooperative: bool = False,
    **options: Unpack[Options],
) -> Model:
    """Learn a model from images and their truths.

    It learns to segment with no hints, unless the examples are of objects and have seeds. The
    result is the same for any number of workers. Ctrl-C ends the training with a warning, and
    returns the best model so far.

    Parameters
    ----------
    examples
        A data set from `read_dataset`, or any `Example` objects.
    loss
        What the model should avoid: one of `twigcut.losses`, or its name.
    model
        The model to start from. By default that is ``"lines"`` if the truths mark lines, and else
        ``"objects"`` for examples with seeds, which changes only where held-out examples gain.
        Given a model that needs strokes, examples without seeds get synthetic ones. Of a model
        with no network, such as ``"paper"``, only the cues are used.
    unattended
        Learn to segment with no hints, although the examples have seeds.
    cooperative
        Also learn caps on what each kind of boundary costs. It takes several times as long.
    regularizer
        λ in ``λ/2 |w|² + mean loss``, for the linear head. By default cross-validation chooses it.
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
    loss, start = losses.resolve(loss), None if model is None else load_model(model)
    listed = examples if isinstance(examples, Sequence) else list(examples)
    require_valid(len(listed), options)
    if start is None and not cooperative and shows_lines(_by_class(listed)):
        start = load_model("lines")
    if start is None and not unattended and _has_seeds(listed):
        start = load_model("objects")
    needs_strokes = start is not None and start.needs_hints
    if unattended and needs_strokes:
        raise InputError(f"the model {model} needs strokes; leave it out to train unattended")
    if cooperative and not needs_strokes:
        raise InputError("cooperative caps need seeds; leave them out to train unattended")

    if not needs_strokes:
        listed = _by_class(listed)
    names = list_names(listed)
    if not needs_strokes:
        listed = rank_classes(listed, start)
        start = start and with_classes(start, numbers=())
    run = TrainingRun(listed, loss, options)
    start = start and choose_model(start, run.ndim)
    base, oracles = _tune(start, run)
    if not needs_strokes:
        options = {**options, "regularizer": options.get("regularizer") or trainer.PULLS[0]}
    if cooperative or base.caps:
        base = base.cooperative()
    if run.interrupted or oracles is None:
        fit = Fit(base.weights, trainer.PULLS[0], 0, run.interrupted)
    else:
        fit = fit_head(base, oracles, len(listed), loss, **options)
    if fit.interrupted:
        warnings.warn("training was interrupted; this is the best model so far", stacklevel=2)
    notes = {
        "loss": repr(loss),
        "regularizer": fit.regularizer,
        "gap": fit.gap,
        "interrupted": fit.interrupted,
    }
    inherited = start.trained_on if start and start.is_pretrained else ()
    seen = dict.fromkeys([*inherited, *run.fingerprints])
    if names:
        base = with_classes(base, names=names)
    if isinstance(listed, Ranked):
        base = with_classes(base, numbers=listed.numbers)
    return base.with_weights(fit.weights, training=notes | run.notes, trained_on=tuple(seen))


def _tune(start: Model | None, run: TrainingRun) -> tuple[Model, Iterable[Example] | None]:
    """Train a new network, or tune the given one in its own way."""
    if start is None:
        return automatic.train_network(None, run)
    if start.predictor.tuner is None:
        return start, run.examples()
    return pkgutil.resolve_name(start.predictor.tuner)(start, run)


def _by_class(examples: Sequence[Example]) -> Sequence[Example]:
    return Dataset(by_class(examples.entries)) if isinstance(examples, Dataset) else examples


def _has_seeds(examples: Sequence[Example]) -> bool:
    if isinstance(examples, Dataset):  # without reading it
        return examples.has_seeds
    return any(getattr(example, "seeds", None) is not None for example in examples)


def fit_head(
    model: Model,
    examples: Iterable[Example],
    n_examples: int,
    loss: losses.Loss,
    **options: Unpack[Options],
) -> Fit:
    """Fit the head with the structured SVM. Over a network it starts from the model's weights."""
    trusted = model.is_pretrained
    # The published settings are about ten times the size of learned weights.
    initial = model.weights if trusted else model.weights / 10 if model.caps else None
    return trainer.run(
        prepare, examples, n_examples, model, loss, initial=initial, trusted=trusted, **options
    )


def prepare(example: Example, model: Model, loss: losses.Loss) -> ExampleOracle:
    with naming(example.name):
        if model.needs_hints:
            if example.seeds is None:
                raise InputError(
                    "it has no seeds; put strokes of the same name in the folder seeds/"
                )
            example = shrink_if_large(example)
        example = checked(example)
        image = PreparedImage(example.image, example.spacing)
        hints = model.predictor.accept(Hints.of(image.shape, example.seeds))
        window = Window.around(hints.seeds == 0, 0) if image.is_large else image.window
        encoded = EncodedImage(model, image).choose_colours(hints.seeds)
        linear, indices = EnergyBuilder(encoded, hints).build(window)
        # A label that has no seed cannot be predicted, so it becomes unknown.
        hints = hints.part(window.slices, hints.labels[indices])
        truth = hints.renumbered(np.asarray(example.truth)[window.slices])
        return ExampleOracle(linear, truth, loss, image.spacing)
