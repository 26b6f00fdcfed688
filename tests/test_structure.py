"""Imports run dashboard → analysis.figures → analysis.study | analysis.compare → analysis.*."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
WEB = ("dash", "flask", "flask_caching", "werkzeug", "waitress", "dashboard")
DRAWING = ("plotly", "analysis.figures", "analysis.commands")
HALVES = ("analysis.study", "analysis.compare")
FORBIDDEN = {
    "analysis/__init__.py": (*WEB, *DRAWING),
    "analysis/__main__.py": WEB,
    "analysis/commands": WEB,
    "analysis/figures": (*WEB, "analysis.commands"),
    "analysis/study": (*WEB, *DRAWING, "analysis.compare"),
    "analysis/compare": (*WEB, *DRAWING, "analysis.study"),
    "analysis": (*WEB, *DRAWING, *HALVES),
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    paths = list((ROOT / "analysis").rglob("*.py"))
    assert paths
    for path in paths:
        relative = path.relative_to(ROOT)
        banned = next(names for part, names in FORBIDDEN.items() if relative.is_relative_to(part))
        for name in imported(path):
            assert not f"{name}.".startswith(tuple(f"{b}." for b in banned)), (relative, name)


@pytest.mark.parametrize(
    ("module", "absent"),
    [("analysis.__main__", "plotly dash flask torch"), ("dashboard.__main__", "torch")],
)
def test_heavy_libraries_load_only_where_used(module, absent):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert module in loaded
    assert not set(absent.split()) & set(loaded)
