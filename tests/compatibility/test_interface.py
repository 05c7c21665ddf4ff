"""A program that was written against a release keeps working."""

import inspect
import json
import runpy
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

HERE = Path(__file__).parent


def released(part):
    """Run a test with what each release had."""
    files = sorted(HERE.glob(f"*/{part}.json"))
    contents = [json.loads(file.read_text()) for file in files]
    return pytest.mark.parametrize(part, contents, ids=[file.parent.name for file in files])


@released("names")
def test_released_names_import_from_where_they_were(names):
    assert [
        f"{module}.{name}"
        for module, held in names.items()
        for name in held
        if not hasattr(import_module(module), name)
    ] == []


def broken_calls(function, parameters):
    """Try the shortest call that a release allowed, and the longest by name and by position."""
    signature = inspect.signature(function)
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
    members = {name: resolve_name(name) for name in signatures}
    broken = {
        name: broken_calls(members[name], parameters)
        for name, parameters in signatures.items()
        if parameters is not None
    }
    assert {name: faults for name, faults in broken.items() if faults} == {}


@released("commands")
def test_released_commands_keep_their_options(commands):
    today = runpy.run_path(str(HERE / "interface.py"))["commands"]()
    assert {
        name: {flag: today[name].get(flag) for flag in flags} for name, flags in commands.items()
    } == commands
