import inspect
import re
import shlex
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from typer.main import get_command

from twigcut import cli

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
API = PAGES["docs/api.md"]


def blocks(page, language):
    return "".join(re.findall(rf"(?s)```{language}\n(.*?)```", PAGES[page]))


def prose(page):
    return re.sub(r"(?s)```.*?```", "", PAGES[page])


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def commands(command, name):
    if not hasattr(command, "commands"):
        yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


COMMANDS = dict(commands(get_command(cli.app), "twigcut"))


def flags(command):
    """All spellings of each option."""
    options = [each for each in command.params if each.param_type_name == "option"]
    return [{*each.opts, *each.secondary_opts} for each in options]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_examples_run_and_their_assertions_hold(page, dataset, monkeypatch):
    code = blocks(page, "python")
    if re.search(r"(?m)^(import|from) .*\btorch\b", code) and not find_spec("torch"):
        pytest.skip("needs the extra torch")
    monkeypatch.chdir(dataset.parent)
    exec(code, {})


@pytest.mark.parametrize("page", [page for page in PAGES if "twigcut " in blocks(page, "sh")])
def test_the_command_lines_parse(page):
    for line in re.findall(r"(?m)^twigcut .*", blocks(page, "sh")):
        (name,) = (name for name in COMMANDS if f"{line} ".startswith(f"{name} "))
        words = shlex.split(re.sub(r"[][|]", "", line.removeprefix(name)), comments=True)
        COMMANDS[name].make_context(name, words)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / file).resolve() if file else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.relative_to(ROOT).as_posix()), link


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES if f"]({page})" not in PAGES["README.md"]] == ["README.md"]


@pytest.mark.parametrize("part", ["", ".losses", ".learn", ".study", ".torch"])
def test_the_reference_has_every_public_name_with_its_parameters(part):
    if part == ".torch" and not find_spec("torch"):
        pytest.skip("needs the extra torch")
    module = import_module(f"twigcut{part}")
    section = API.split(f"\n## `twigcut{part}`\n")[1].split("\n## ")[0]
    first_column = " ".join(re.findall(r"(?m)^\| (.*?) \|", section))
    listed = dict(re.findall(r"`(\w+)(\(.*?\))?`", first_column))
    public = {name: getattr(module, name) for name in module.__all__}
    assert set(listed) == {name for name, each in public.items() if not inspect.ismodule(each)}
    for name, call in listed.items():
        if call or inspect.isfunction(public[name]):
            named = re.findall(r"(?:\(|, )(\w+)", call)
            actual = list(inspect.signature(public[name]).parameters)
            assert named == actual[: len(named) if "**options" in call else None], name


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_every_command_with_its_options(name):
    (row,) = re.findall(rf"(?m)^\| `{name}\b.*", API)
    listed, options = set(re.findall(r"[` ](--?[a-z][\w-]*)", row)), flags(COMMANDS[name])
    assert all(spellings & listed for spellings in options)
    assert listed <= set().union(*options)
