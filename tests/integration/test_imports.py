"""The direction of imports between modules."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import sklearn_metaheur

ROOT = Path(sklearn_metaheur.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def iter_runtime_nodes(node):
    """Yield the nodes of a syntax tree, except those under `if TYPE_CHECKING`."""
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from iter_runtime_nodes(child)


def iter_imports():
    """Yield each importing module, and the dotted name that it imports from this package."""
    for module, path in MODULES.items():
        package = module if path.stem == "__init__" else module.rpartition(".")[0]
        for node in iter_runtime_nodes(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = ""
                if isinstance(node, ast.ImportFrom):
                    prefix = resolve_name("." * node.level + (node.module or ""), package) + "."
                names = [prefix + alias.name for alias in node.names]
                yield from ((module, name) for name in names if name.startswith(ROOT.name))


def get_subpackage(name):
    return f"{name}.".split(".")[1]


def test_no_private_import_crosses_subpackages():
    crossings = [pair for pair in iter_imports() if len(set(map(get_subpackage, pair))) > 1]
    assert crossings
    assert not [pair for pair in crossings if "._" in "." + pair[1].split(".", 2)[-1]]


def test_subpackages_import_only_those_that_the_manual_lists():
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `(\w+)` \|.*\|(.*)\|$", page)
    allowed = {name: set(re.findall(r"`(\w+)`", cell)) for name, cell in rows}
    order = list(allowed)
    assert all(order.index(a) < order.index(b) for a in allowed for b in allowed[a])
    actual = {get_subpackage(module): set() for module in MODULES}
    for module, name in iter_imports():
        importer = get_subpackage(module)
        actual[importer] |= {get_subpackage(name)} - {importer, "_utils"}
    del actual[""]  # the top-level package
    assert actual == allowed


def test_modules_have_no_import_cycle():
    graph = {}
    for module, name in iter_imports():
        graph.setdefault(module, set()).add(name if name in MODULES else name.rpartition(".")[0])
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)  # raises on a cycle


def test_the_source_parses_as_python_3_12():
    for path in MODULES.values():
        assert ast.parse(path.read_text(encoding="utf-8"), feature_version=(3, 12)).body
