"""python -m benchmarks DATA [NAME ...]: measure, and rewrite the tables in docs/results.md."""

import os

# One thread each, whatever the libraries would choose.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

from experiments.tables import main

if __name__ == "__main__":
    main(
        __package__,
        [
            "everything",
            "first_mask",
            "large",
            "editor",
            "grabcut",
            "torch_losses",
            "cuts",
            "cooperation",
            "learning",
        ],
    )
