"""The trainings that lead to the bundled models, and to those that never saw some kind of line."""

from twigcut import Example

from .. import BUILD
from ..stages import kept
from . import chooser
from .export import export
from .real import KINDS, SETS, image_paths, read_pair
from .train import Config, train

#: The kinds that each fold leaves out.
FOLDS = {
    "without-cracks-membranes": ("cracks", "membranes"),
    "without-retinas-roads": ("retinas", "roads"),
}
CONFIGS = {
    "made-up": Config(9500, 0.003, 0.5),
    **{
        name: Config(750, 0.001, 0.9, "made-up", tuple(kind for kind in KINDS if kind not in held))
        for name, held in FOLDS.items()
    },
    "lines": Config(9000, 0.002, 0.8, "made-up", KINDS),
    "tubes": Config(4600, 0.004, 0.6, ndim=3),
}


def checkpoint(data, name):
    config, path = CONFIGS[name], BUILD / "lines" / f"{name}.pt"
    path.parent.mkdir(parents=True, exist_ok=True)
    if config.start:
        checkpoint(data, config.start)
    train(data, path, config)
    return path


@kept
def line_model(data, name):
    return export(checkpoint(data, name), CONFIGS[name].ndim)


@kept
def chooser_examples(data):
    return list(chooser.describe_examples(line_model(data, "lines").network, data, KINDS))


def bundled_model(data, name):
    model = line_model(data, name)
    if name == "tubes":
        return model
    weights = chooser.fit_chooser(chooser_examples(data))
    paths = [path for each in SETS for path in image_paths(data, each, "train")]
    return model.model_copy(
        update={
            "network": model.network.model_copy(update={"chooser": weights}),
            "for_volumes": "tubes",
            "trained_on": tuple(Example(*read_pair(path)).fingerprint for path in paths),
        }
    )
