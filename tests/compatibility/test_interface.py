"""A program that was written against a release keeps working."""

import ast
import inspect
import json
import runpy
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

import skgaze as sg

HERE = Path(__file__).parent
# What docs/upgrading.md lists as removed.
REMOVED_PARAMETERS = {
    *("use_timestamps", "wide_angles", "discount_pursuit", "wrap_azimuth", "legacy"),
    *("stray_gaps", "stray_offsets", "kept_share", "heavy_noise", "kept_in_noise"),
    *("glance_s", "home_radius", "own_share", "doubt_of_few", "strayness", "freedom"),
}
REMOVED_METHODS = {
    "skgaze.SiteScorer.matcher",
    "skgaze.SiteScorer.widths",
    "skgaze.TailCalibrator.anew",
    "skgaze.TailCalibrator.rule",
}


def released(part):
    """Run a test with what each release had."""
    files = sorted(HERE.glob(f"*/{part}.json"))
    contents = [json.loads(file.read_text()) for file in files]
    return pytest.mark.parametrize(part, contents, ids=[file.parent.name for file in files])


@released("names")
def test_documented_and_pickled_names_are_found_where_they_were(names):
    assert [
        f"{module}.{name}"
        for module, held in names.items()
        for name in held
        if not hasattr(import_module(module), name)
    ] == []


def broken_calls(function, parameters):
    """Try the shortest call that a release allowed, and the longest by name and by position."""
    signature = inspect.signature(function)
    parameters = [parameter for parameter in parameters if parameter[0] not in REMOVED_PARAMETERS]
    named = [name for name, kind, _ in parameters if kind.endswith(("OR_KEYWORD", "KEYWORD_ONLY"))]
    placed = [name for name, kind, _ in parameters if kind.startswith("POSITIONAL")]
    needed = [name for name, _, required in parameters if required]
    try:
        signature.bind(**dict.fromkeys(needed))
        signature.bind(**dict.fromkeys(named))
        bound = signature.bind_partial(*placed).arguments
    except TypeError as error:
        return [str(error)]
    moved = [name for name in placed if bound.get(name) != name]
    kinds = {parameter.kind.name for parameter in signature.parameters.values()}
    return moved + [name for name, kind, _ in parameters if "VAR_" in kind and kind not in kinds]


@released("signatures")
def test_released_calls_still_fit(signatures):
    members = {name: resolve_name(name) for name in signatures.keys() - REMOVED_METHODS}
    broken = {
        name: broken_calls(members[name], parameters)
        for name, parameters in signatures.items()
        if parameters is not None and name in members
    }
    assert {name: faults for name, faults in broken.items() if faults} == {}


@released("commands")
def test_released_commands_keep_their_options(commands):
    today = runpy.run_path(str(HERE / "interface.py"))["commands"]()
    assert {
        name: {flag: today[name].get(flag) for flag in flags} for name, flags in commands.items()
    } == commands


def test_public_classes_and_functions_name_their_public_module():
    names = runpy.run_path(str(HERE / "interface.py"))["public_names"]()
    values = {name: resolve_name(name) for name in names if name != "skgaze.hookimpl"}
    assert [n for n, value in values.items() if f"{value.__module__}.{value.__name__}" != n] == []


def test_no_source_file_imports_a_module_that_only_old_pickles_may_name():
    stale = []
    for path in Path(sg.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                target = path.parents[node.level - 1].joinpath(*node.module.split("."))
                if not (target.with_suffix(".py").exists() or (target / "__init__.py").exists()):
                    stale.append(f"{path.name}: {node.module}")
    assert stale == []
