"""python -m experiments DATA [NAME ...]: run, and rewrite the tables in docs/results.md."""

from .tables import main

if __name__ == "__main__":
    main(__package__, ["metrics", "hinge", "scribbles", "table2", "slides", "caps"])
