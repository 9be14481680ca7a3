"""Which files go in and come out. What would spoil the whole batch stops it before it starts."""

import itertools
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import FileError, InputError, TwigcutError
from ..io import folders, output, replacing
from ..io.convention import Convention
from ..io.dataset import (
    Entry,
    find_entries,
    names_background,
    open_dataset,
    require_files,
    settle_masks,
)
from ..io.edits import has_edits, name_passed_over
from ..io.formats import NIFTI, TIFF, read_header
from ..io.marks import read_strokes
from ..io.objects import find_objects, objects_beside
from ..io.seeds import Strokes
from ..models import Model
from .job import Job, Request


def plan(
    source: Path, request: Request, model: Model, masks: Path, overlays: Path | None
) -> list[Job]:
    """The jobs for an image or a folder, checked so that none overwrites an input or another."""
    for path in filter(None, (source, request.seeds, request.prior)):
        folders.require_path(path)
    make = _jobs_of_folder if source.is_dir() else _job_of_image
    jobs = make(source, request, model, masks, overlays)
    if model.needs_hints and not (request.prior or request.box or request.clicks):
        jobs = _needing_seeds(jobs, source)
    if request.prior and not _is_dataset(request.prior):
        name_passed_over(request.prior)
        said = _said_of_priors(request, jobs[0].entry).with_classes_of(request.prior)
        convention = said.settle(job.prior for job in jobs if job.prior)
        convention.require_objects(request.prior)
        jobs = [replace(job, convention=convention) for job in jobs]
    replacing.require_apart(
        [path for job in jobs for path in (job.mask, job.overlay) if path],
        [source, request.seeds, request.prior, *(path for job in jobs for path in job.inputs)],
    )
    return jobs


def _is_dataset(path: Path) -> bool:
    return folders.has_images_folder(path) or has_edits(path)


def _said_of_priors(request: Request, entry: Entry) -> Convention:
    """Beside strokes, the named background is theirs."""
    return Convention(None if entry.seeds else request.background, request.ignore)


def _job_of_image(
    image: Path, request: Request, model: Model, mask: Path, overlay: Path | None
) -> list[Job]:
    entry = Entry(
        folders.stem_of(image),
        image,
        None,
        request.seeds,
        request.background,
        options=request.options,
    )
    ndim, _ = _inspect_image(entry, request.prior, request, model)
    output.require_mask_name(mask, ndim)
    if overlay and ndim == 2:
        output.picture_format(overlay)
    elif overlay and overlay.suffix.lower() not in TIFF:
        raise FileError(f"the overlay of a volume is a stack; end the name {overlay} in .tif")
    return [Job(entry, request, request.prior, mask, overlay, is_named=True)]


def _jobs_of_folder(
    source: Path, request: Request, model: Model, masks: Path, overlays: Path | None
) -> list[Job]:
    skip = [path for path in (masks, overlays, request.prior) if path]
    for folder in filter(None, (masks, overlays)):
        if folder.is_file():
            raise FileError(f"{folder} is a file, and {source} a folder; write to a folder")
    images = source / "images" if folders.has_images_folder(source) else source
    # Earlier outputs may lie among the images, and are none.
    skip += filter(replacing.read_stamp, filter(folders.is_image, folders.files_in(images, skip)))
    entries = find_entries(
        source, request.seeds, request.background, skip, twins=True, options=request.options
    )
    if request.seeds and request.seeds.is_file():
        photo = _photo_under(request.seeds, entries)
        entries = tuple(replace(entry, painted_on=photo) for entry in entries)
    if any(entry.seeds for entry in entries) and not names_background(entries):
        entries = settle_masks(source, entries, Convention(request.background, request.ignore))
    priors, jobs = _find_priors(entries, request), []
    for entry in entries:
        given, name = priors.get(entry.name), entry.image.name.lower()
        prior = given.mask if given else None
        _, suffix = _inspect_image(entry, prior, request, model)
        mask = masks / (entry.name + next(filter(name.endswith, NIFTI), suffix))
        job = Job(entry, request, prior, mask, overlays and overlays / (entry.name + suffix))
        if request.prior and not prior:
            job = replace(job, fault=folders.lacking([entry.image], request.prior))
        elif given:
            carried = given.objects and masks / folders.RESULT_OBJECTS / f"{entry.name}.png"
            job = replace(
                job, prior_objects=given.objects, objects=carried, convention=given.convention
            )
        jobs.append(job)
    return _without_shared_hints(jobs, request)


