"""python -m benchmarks DATA [NAME ...]: measure, and rewrite the tables in docs/results.md."""

import compileall
import os

# One thread each, whatever the libraries would choose.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

from experiments.tables import main

if __name__ == "__main__":
    compileall.compile_dir("src", quiet=1)  # as an install does
    main(
        __package__,
        [
            "everything",
            "first_mask",
            "lines",
            "large",
            "tracing",
            "editor",
            "grabcut",
            "torch_losses",
            "cuts",
            "cooperation",
            "learning",
        ],
    )
