"""SAM 2.1 and DINOv2, the pretrained networks behind the `sam` model."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Ints
from ...errors import FileError, missing_extra

SAM, DINO = "facebook/sam2.1-hiera-tiny", "facebook/dinov2-small"
#: The commits that the model was trained with.
REVISIONS = {
    SAM: "de431c4043854a71d8101e17995dfe596bf101a5",
    DINO: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
FILES = "config.json", "model.safetensors"
#: Names a folder that holds both, as sam2.1-hiera-tiny/ and dinov2-small/.
FOLDER_VARIABLE = "TWIGCUT_WEIGHTS"
SAM_SIDE = 1024
DINO_PATCH, DINO_PATCHES = 14, 1200
# torch rounds by its thread count, so that must not follow the caller's settings.
THREADS = min(os.cpu_count() or 1, 8)

_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_lock = threading.Lock()


class Embedding(NamedTuple):
    #: What SAM's decoder takes, from fine to coarse.
    sam: tuple[Floats, ...]
    #: (rows, columns, features)
    dino: Floats


def embed(rgb: Floats) -> Embedding:
    """Embed a ``(3, height, width)`` image in [0, 1]. This is the slow half."""
    grid = np.array(rgb.shape[1:]) * np.sqrt(DINO_PATCHES / rgb[0].size)
    rows, columns = np.clip(np.rint(grid), 1, DINO_PATCHES).astype(int).tolist()
    with running() as (torch, sam, dino):
        pixels = torch.from_numpy((rgb - _MEAN[:, None, None]) / _SPREAD[:, None, None])[None]
        resize = functools.partial(
            torch.nn.functional.interpolate, pixels, mode="bilinear", antialias=True
        )
        levels = sam.get_image_embeddings(resize((SAM_SIDE, SAM_SIDE)))
        tokens = dino(resize((rows * DINO_PATCH, columns * DINO_PATCH))).last_hidden_state
        return Embedding(
            tuple(level.half().numpy() for level in levels),
            tokens[0, 1:].half().numpy().reshape(rows, columns, -1),
        )


def propose(
    embedding: Embedding,
    points: Floats,
    inside: Ints,
    box: Floats | None = None,
    last: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Ask for SAM's three masks, as 256 × 256 logits over the image, and their expected IoUs.

    `points` are (row, column) and `box` is two such corners, all as shares of the image's size.
    Given the `last` such mask, it answers with one.
    """
    with running() as (torch, sam, _):

        def to_pixels(shares: Floats) -> Any:
            return torch.tensor(shares[:, ::-1] * SAM_SIDE - 0.5, dtype=torch.float32)

        answer = sam(
            image_embeddings=[torch.from_numpy(level).float() for level in embedding.sam],
            input_points=to_pixels(points)[None, None] if len(points) else None,
            input_labels=torch.tensor(inside, dtype=torch.long)[None, None]
            if len(points)
            else None,
            input_boxes=None if box is None else to_pixels(box).reshape(1, 1, 4),
            input_masks=None if last is None else torch.tensor(last).float()[None, None],
            multimask_output=last is None,
        )
        return answer.pred_masks[0, 0].numpy(), answer.iou_scores[0, 0].numpy()


@contextmanager
def running() -> Iterator[tuple[Any, Any, Any]]:
    """Lend torch, SAM and DINOv2 to one thread at a time, free of the caller's torch settings."""
    with _lock:
        torch, sam, dino = _load(os.environ.get(FOLDER_VARIABLE))
        threads = torch.get_num_threads()
        torch.set_num_threads(THREADS)
        try:
            with torch.inference_mode(), torch.autocast("cpu", enabled=False):
                yield torch, sam, dino
        finally:
            torch.set_num_threads(threads)


@functools.cache
def _load(folder: str | None) -> tuple[Any, Any, Any]:
    try:
        import torch
        from transformers import Dinov2Model, Sam2Config, Sam2Model
    except ImportError:
        raise missing_extra("the model sam", "sam") from None
    try:
        sam, dino = (_find_weights(name, folder) for name in (SAM, DINO))
        # The checkpoint calls itself a video model, of which loading by name alone would warn.
        config = Sam2Config.from_dict(Sam2Config.get_config_dict(sam)[0])
        return (
            torch,
            Sam2Model.from_pretrained(sam, config=config, dtype=torch.float32).eval(),
            Dinov2Model.from_pretrained(dino, dtype=torch.float32).eval(),
        )
    except OSError as error:
        raise FileError(
            f"cannot load {SAM} and {DINO} ({str(error).splitlines()[0]}); connect to the "
            f"internet once, or set {FOLDER_VARIABLE} to a folder that holds both"
        ) from None


def _find_weights(name: str, folder: str | None) -> Path:
    """Find a network's folder. The hub is asked only for files that its cache lacks."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if folder:  # transformers would take a missing folder for a name on the hub
        return Path(folder, Path(name).name).resolve(strict=True)
    for file in FILES:
        # A download goes online even for a file that it has.
        path = try_to_load_from_cache(name, file, revision=REVISIONS[name])
        if not isinstance(path, str):
            path = hf_hub_download(name, file, revision=REVISIONS[name])
    return Path(path).parent
