"""Imports point one way."""

import ast

from tests.support import ROOT

# A layer may import itself and those in the rows above it.
LAYERS = [
    ["core"],
    ["runtime"],
    ["intake"],
    ["phrases"],
    ["models"],
    ["alerts"],
    ["step"],
    ["tracker"],
    ["charts", "rows", "history", "notify", "llm"],
    ["files", "kafka", "monitor"],
    ["audio"],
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
