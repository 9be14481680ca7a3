"""Run many jobs: as many at once as memory allows, each on its own, and none twice."""

import hashlib
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from .._utils.cluster import WorkerLostError
from .._utils.files import remove
from .._utils.parallel import Executor, affordable_workers, attempted, executor
from ..errors import FileError, TwigcutError
from ..io import replacing
from ..io.annotations.provenance import PROVENANCE_FILE, read_provenance
from ..io.classes import CLASSES_FILE, ClassList, LabelClass
from ..io.fingerprints import hash_file
from ..io.folders import listing
from ..io.formats import read_header
from ..io.marks import Mark
from ..io.replacing import Kind, State
from ..io.seeds import Strokes, number_objects
from ..models import Model
from .job import Job, Ranks

# What one image takes, in bytes. A local model works on a large one in tiles.
_PER_PIXEL, _PER_TILED_PIXEL, _FOR_TILES, _FOR_FILES_PER_PIXEL = 200, 15, 500_000_000, 8


class Outcome(NamedTuple):
    #: Why the job failed, if it did.
    failure: str | None = None
    #: Whether an earlier run had done it.
    was_done: bool = False
    #: Whether the user has changed its mask since.
    is_retouched: bool = False


def run_all(
    jobs: Sequence[Job], model: Model, workers: int | None, cluster: str | None = None
) -> Iterator[Outcome]:
    """Yields the outcome of each job in turn."""
    if cluster is None:
        workers = workers_for([job.entry.image for job in jobs], model, workers)
    else:  # its workers have other working folders
        jobs = [_absolute(job) for job in jobs]
    with executor(workers, cluster) as pool:
        shared = _rank_objects(jobs, pool)
        weights = hashlib.sha256(model.model_dump_json().encode()).hexdigest()
        options = jobs[0].request._replace(seeds=None, prior=None)
        settings = repr((version("twigcut"), weights, options, shared, jobs[0].convention.labels))
        _require_room(jobs, shared, settings, pool)
        _write_metadata(next((job for job in jobs if not job.fault), jobs[0]), model)
        n_done = 0
        while n_done < len(jobs):
            try:
                for outcome in pool.map(_attempt, jobs[n_done:], model, shared, settings):
                    n_done += 1
                    yield outcome
            except WorkerLostError as error:
                n_done += 1
                yield Outcome(f"{jobs[n_done - 1].entry.image}: {error}")


def workers_for(images: Sequence[Path], model: Model, most: int | None) -> int:
    """How many of these images can be segmented at once."""
    return affordable_workers(_needs(images, is_tiled=model.is_local), most)


def _needs(images: Iterable[Path], is_tiled: bool) -> Iterator[int]:
    for path in images:
        with suppress(FileError):  # its job will say why
            header = read_header(path)
            n_pixels = math.prod(header.shape)
            work = _PER_PIXEL * n_pixels
            if is_tiled:
                work = min(work, _FOR_TILES + _PER_TILED_PIXEL * n_pixels)
            per_pixel = header.n_channels * header.bytes_per_value + _FOR_FILES_PER_PIXEL
            yield work + per_pixel * n_pixels


def _absolute(job: Job) -> Job:
    def moved(owner: object, *names: str) -> dict[str, Any]:
        return {name: path.absolute() for name in names if (path := getattr(owner, name))}

    entry = replace(job.entry, **moved(job.entry, "image", "mask", "seeds", "painted_on"))
    return replace(
        job, entry=entry, **moved(job, "prior", "mask", "overlay", "prior_objects", "objects")
    )


def _rank_objects(jobs: Sequence[Job], pool: Executor) -> Ranks:
    """A mark keeps its label from image to image, also where other marks are missing."""
    distinct = {(job.entry.seeds, job.entry.mask): job for job in jobs if job.entry.seeds}
    marks = list(pool.map(_read_object_marks, distinct.values()))
    return number_objects(marks) if any(len(each) > 1 for each in marks) else None


def _read_object_marks(job: Job) -> list[Mark]:
    with suppress(Exception):  # the job itself will report it
        return Strokes.objects(*job.entry.read_strokes())
    return []


