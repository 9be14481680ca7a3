"""Keep SAM's and DINOv2's answers on disk, since many experiments ask the same questions."""

import hashlib
import os

import numpy as np

from twigcut.models.sam import backbones

from . import BUILD

_embed, _propose = backbones.embed, backbones.propose


def remember():
    backbones.THREADS = 1  # the experiments run side by side
    backbones.embed, backbones.propose = _remembered_embed, _remembered_propose


def _remembered_embed(rgb):
    def compute():
        embedding = _embed(rgb)
        return *embedding.sam, embedding.dino

    *sam, dino = _recall([rgb], compute)
    return backbones.Embedding(tuple(sam), dino)


def _remembered_propose(embedding, points, inside, box=None, last=None):
    question = [each for each in (embedding.dino, points, inside, box, last) if each is not None]
    return _recall(question, lambda: _propose(embedding, points, inside, box, last))


def _recall(arrays, compute):
    key = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
    path = BUILD / "embeddings" / f"{key}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_stem(f"{key}-{os.getpid()}")
        np.savez(draft, *compute())
        draft.replace(path)
    with np.load(path) as file:
        return list(file.values())
