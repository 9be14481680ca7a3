"""Train on the images that are done, and propose masks for the rest."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from .._utils.arrays import FLAT, Floats
from .._utils.parallel import executor
from .._utils.window import Window
from ..data.examples import Example
from ..data.hints import OBJECT, Hints
from ..data.prepared_image import PreparedImage
from ..errors import InputError, TwigcutError
from ..evaluation.measures import shape_scores
from ..io.dataset import Entry
from ..io.masks import read_mask
from ..io.replacing import free_path
from ..io.seeds import read_seeds
from ..io.stored import Stored
from ..models import Model, encode
from ..segmentation import segment
from ..segmentation.tiles import cut_in_tiles
from ..training import Progress, train
from .project import Project

HELD_OUT = 4  # one in so many
UNSURE = 3  # a margin in the unary, of which a clear pixel has ten or more
SAVE_EVERY = 25  # proposals


class Status(Stored):
    running: bool = False
    stage: str = ""
    done: float = 0
    #: The name of the new model.
    model: str | None = None
    n_held_out: int = 0
    #: The mean IoU on held-out images of the new model with no strokes, and of the current one.
    new_score: float | None = None
    current_score: float | None = None
    current_had_strokes: bool = False
    error: str | None = None


class Learner:
    """Works in a thread of its own, one training at a time."""

    def __init__(self, project: Project) -> None:
        self._project, self._starting = project, threading.Lock()
        self.status = Status()

    def start(self, current: Model) -> None:
        project = self._project
        project.follow_files()
        names = sorted(project.names_in("masks") & set(project.entries))
        if not names:
            raise InputError("no image is done yet; finish a few, and mark them as done")
        with self._starting:
            if self.status.running:
                return
            self.status = Status(running=True, stage="Starting")
        threading.Thread(target=self._run, args=(names, current), daemon=True).start()

    def _run(self, names: Sequence[str], current: Model) -> None:
        try:
            examples = [self._example(name) for name in names]
            self._compare(examples, current)
            model = self._trained(examples, "Learning from all")
            folder = self._project.folder / "models"
            path = free_path(folder / f"learned-{len(list(folder.glob('*.json'))) + 1:02}.json")
            model.save(path)
            self._update(model=path.stem)
            self._propose(model)
        except Exception as error:  # the page is where anyone would see it
            self._update(error=str(error) if isinstance(error, TwigcutError) else repr(error))
        finally:
            self._update(running=False)

    def _update(self, **changes: object) -> None:
        self.status = self.status.model_copy(update=changes)

    def _example(self, name: str) -> Example:
        mask, seeds = (self._project.path(part, name) for part in ("masks", "seeds"))
        image = self._project.image(name)
        return Example(image, read_mask(mask), read_seeds(seeds) if seeds.exists() else None, name)

    def _trained(self, examples: Sequence[Example], title: str) -> Model:
        def show(progress: Progress) -> None:
            self._update(stage=f"{title}: {progress.stage.lower()}", done=progress.done)

        return train(examples, unattended=True, progress=show)

    def _compare(self, examples: Sequence[Example], current: Model) -> None:
        """On images that neither model has seen."""
        unseen = [each for each in examples if each.fingerprint not in current.trained_on]
        held_out = unseen[::-HELD_OUT][: len(examples) // 2]
        rest = [each for each in examples if each not in held_out]
        if not held_out or not any(np.max(each.truth) > 0 for each in rest):
            return

        def score(model: Model, example: Example) -> float:
            labels = segment(example.image, example.seeds, model=model).labels
            return shape_scores(example.truth, labels, ["iou"])["iou"]

        new = self._trained(rest, "Trying on a part")
        bare = [replace(each, seeds=None) for each in held_out]
        self._update(n_held_out=len(held_out), new_score=fmean(score(new, each) for each in bare))
        if not current.needs_hints:
            self._update(current_score=fmean(score(current, each) for each in bare))
        elif all(each.seeds is not None and np.max(each.seeds) >= OBJECT for each in held_out):
            scores = (score(current, each) for each in held_out)
            self._update(current_score=fmean(scores), current_had_strokes=True)

    def _propose(self, model: Model) -> None:
        project = self._project
        doubts: dict[str, float] = {}
        started = project.names_in("records")
        waiting = [e for e in project.entries.values() if e.name not in started and not e.mask]
        with executor() as pool:
            found = zip(waiting, pool.map(self._proposed, waiting, model), strict=True)
            for count, (entry, doubt) in enumerate(found, 1):
                if doubt is not None:
                    doubts[entry.name] = doubt
                self._update(stage="Proposing masks", done=count / len(waiting))
                if count % SAVE_EVERY == 0 or count == len(waiting):
                    project.save_doubts(doubts)

    def _proposed(self, entry: Entry, model: Model) -> float | None:
        """Writes the proposal, and gives the share of it that is unsure."""
        try:
            pixels, fingerprint = self._project.load(entry.name)
            image = PreparedImage(pixels, FLAT)
        except TwigcutError as error:
            logging.getLogger("twigcut").warning(f"No proposal: {error}")
            return None
        hints = model.predictor.accept(Hints.of(image.shape, None))
        unsure = np.zeros(image.shape, bool)

        def watch(tile: Window, unary: Floats) -> None:
            best, second = np.partition(unary, 1, axis=0)[:2]
            unsure[tile.slices] = second - best < UNSURE

        labels = cut_in_tiles(encode(model, image), hints, watch).labels
        self._project.propose(entry.name, labels, len(hints.labels), fingerprint)
        return float(unsure.sum() / (np.count_nonzero(unsure | (labels > 0)) + 100))
