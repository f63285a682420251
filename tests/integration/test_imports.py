"""The direction of imports between modules."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sklearn_metaheur

ROOT = Path(sklearn_metaheur.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def iter_imports():
    """Yield each importing module, and the dotted name that it imports from this package."""
    for module, path in MODULES.items():
        package = module if path.stem == "__init__" else module.rpartition(".")[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((module, f"{source}.{alias.name}") for alias in node.names)


def get_subpackage(name):
    return f"{name}.".split(".")[1]


def test_no_private_import_crosses_subpackages():
    crossings = [pair for pair in iter_imports() if len(set(map(get_subpackage, pair))) > 1]
    assert crossings
    assert not [pair for pair in crossings if "._" in "." + pair[1].split(".", 2)[-1]]


@pytest.mark.parametrize("depth", [2, None], ids=["subpackages", "modules"])
def test_imports_have_no_cycle(depth):
    graph = {}
    for module, name in iter_imports():
        source = name if name in MODULES else name.rpartition(".")[0]
        importer, imported = (".".join(each.split(".")[:depth]) for each in (module, source))
        if importer != imported:
            graph.setdefault(importer, set()).add(imported)
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)  # raises on a cycle


def test_the_source_parses_as_python_3_12():
    for path in MODULES.values():
        assert ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 12)).body