def _write_metadata(job: Job, model: Model) -> None:
    """Put the priors' classes, or else the model's, and the priors' COCO ids beside the results."""
    if job.is_named:
        return
    named = (LabelClass(number=k, name=name) for k, name in model.predictor.class_names.items())
    classes = ClassList(classes=job.convention.classes.classes or tuple(named))
    provenance = job.request.prior and read_provenance(job.request.prior)
    folder = job.mask.parents[job.entry.name.count("/")]
    contents = {
        folder / CLASSES_FILE: classes if classes.classes else None,
        folder / PROVENANCE_FILE: provenance if provenance and provenance.images else None,
    }
    replacing.require_replaceable(derived={p: Kind.TEXT for p in contents if contents[p]})
    for path, content in contents.items():
        if content:
            replacing.write_text(path, content.model_dump_json())
        elif replacing.is_replaceable(path, Kind.TEXT):  # an earlier run's would misname these
            remove(path)


def _require_room(jobs: Sequence[Job], shared: Ranks, settings: str, pool: Executor) -> None:
    """Name the files that are in the way, and stop unless the folder holds an earlier run."""
    found = pool.map(attempted, jobs, _in_the_way, shared, settings)
    if kept := [path for path in found if isinstance(path, Path)]:
        stamps = map(replacing.read_stamp, {job.mask for job in jobs}.difference(kept))
        if not any(stamp and stamp.kind == Kind.MASK for stamp in stamps):
            raise FileError(replacing.refusal(kept))
        names = listing([str(path) for path in kept])
        logging.getLogger("twigcut").warning(f"Going on without replacing {names}")


def _in_the_way(job: Job, shared: Ranks, settings: str) -> Path | None:
    """The first output that is neither replaceable nor this job's own mask, retouched."""
    if job.is_named or job.fault:
        return None
    state = replacing.state_of(job.mask, Kind.MASK)
    if state is State.FOREIGN:
        return job.mask
    if state is State.RETOUCHED:
        stamp = replacing.read_stamp(job.mask)
        # The recipes of an older format cannot be compared.
        is_own = stamp and (stamp.version == 2 or stamp.recipe == _recipe(job, settings))
        return None if is_own else job.mask
    if job.overlay is None or replacing.is_replaceable(job.overlay, Kind.OVERLAY):
        return None
    stamp = replacing.read_stamp(job.overlay)
    with suppress(TwigcutError):  # that format has no hash of an overlay's own pixels
        if stamp and stamp.version == 2 and job.has_redrawable_overlay(shared):
            return None
    return job.overlay


def _recipe(job: Job, settings: str) -> str:
    """By the inputs' content, which unlike their times survives a copy and notices a restore."""
    recipe = hashlib.sha256(settings.encode(errors="backslashreplace"))
    for path in job.inputs:
        recipe.update(bytes.fromhex(hash_file(path)))
    return recipe.hexdigest()[: replacing.DIGITS]


def _is_done(job: Job, recipe: str) -> bool:
    def is_current(path: Path, kind: Kind) -> bool:
        stamp = replacing.read_stamp(path)
        is_alike = stamp is not None and stamp.recipe == recipe
        return is_alike and replacing.state_of(path, kind) is State.UNCHANGED

    return all(is_current(*each) for each in job.outputs.items())


def _attempt(job: Job, model: Model, shared: Ranks, settings: str) -> Outcome:
    if job.fault:
        return Outcome(job.fault)
    try:
        recipe = _recipe(job, settings)
        if _is_done(job, recipe):
            return Outcome(was_done=True)
        if path := _in_the_way(job, shared, settings):  # again, as hours may have passed
            return Outcome(replacing.refusal([path]))
        if not job.is_named and replacing.state_of(job.mask, Kind.MASK) is State.RETOUCHED:
            return Outcome(was_done=True, is_retouched=True)
        job.run(model, shared, recipe)
    except TwigcutError as error:
        is_named = str(job.entry.image) in str(error)
        return Outcome(str(error) if is_named else f"{job.entry.image}: {error}")
    except MemoryError:
        return Outcome(f"{job.entry.image}: there is not enough memory; try --workers 1")
    except Exception as error:  # one image must not cost the others their night's work
        return Outcome(f"{job.entry.image}: twigcut failed with {error!r}; please report this")
    return Outcome()
