"""The Root System Markup Language (Lobet et al., 2015). Its points are x, y and perhaps z."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError
from xml.sax.saxutils import escape

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from ..._utils.arrays import Floats
from ..._utils.text import read_text
from ...errors import FileError
from ...skeleton.roots import Forest, Root, measure_arc
from ..scale import Scale

_NO_XML = re.compile("[^\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def read_rsml(path: Path) -> tuple[Forest, Scale | None]:
    """Read the roots as x, y and z, with the size of one step of those if the file states it."""
    try:
        document = ElementTree.fromstring(read_text(path).lstrip())
    except DefusedXmlException:
        raise FileError(
            f"{path} declares XML entities, which RSML has none of; remove them"
        ) from None
    except ParseError as error:
        raise FileError(f"{path} is no valid XML ({error}); export it again") from None
    for element in document.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if document.tag != "rsml" or document.find("scene") is None:
        raise FileError(f"{path} is no RSML, as it has no <rsml> with a <scene>; export it as RSML")
    try:
        return Forest(tuple(_read_roots(document))), _read_scale(document)
    except ValueError as error:
        raise FileError(f"{path} {error}; mend that, or export it again") from None


def _read_roots(document: Element) -> Iterator[Root]:
    plants = enumerate(document.findall("scene//plant"))
    waiting = [(each, -1, tree) for tree, plant in plants for each in plant.findall("root")][::-1]
    n_roots = 0
    while waiting:
        element, parent, tree = waiting.pop()
        # Where the polyline is lacking, a spline's points lie on the root too.
        lines = element.findall("geometry/polyline") + element.findall("geometry/*")
        if found := next(filter(None, (line.findall("point") for line in lines)), None):
            points = np.array(
                [[_number(p.get(a, "0" if a == "z" else None), a) for a in "xyz"] for p in found]
            )
            yield Root(points, _read_widths(element, points), parent, tree)
            parent, n_roots = n_roots, n_roots + 1
        waiting += [(each, parent, tree) for each in element.findall("root")[::-1]]


def _read_widths(root: Element, points: Floats) -> Floats:
    for function in root.findall("functions/*"):
        samples = function.findall("sample")
        if function.get("name", "").lower() != "diameter" or not samples:
            continue
        values = [_number(each.get("value", each.text), "diameter") for each in samples]
        along = measure_arc(points)
        if function.get("domain") == "length":
            positions = np.array([_number(each.get("position"), "position") for each in samples])
        elif function.get("domain") == "uniform":
            positions = np.linspace(0, along[-1], len(values))
        else:
            return np.array((values + [np.nan] * len(points))[: len(points)])
        along = along[-1] - along if function.get("origin") == "tip" else along
        return np.interp(along, np.sort(positions), np.take(values, positions.argsort()))
    return np.full(len(points), np.nan)


def _read_scale(document: Element) -> Scale | None:
    unit = document.findtext("metadata/unit", "").strip()
    resolution = document.findtext("metadata/resolution", "").strip()
    # With any other resolution the points are pixels, as the format prescribes.
    if re.fullmatch(r"1([.,]0*)?", resolution) and not re.match("(?i)pix|px|$", unit):
        return Scale.of_unit(unit)
    return Scale()


def _number(text: str | None, name: str) -> float:
    try:
        # .NET writes the decimal comma of the user's language, and never groups digits.
        number = float((text or "").replace(",", "."))
    except ValueError:
        number = np.nan
    if not np.isfinite(number):
        raise ValueError(
            f"gives {name} as {text!r}, which is no number" if text else f"lacks {name}"
        )
    return number


def format_rsml(forest: Forest, unit: str, resolution: float, image: str) -> str:
    """Write roots whose points are x, y and perhaps z, of which `resolution` make one `unit`."""
    name = escape(_NO_XML.sub("?", image))
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        "<rsml>",
        "<metadata>",
        "  <version>1</version>",
        f"  <unit>{'pixel' if unit == 'px' else escape(unit)}</unit>",
        f"  <resolution>{_decimal(resolution, 12)}</resolution>",
        f"  <last-modified>{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}</last-modified>",
        "  <software>twigcut</software>",
        "  <user></user>",
        f"  <file-key>{name}</file-key>",
        f"  <image><name>{name}</name></image>",
        "</metadata>",
        "<scene>",
    ]
    children: list[list[int]] = [[] for _ in range(len(forest.roots) + 1)]
    for k, root in enumerate(forest.roots):
        children[root.parent].append(k)
    for tree, firsts in groupby(children[-1], lambda k: forest.roots[k].tree):
        lines.append(f'<plant id="{tree + 1}">')
        waiting: list[int | None] = [*reversed([*firsts])]  # None closes a root
        while waiting:
            if (index := waiting.pop()) is None:
                lines.append("</root>")
            else:
                lines += _format_root(forest.roots[index], index + 1)
                waiting += [None, *children[index][::-1]]
        lines.append("</plant>")
    return "\n".join([*lines, "</scene>", "</rsml>", ""])


def _format_root(root: Root, number: int) -> Iterator[str]:
    yield f'<root id="{number}" label="{"primary" if root.parent < 0 else "lateral"}">'
    yield "  <geometry><polyline>"
    for point in root.points.tolist():
        pairs = (f'{axis}="{_decimal(x)}"' for axis, x in zip("xyz", point, strict=False))
        yield f"    <point {' '.join(pairs)}/>"
    yield "  </polyline></geometry>"
    if np.isfinite(root.widths).all():
        yield '  <functions><function name="diameter" domain="polyline">'
        yield from (f'    <sample value="{_decimal(width, 4)}"/>' for width in root.widths)
        yield "  </function></functions>"


def _decimal(number: float, digits: int = 7) -> str:
    """Format with no exponent, which the schema's decimals may not have."""
    return np.format_float_positional(number, digits, fractional=False, trim="-")
