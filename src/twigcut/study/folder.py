"""A study's own folder: copies of what is shown, who takes part, and what they answered."""

import random
import secrets
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from .._utils.arrays import Ints
from ..errors import FileError, InputError
from ..io import drawing, output
from ..io.images import read_image
from ..io.masks import read_mask
from ..io.stored import Stored, read_stored, write_stored

MAX_METHODS = 12
PICKER = 0  # the number of the person who picks the images


class Person(Stored):
    name: str
    #: The secret in this person's link.
    token: str = Field(default_factory=lambda: secrets.token_urlsafe(18))


class Plan(Stored):
    format: Literal["twigcut-study"] = "twigcut-study"
    version: Literal[1] = 1
    methods: tuple[str, ...]
    images: tuple[str, ...]
    #: The picker, and then the raters.
    people: tuple[Person, ...] = Field(default_factory=lambda: (Person(name="picker"),))
    #: Seeds the orders in which things are shown, so no page may learn it.
    secret: str = Field(default_factory=secrets.token_hex)


class Answer(Stored):
    #: In the order of the plan's methods.
    ranks: tuple[Annotated[int, Field(ge=1, le=MAX_METHODS)], ...]
    difference: Literal[1, 2, 3]


class Answers(Stored):
    """One person's, by the number of the image."""

    format: Literal["twigcut-answers"] = "twigcut-answers"
    version: Literal[1] = 1
    rankings: dict[int, Answer] = Field(default_factory=dict)
    #: The picker's choice, and whether it is final.
    picked: tuple[int, ...] = ()
    is_final: bool = False


class Study:
    """It keeps nothing in memory, so raters can be invited while it is served."""

    def __init__(self, root: Path) -> None:
        self.root, self._locks = root, dict[int, threading.Lock]()

    @property
    def plan(self) -> Plan:
        if (plan := read_stored(self.root / "study.json", Plan)) is None:
            raise FileError(f"{self.root} is no study; make one with `twigcut study new`")
        return plan

    def save_plan(self, plan: Plan) -> None:
        write_stored(self.root / "study.json", plan)

    def invite(self, names: Sequence[str]) -> None:
        plan = self.plan
        known = {person.name for person in plan.people[1:]}
        new = (Person(name=name) for name in dict.fromkeys(names) if name not in known)
        self.save_plan(plan.model_copy(update={"people": (*plan.people, *new)}))

    def person_of(self, token: str) -> int | None:
        tokens = (person.token.encode() for person in self.plan.people)
        return next(
            (n for n, own in enumerate(tokens) if secrets.compare_digest(own, token.encode())), None
        )

    def answers(self, person: int) -> Answers:
        return read_stored(self.root / "answers" / f"{person}.json", Answers) or Answers()

    def images_for(self, person: int) -> list[int]:
        """In an order of this person's own. Raters get none until the picks are final."""
        plan, picks = self.plan, self.answers(PICKER)
        images = range(len(plan.images)) if person == PICKER else picks.picked * picks.is_final
        return random.Random(f"{plan.secret} {person}").sample(images, len(images))

    def methods_for(self, person: int, image: int) -> list[int]:
        """The method that this person sees in each slot."""
        n = len((plan := self.plan).methods)
        return random.Random(f"{plan.secret} {person} {image}").sample(range(n), n)

    def rank(self, person: int, image: int, answer: Answer) -> None:
        with self._lock_of(person):
            answers = self.answers(person)
            self._save(
                person, answers.model_copy(update={"rankings": answers.rankings | {image: answer}})
            )

    def pick(self, images: Sequence[int], chosen: bool = True, final: bool = False) -> None:
        with self._lock_of(PICKER):
            picks = self.answers(PICKER)
            picked = {*picks.picked, *images} if chosen else set(picks.picked) - set(images)
            if picks.is_final:
                raise InputError("the choice of images is final, since raters may have begun")
            if final and not picked:
                raise InputError("no image is picked; pick at least one")
            self._save(PICKER, Answers(picked=tuple(sorted(picked)), is_final=final))

    def keep_copies(
        self, image: int, pixels: np.ndarray, truth: Ints, results: Sequence[Ints]
    ) -> None:
        """Under numbers and saved anew, so that no name or note in a file tells a method."""
        output.write_picture(self._path(image, "photo"), drawing.shown(pixels))
        output.write_mask(self._path(image, "unknown"), truth < 0)
        for part, labels in [("truth", np.maximum(truth, 0)), *enumerate(results)]:
            output.write_mask(self._path(image, part), labels)

    def drop_classes(self, image: int, n_methods: int) -> None:
        for part in ("truth", *range(n_methods)):
            output.write_mask(self._path(image, part), read_mask(self._path(image, part)) > 0)

    def photo(self, image: int) -> np.ndarray:
        return read_image(self._path(image, "photo"))

    def truth(self, image: int) -> Ints:
        labels, unknown = (read_mask(self._path(image, part)) for part in ("truth", "unknown"))
        return np.where(unknown, -1, labels)

    def result(self, image: int, method: int) -> Ints:
        return read_mask(self._path(image, method))

    def _path(self, image: int, part: object) -> Path:
        return self.root / "pictures" / f"{image}-{part}.png"

    def _lock_of(self, person: int) -> threading.Lock:
        return self._locks.setdefault(person, threading.Lock())

    def _save(self, person: int, answers: Answers) -> None:
        write_stored(self.root / "answers" / f"{person}.json", answers)