def _inspect_image(
    entry: Entry, prior: Path | None, request: Request, model: Model
) -> tuple[int, str]:
    """Find the mask's number of axes, and the suffix of a format that can hold its geometry."""
    image = entry.open_image()
    with suppress(FileError):  # a file that cannot be read counts as an image; its job says why
        if not (marks := entry.seeds or prior):
            request.settle(image, model)
        elif image.header.has_loose_axes:
            shape = read_header(marks).shape
            if not image.fit(shape):
                image.fit(shape[::-1])
        header = image.header
        return len(header.shape), ".tif" if image.is_volume or header.geotags else ".png"
    return 2, ".png"


def _photo_under(seeds: Path, entries: Sequence[Entry]) -> Path | None:
    """The image on whose copy the one seed file of all is painted; None if it is a plain layer."""
    try:
        Strokes(read_strokes(seeds), None)
    except FileError:
        for entry in entries:
            with suppress(TwigcutError):
                entry.strokes()
                return entry.image
        raise
    return None


def _find_priors(entries: Sequence[Entry], request: Request) -> dict[str, Entry]:
    """Find each image's prior, as the mask of an entry. In a data set, the editor's masks win."""
    images, prior = {entry.name: entry.image for entry in entries}, request.prior
    if prior is None:
        return {}
    if not _is_dataset(prior):
        masks = folders.match(images, prior) if prior.is_dir() else dict.fromkeys(images, prior)
        return {
            name: Entry(name, images[name], mask, objects=find_objects(prior, name))
            for name, mask in masks.items()
        }
    dataset = open_dataset(prior, _said_of_priors(request, entries[0]), request.options)
    given = {e.image: replace(e, objects=objects_beside(e)) for e in dataset.entries if e.mask}
    for entry in itertools.islice(given.values(), 1):
        entry.convention.require_objects(prior)
    found = folders.match_files(images, {e.name: e.image for e in given.values()})
    return {name: given[image] for name, image in found.items()}


def _without_shared_hints(jobs: Sequence[Job], request: Request) -> list[Job]:
    """Beside ``a.jpg`` and ``a.png``, strokes named ``a`` may be for either."""
    for_all = (None, request.seeds, request.prior)
    hints = [{job.entry.seeds, job.prior}.difference(for_all) for job in jobs]
    uses = Counter(path for paths in hints for path in paths)
    checked = []
    for job, paths in zip(jobs, hints, strict=True):
        is_twin = folders.is_twin(job.entry.name, job.entry.image)
        if is_twin and (shared := next((path for path in paths if uses[path] > 1), None)):
            image = job.entry.image
            fault = f"{shared} may be for {image} or for its namesake; name it {image.name}.png"
            job = replace(job, fault=fault)
        checked.append(job)
    return checked


def _needing_seeds(jobs: Sequence[Job], source: Path) -> list[Job]:
    seeds = jobs[0].request.seeds
    folder = seeds or f"the folder of seeds in {source}"
    if not any(job.entry.seeds for job in jobs):
        if seeds:
            require_files([job.entry for job in jobs], "seeds", folder)
        raise InputError(
            f"nothing marks the object in {source}; give --seeds, --click, --box or --prior, "
            "or a --model that was trained without seeds"
        )
    return [
        job if job.entry.seeds else replace(job, fault=folders.lacking([job.entry.image], folder))
        for job in jobs
    ]
