"""Imports point one way, and the module paths of earlier releases still import."""

import ast
from importlib import import_module
from pkgutil import resolve_name

import pytest

from tests.support import ROOT
from turntrack.aliases import MOVED, RELOCATED

# A layer may import itself and those in the rows above it.
LAYERS = [
    ["aliases"],
    ["core"],
    ["runtime"],
    ["intake"],
    ["models"],
    ["alerts"],
    ["step"],
    ["tracker"],
    ["charts", "rows"],
    ["files", "kafka", "monitor"],
    ["training"],
    ["cli", "__init__"],
    ["__main__"],
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}
BETWEEN_PEERS = {("monitor", "kafka")}
SOURCES = [*(ROOT / "stream/turntrack").rglob("*.py"), *(ROOT / "training/turntrack_training").rglob("*.py")]


def module_of(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts[1:])


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer_of(module):
    package, *rest = module.split(".")
    if package == "turntrack":
        return rest[0] if rest else "__init__"
    return "training" if package == "turntrack_training" else None


def test_imports_point_one_way():
    wrong = []
    for file in SOURCES:
        own = layer_of(module_of(file))
        for imported in imports_of(file):
            other = layer_of(imported)
            if other not in (None, own) and RANKS[other] >= RANKS[own] and (own, other) not in BETWEEN_PEERS:
                wrong.append(f"{module_of(file)} imports {imported}")
    assert wrong == []


def test_what_runs_live_never_imports_torch():
    live = [file for file in SOURCES if layer_of(module_of(file)) != "training"]
    assert [file for file in live if any(name.startswith("torch") for name in imports_of(file))] == []


def test_the_source_uses_no_old_path():
    old = tuple(f"{path}." for path in MOVED)
    assert [name for file in SOURCES for name in imports_of(file) if f"{name}.".startswith(old)] == []


@pytest.mark.parametrize("name", (ROOT / "tests/stored/modules.txt").read_text().split())
def test_a_released_module_path_gives_the_module_that_took_its_place(name):
    module = import_module(name)
    assert module.__name__ == MOVED.get(name, name)
    assert module is import_module(module.__name__)


@pytest.mark.parametrize("module", RELOCATED)
def test_a_name_that_left_its_module_is_still_found_there(module):
    for name, home in RELOCATED[module].items():
        assert getattr(import_module(module), name) is resolve_name(home)
    assert not hasattr(import_module(module), "never_there")
