"""Long experiments go in stages, which are kept in build/stages. Remove that to start afresh."""

import functools
import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from . import BUILD, embeddings


def kept(stage):
    """Keep a stage's result in a file that is named for its arguments after the data."""

    @functools.wraps(stage)
    def recall(data, *key):
        path = BUILD / "stages" / f"{'-'.join(map(str, [stage.__name__, *key]))}.pickle"
        if path.exists():
            return pickle.loads(path.read_bytes())
        result = stage(data, *key)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(result))
        path.with_suffix(".part").replace(path)
        print("made", path.stem, flush=True)
        return result

    return recall


def side_by_side(stage, data, keys):
    """Run ``stage(data, *key)`` for each key, in a process for each core."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(None, get_context("spawn"), embeddings.remember) as pool:
        jobs = [pool.submit(stage, data, *key) for key in keys]
        return [job.result() for job in jobs]
