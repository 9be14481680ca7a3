"""Sheets of pictures. They go to build/, since they show photos that we may not distribute."""

import numpy as np
from PIL import Image, ImageDraw

from .tables import DOCS

CELL, TITLE = 300, 20


def save_sheet(name, titles, rows):
    sheet = Image.new("RGB", (CELL * len(titles), CELL * len(rows) + TITLE), "white")
    for column, title in enumerate(titles):
        ImageDraw.Draw(sheet).text((column * CELL + 4, 4), title, "black")
        for row, panels in enumerate(rows):
            panel = Image.fromarray(np.asarray(panels[column])).convert("RGB")
            panel.thumbnail((CELL - 4, CELL - 4))
            sheet.paste(panel, (column * CELL, TITLE + row * CELL))
    folder = DOCS.parent / "build"
    folder.mkdir(exist_ok=True)
    sheet.save(folder / f"{name}.png")
