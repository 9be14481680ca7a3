"""The step that each of the editor's commands makes."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from .._utils.arrays import Mask
from .._utils.limits import MAX_LABELS
from ..errors import InputError
from ..io.stored import Stored
from ..models import Model
from .record import Change, Draft, FinishedObject, Region, State


class Command(Stored):
    kind: Literal[
        "undo", "redo", "class", "accept", "tighten", "clear", "finish", "reopen", "remove", "done"
    ]
    #: Of the class, or of the finished object.
    number: int = Field(default=0, ge=0)


class Situation(NamedTuple):
    """What the user saw when giving a command."""

    state: State
    model: Model
    #: Gives the draft's mask. That takes a cut, which not every command needs.
    mask: Callable[[], Mask]


def change_for(command: Command, seen: Situation) -> Change:
    """Undo and redo are no steps, and have no change."""
    return _CHANGES[command.kind](seen, command.number)


def _set_class(seen: Situation, number: int) -> Change:
    if not 1 <= number <= MAX_LABELS:
        raise InputError(f"there is no class {number}; choose 1 to {MAX_LABELS}")
    draft = seen.state.draft.model_copy(update={"class_number": number})
    return Change(draft=draft, done=seen.state.done)


def _accept(seen: Situation, _: int) -> Change:
    return Change(draft=_with_strokes_only(seen.state.draft, keep=Region.of(seen.mask())))


def _tighten(seen: Situation, _: int) -> Change:
    if not seen.model.predictor.accepts_prior:
        raise InputError("this model cannot tighten a mask; choose default or sam")
    return Change(draft=_with_strokes_only(seen.state.draft, prior=Region.of(seen.mask())))


def _clear(seen: Situation, _: int) -> Change:
    # An empty kept mask also stops a model that needs no hints.
    keep = None if seen.model.needs_hints else Region.of(np.zeros((1, 1), bool))
    draft = seen.state.draft
    return Change(draft=Draft(number=draft.number, class_number=draft.class_number, keep=keep))


def _finish(seen: Situation, _: int) -> Change:
    added = _finished(seen)
    number = max((obj.draft.number for obj in (*seen.state.pieces, *added)), default=0) + 1
    following = Draft(number=number, class_number=seen.state.draft.class_number)
    return Change(draft=following, added=added)


def _mark_done(seen: Situation, number: int) -> Change:
    return _finish(seen, number).model_copy(update={"done": True})


def _reopen(seen: Situation, number: int) -> Change:
    draft = _find_object(seen.state, number).reopened()
    return Change(draft=draft, removed=(number,), added=_finished(seen))


def _remove(seen: Situation, number: int) -> Change:
    _find_object(seen.state, number)
    return Change(draft=seen.state.draft, removed=(number,))


_CHANGES: dict[str, Callable[[Situation, int], Change]] = {
    "class": _set_class,
    "accept": _accept,
    "tighten": _tighten,
    "clear": _clear,
    "finish": _finish,
    "done": _mark_done,
    "reopen": _reopen,
    "remove": _remove,
}


def _find_object(state: State, number: int) -> FinishedObject:
    for obj in state.pieces:
        if obj.draft.number == number:
            return obj
    raise InputError(f"there is no object {number}; reload the page")


def _finished(seen: Situation) -> tuple[FinishedObject, ...]:
    """The draft as a finished object, unless its mask is empty."""
    mask, draft = seen.mask(), _with_strokes_only(seen.state.draft)
    return (FinishedObject(draft=draft, mask=Region.of(mask)),) if mask.any() else ()


def _with_strokes_only(
    draft: Draft, prior: Region | None = None, keep: Region | None = None
) -> Draft:
    """Without its box and masks, which a new one may replace."""
    return draft.model_copy(update={"box": None, "prior": prior, "keep": keep})
