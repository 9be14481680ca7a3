"""The editor's routes."""

import functools
import secrets
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from .._web import server
from ..errors import InputError
from ..io import drawing
from ..io.classes import HexColour, LabelClass
from ..io.output import encoded, mask_picture
from ..models import Model, load_model
from . import rendering
from .learning import Learner, Status
from .project import Project
from .record import ClassNumber, Record
from .session import Action, ImageSession, Method
from .sessions import ImageSessions

MAX_UPLOAD = 1 << 30
Setting = Annotated[float, Query(ge=-10, le=10)]


class Posted(BaseModel):
    #: Unique, so that the page may send it again when no answer came.
    request: str = Field(max_length=64)
    revision: int
    #: The hash of the pixels that the page showed.
    image: str | None = None
    model: str
    marked_only: bool = False
    action: Action


class Class(BaseModel):
    #: By default its position in the list, from 1.
    number: ClassNumber | None = None
    name: str = Field(max_length=1000)
    colour: HexColour


class Classes(BaseModel):
    """Those to change or add. The others stay as they are."""

    classes: tuple[Class, ...] = Field(min_length=1)


class Editor:
    """Each public method is a route."""

    def __init__(self, project: Project, first_model: str) -> None:
        self._project, self._given = project, {}
        if first_model not in project.models:
            self._given = {Path(first_model).name: first_model}
        self._first_model = next(iter(self._given), first_model)
        self._model = functools.lru_cache(4)(self._load)
        self._thumbnails = threading.Semaphore(1)  # they must not crowd out the solver
        self._learner = Learner(project)
        # A bad model or project file is refused now, and not in the page.
        self._sessions = ImageSessions(project, self._method(self._first_model))
        project.settings, project.classes  # noqa: B018

    def overview(self) -> dict[str, Any]:
        self._project.follow_files()
        project, settings = self._project, self._project.settings
        started, proposed = map(project.names_in, ("records", "proposals"))
        done = project.names_in("masks") - project.names_in("reopened")

        def status(name: str) -> str:
            if name in started:
                return "done" if name in done else "started"
            if project.entries[name].mask:
                return "mask"
            return "proposed" if name in proposed else "new"

        return {
            "folder": str(project.folder.resolve()),
            "images": [
                {"name": name, "status": status(name), "doubt": settings.doubts.get(name)}
                for name in project.entries
            ],
            "classes": self._shown_classes([1, project.top_label]),
            "models": [*project.models, *self._given],
            "model": self._first_model,
        }

    def state(self, name: str) -> dict[str, Any]:
        session = self._sessions.fresh(name)
        return self._summary(session, session.reread())

    def act(self, name: str, posted: Posted) -> dict[str, Any]:
        session = self._sessions[name]
        if posted.image not in (None, session.fingerprint.pixels):
            raise InputError(f"{name} has become another image; reload the page")
        record, was_current = session.apply(
            posted.action,
            posted.request,
            posted.revision,
            functools.partial(self._method, posted.model, posted.marked_only),
        )
        return self._summary(session, record) | {"was_stale": not was_current}

    def mask(
        self, name: str, model: str, marked_only: bool = False, preview: bool = False
    ) -> Response:
        session = self._sessions[name]
        mask = (session.preview if preview else session.mask)(self._method(model, marked_only))
        return Response(rendering.stencil(mask), media_type="image/png")

    def finished(self, name: str) -> Response:
        session = self._sessions[name]
        classes = self._project.classes
        return Response(
            rendering.finished(session.record.state, session.shape, classes), media_type="image/png"
        )

    def given_seeds(self, name: str) -> Response:
        session = self._sessions[name]
        seeds = session.record.state.draft.model_copy(update={"strokes": ()}).seeds(session.shape)
        return Response(rendering.strokes(seeds), media_type="image/png")

    def image(
        self, name: str, brightness: Setting = 0, contrast: Setting = 0, gamma: Setting = 0
    ) -> Response:
        table = rendering.tones(brightness, contrast, gamma)
        image = self._sessions[name].canvas.image
        content, media_type = rendering.display(image, table, self._read_profile(name))
        return Response(content, media_type=media_type)

    def thumbnail(self, name: str) -> Response:
        with self._thumbnails:
            content = rendering.thumbnail(self._project.image(name), self._read_profile(name))
        return Response(
            content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"}
        )

    def download(
        self,
        name: str,
        model: str,
        what: Literal["mask", "objects", "cutout"],
        marked_only: bool = False,
    ) -> Response:
        session = self._sessions[name]
        labels = session.labels(self._method(model, marked_only), by_class=what != "objects")
        if what == "cutout":
            view = drawing.cut_out(self._project.entry(name).open_image(), labels > 0)
        else:
            view = mask_picture(labels, 256 if what == "objects" else self._project.classes.top + 1)
        return Response(encoded(view), media_type="image/png")

    def set_classes(self, posted: Classes) -> None:
        self._project.save_classes(
            LabelClass(number=each.number or k, name=each.name, colour=each.colour)
            for k, each in enumerate(posted.classes, 1)
        )

    async def add_image(self, name: str, request: Request) -> dict[str, str]:
        if int(request.headers.get("content-length", 0)) > MAX_UPLOAD:
            raise InputError(f"{name} is larger than 1 GB; copy it into the folder and start again")
        return {"name": await run_in_threadpool(self._project.add, name, await request.body())}

    def model(self, model: str) -> dict[str, bool]:
        return {"is_interrupted": self._model(model).is_interrupted}

    def training(self) -> Status:
        return self._learner.status

    def train(self, model: str) -> Status:
        self._learner.start(self._model(model))
        return self._learner.status

    def _read_profile(self, name: str) -> bytes | None:
        return self._project.entry(name).open_image().header.rgb_profile

    def _method(self, model: str, marked_only: bool = False) -> Method:
        return Method(self._model(model), marked_only)

    def _load(self, name: str) -> Model:
        models = self._project.models | self._given
        if name not in models:
            raise InputError(f"there is no model {name}; choose another")
        return load_model(models[name])

    def _shown_classes(self, used: Iterable[int]) -> list[dict[str, Any]]:
        """The listed classes, and those that are in use."""
        listed = self._project.classes
        unlisted = set(used).difference(each.number for each in listed.classes)
        return [
            {"number": each.number, "name": each.name, "colour": rendering.colour_of(each)}
            for each in listed.with_classes(map(listed.get, unlisted)).classes
        ]

    def _summary(self, session: ImageSession, record: Record) -> dict[str, Any]:
        state = record.state
        drafts = [state.draft, *(obj.draft for obj in state.pieces)]
        return {
            "image": session.fingerprint.pixels,
            "height": session.shape[0],
            "width": session.shape[1],
            "is_large": session.canvas.image.smaller is not None,
            "revision": record.revision,
            "can_undo": record.n_applied > 0,
            "can_redo": record.n_applied < len(record.steps),
            "done": state.done,
            "is_kept": state.draft.keep is not None,
            "has_given_seeds": state.draft.given is not None,
            "classes": self._shown_classes(each.class_number for each in drafts),
            "draft": state.draft.model_dump(exclude={"prior", "keep", "given"}),
            "objects": [
                obj.draft.model_dump(include={"number", "class_number"})
                | obj.mask.model_dump(exclude={"bits"})
                for obj in state.pieces
            ],
        }


def guarded(project: Project, model: str, address: server.Address, token: str) -> server.Guard:
    editor = Editor(project, model)
    reads = [
        editor.overview,
        editor.state,
        editor.mask,
        editor.finished,
        editor.given_seeds,
        editor.image,
        editor.thumbnail,
        editor.download,
        editor.model,
        editor.training,
    ]
    writes = [editor.act, editor.set_classes, editor.add_image, editor.train]
    app = server.application(Path(__file__).with_name("static") / "editor.html", reads, writes)
    return server.Guard(
        app, address, lambda given: secrets.compare_digest(given.encode(), token.encode()) or None
    )
