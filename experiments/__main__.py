"""python -m experiments DATA [NAME ...]: run, and rewrite the tables in docs/results.md."""

from .tables import main

if __name__ == "__main__":
    models = [
        "accuracy",
        "robot",
        "pointing",
        "ablation",
        "lines",
        "five_examples",
        "large",
        "volumes",
        "tubes",
        "seedlings",
        "unet",
        "front_page",
        "screenshot",
        "napari_screenshot",
    ]
    main(
        __package__, [*models, "study", "metrics", "hinge", "scribbles", "table2", "slides", "caps"]
    )
