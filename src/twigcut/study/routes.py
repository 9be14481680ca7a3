"""A study's routes. A page knows images and results only by their indices in its own order."""

import logging
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import Query, Request, Response
from PIL import Image
from pydantic import BaseModel

from .._web import server
from ..errors import FileError, InputError
from ..io import drawing
from ..io.marks import GREY
from ..io.output import as_file, label_colours
from .folder import PICKER, Answer, Study

PHOTO, TRUTH = -2, -1  # in place of a result


class Pick(BaseModel):
    chosen: bool


def guarded(study: Study, address: server.Address) -> server.Guard:
    def image_at(request: Request, item: int) -> int:
        images = study.images_for(request.user)
        if not 0 <= item < len(images):
            raise InputError("there is no such image; reload the page")
        return images[item]

    def require(request: Request, is_picker: bool) -> None:
        if (request.user == PICKER) != is_picker:
            raise InputError("this link is for the other stage of the study")

    def overview(request: Request) -> dict[str, Any]:
        person = request.user
        answers, images = study.answers(person), study.images_for(person)

        def shown(image: int) -> object:
            if person == PICKER:
                return {"chosen": True} if image in answers.picked else None
            if (answer := answers.rankings.get(image)) is None:
                return None
            return dict(answer) | {
                "ranks": [answer.ranks[k] for k in study.methods_for(person, image)]
            }

        return {
            "is_picker": person == PICKER,
            "is_final": answers.is_final,
            "n_results": len(study.plan.methods),
            "answers": [shown(image) for image in images],
        }

    def panel(
        request: Request, item: int, slot: Annotated[int, Query(ge=PHOTO)], plain: bool = False
    ) -> Response:
        try:
            panel = drawn(request, item, slot, plain)
        except FileError as error:  # its message names a file, and so the method
            logging.getLogger("twigcut").warning(error)
            raise InputError("a picture is missing; tell the study's owner") from None
        return Response(as_file(panel, "PNG", compress_level=1), media_type="image/png")

    def drawn(request: Request, item: int, slot: int, plain: bool) -> Image.Image:
        image = image_at(request, item)
        methods, photo = study.methods_for(request.user, image), study.photo(image)
        if slot >= len(methods):
            raise InputError("there is no such result; reload the page")
        panel = Image.fromarray(photo)
        if slot != PHOTO:
            labels = study.truth(image) if slot == TRUTH else study.result(image, methods[slot])
            known = np.maximum(labels, 0)
            colours = label_colours(int(known.max()) + 1)
            pixels = colours[known] if plain else np.array(drawing.overlay(photo, known))
            pixels[labels < 0] = GREY
            panel = Image.fromarray(pixels)
        return panel

    def rank(request: Request, item: int, answer: Answer) -> None:
        require(request, is_picker=False)
        image = image_at(request, item)
        methods = study.methods_for(request.user, image)
        if len(answer.ranks) != len(methods):
            raise InputError("every result needs a rank")
        ranks = tuple(answer.ranks[methods.index(k)] for k in range(len(methods)))
        study.rank(request.user, image, Answer(ranks=ranks, difference=answer.difference))

    def pick(request: Request, item: int, choice: Pick) -> None:
        require(request, is_picker=True)
        study.pick([image_at(request, item)], choice.chosen)

    def finish(request: Request) -> None:
        require(request, is_picker=True)
        study.pick([], final=True)

    return server.Guard(
        server.application(
            Path(__file__).with_name("static") / "study.html",
            [overview, panel],
            [rank, pick, finish],
        ),
        address,
        study.person_of,
    )
