"""Train the automatic predictor, which finds the user's classes with no hints."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from scipy import ndimage

from ..._utils.arrays import Floats, Ints
from ..._utils.outline import coordinates
from ..._utils.parallel import executor
from ..._utils.resample import fit_shape, resize, sampling
from ..._utils.tiling import split_into_tiles
from ..._utils.window import Window
from ...data.examples import Example, checked
from ...data.prepared_image import PreparedImage
from ...errors import InputError, naming
from ...features.appearance import Appearance
from ...models import Model
from ...models.automatic import MAX_LABELS, AutomaticPredictor
from ..run import TrainingRun
from .cascade_samples import weigh_thin_parts
from .optimizer import fit
from .pseudo_labels import complete_scribbles
from .sample import Sample, pack, unpack


class TrainConfig(NamedTuple):
    widths: tuple[int, ...]
    crop: int
    batch: int
    most_steps: int


CONFIGS = {
    2: TrainConfig((16, 16, 32, 32), 64, 12, 2000),
    3: TrainConfig((16, 16, 32), 32, 4, 1000),
}
CUES, RATE = ("colour", "contrast", "context"), 0.008
FEWEST_STEPS, PIXELS_PER_STEP = 150, 500
TILES_PER_LABEL = 24  # of a large image; the steps could make no use of more
CENTRES = 4000  # of each label in an image, on which crops are centred
HEAD_PIXELS = 600_000  # in all examples together; the head has few weights


class Source(NamedTuple):
    """One example or a part of it, from which samples are cropped."""

    #: The planes are packed, and the target is labels.
    whole: Sample
    #: For each label that occurs, some of its pixels.
    centres: dict[int, Ints]
    n_bands: int


def train_network(start: Model | None, run: TrainingRun) -> tuple[Model, Iterator[Example] | None]:
    """Train a new or a given network. Returns its model, and any examples for the head."""
    given = cast(AutomaticPredictor, start.network) if start else None
    with executor(run.workers) as pool:
        sources = [
            each for some in pool.map(_make_sources, run.checked_examples(), given) for each in some
        ]
        n_labels, ndim = _count_labels(sources, given), sources[0].whole.target.ndim
        config, fields = CONFIGS[ndim], {"ndim": ndim, "n_bands": _count_bands(sources)}
        network = given or AutomaticPredictor.untrained(
            CUES, config.widths, n_labels=n_labels, **fields
        )
        scribbled = any((source.whole.target < 0).mean() > 0.5 for source in sources)
        draw = _make_sampler(
            _complete_scribbles(sources) if scribbled else sources, n_labels, config.crop
        )
        n_pixels, latest = sum(source.whole.target.size for source in sources), None
        steps = int(np.clip(n_pixels // PIXELS_PER_STEP, FEWEST_STEPS, config.most_steps))

        def learn() -> Floats:
            nonlocal latest
            nets = fit(network.net, draw, pool, steps, config.batch, RATE)
            for net in run.track("Training the network", nets, steps):
                latest = net.parameters
            return net.parameters

        try:
            latest = run.recall(network.weights, learn)
        except KeyboardInterrupt:
            if latest is None:
                raise
            run.interrupted = True
    model = Model.following(network.with_parameters(latest))
    if scribbled:  # they show no outlines, so no loss on the layout can be judged by them
        return model, None
    # Leaning to the object closes gaps in faint lines, and even smoothing removes the specks.
    head = {
        "unary": model.unary | {"bias": (-1.4,)},
        "pairwise": {"contrast": (1.0, 0, 0, 0, 0, 0) * 2},
    }
    model = model.model_copy(update=head if n_labels == 2 else {})
    return model, (mark_head_window(checked(each), run.n_examples) for each in run.examples())


def _make_sources(example: Example, given: AutomaticPredictor | None) -> list[Source]:
    """Encode the whole example, or tiles of a large one."""
    truth, cues = np.asarray(example.truth), given.cues if given else CUES
    with naming(example.name):
        if truth.max() >= MAX_LABELS:
            raise InputError(
                f"its truth holds the label {truth.max()}, and a model without seeds learns at "
                f"most {MAX_LABELS - 1} classes; give all objects of one kind the same number"
            )
        image = PreparedImage(example.image, example.spacing)
        appearance = given.encode(image) if given else Appearance(image)
    windows = _choose_tiles(truth) if image.is_large else [image.window]
    return [
        _make_source(appearance.planes(each, cues), truth[each.slices].copy(), appearance.n_bands)
        for each in windows
    ]


def _choose_tiles(truth: Ints) -> list[Window]:
    """Choose for each label tiles from all over the image that show it."""
    tiles = split_into_tiles(Window.whole(truth.shape))
    chosen: dict[Window, None] = {}
    for label in range(int(truth.max()) + 1):
        showing = [tile for tile in tiles if (truth[tile.slices] == label).any()]
        chosen |= dict.fromkeys(showing[:: len(showing) // TILES_PER_LABEL + 1])
    return list(chosen)


def _make_source(planes: Floats, truth: Ints, n_bands: int) -> Source:
    found = {label: coordinates(truth == label) for label in np.unique(truth[truth >= 0]).tolist()}
    centres = {label: each[:: len(each) // CENTRES + 1].copy() for label, each in found.items()}
    weight = weigh_thin_parts(truth).astype(np.float16)
    return Source(Sample(pack(planes), truth, weight, overlap=0.3), centres, n_bands)


def _count_labels(sources: Sequence[Source], given: AutomaticPredictor | None) -> int:
    labels = set().union(*(source.centres for source in sources))
    if len(labels) < 2:
        lacking = "an object" if labels <= {0} else "any background"
        raise InputError(f"no example shows {lacking}; add one that does")
    if given and max(labels) >= given.n_labels:
        raise InputError(
            f"a truth holds the label {max(labels)}, and the model knows only 0 to "
            f"{given.n_labels - 1}; train without it"
        )
    return given.n_labels if given else max(labels) + 1


def _count_bands(sources: Sequence[Source]) -> int:
    if len({source.n_bands for source in sources}) > 1:
        raise InputError("the images differ in their number of channels; give all the same")
    return sources[0].n_bands


def _complete_scribbles(sources: Sequence[Source]) -> list[Source]:
    completed = complete_scribbles(
        [s.whole.planes[np.linspace(0, s.n_bands - 1, 3, dtype=int)] for s in sources],
        [s.whole.target for s in sources],
    )
    return [
        source._replace(whole=source.whole._replace(target=target, weight=weight))
        for source, (target, weight) in zip(sources, completed, strict=True)
    ]


def _make_sampler(
    sources: Sequence[Source], n_labels: int, side: int
) -> Callable[[np.random.Generator], Sample]:
    sources = [source for source in sources if source.centres]
    ndim = sources[0].whole.target.ndim
    outputs = np.arange(n_labels)[n_labels == 2 :].reshape(-1, *[1] * ndim)

    def draw(rng: np.random.Generator) -> Sample:
        source = sources[rng.integers(len(sources))]
        centres = source.centres[rng.choice(list(source.centres))]
        centre = centres[rng.integers(len(centres))] + rng.uniform(-0.4, 0.4, ndim) * side
        window = Window.centred(centre, side, source.whole.target.shape)
        # A volume is only mirrored, since its axes may differ in their spacing.
        crop = source.whole.crop(window).augment(int(rng.integers(8)))
        gains = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.1, len(crop.planes)), dtype=np.float32)
        planes = unpack(crop.planes) * gains.reshape(-1, *[1] * ndim)
        # An image's mean brightness depends on its objects.
        planes[: source.n_bands] += rng.normal(0, 0.15)
        target, weight = (part.astype(np.float32) for part in (crop.target == outputs, crop.weight))
        return Sample(planes, target, weight, crop.overlap)

    return draw


def mark_head_window(example: Example, n_examples: int) -> Example:
    """Seed all but the window that holds the most object, so that only that counts."""
    truth = np.asarray(example.truth)
    sides = np.array(fit_shape((1,) * truth.ndim, HEAD_PIXELS / n_examples, most=truth.shape))
    cells = fit_shape(truth.shape, 1000)
    shares = resize(truth[sampling(truth.shape)] > 0, cells)
    density = ndimage.uniform_filter(
        shares, np.maximum(sides * cells // truth.shape, 1), mode="constant"
    )
    centre = np.add(np.unravel_index(density.argmax(), cells), 0.5) * truth.shape / cells
    seeds = np.maximum(truth, 0).astype(np.uint8) + 1
    seeds[Window.centred(centre, sides, truth.shape).slices] = 0
    return replace(example, seeds=seeds)
