"""The code in the README and the manual runs, and the reference is complete."""

import ast
import inspect
import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from skgaze.cli import main

DOCS = Path(__file__).parent
ROOT = DOCS.parent
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *sorted(DOCS.glob("guides/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
BLOCK = re.compile(r"^(<!-- not run: .+? -->\n)?```(\S*)[^\n]*\n((?s:.*?))^```", re.M)
REFERENCE = (DOCS / "api.rst").read_text()
LISTED = set(re.findall(r"^   ~?(skgaze\.[\w.]+)$", REFERENCE, re.M))
NAMESPACES = set(re.findall(r"^   \* - ``(skgaze[\w.]*)``$", REFERENCE, re.M))
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(import_module, NAMESPACES)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


def over(paths):
    """Run a test for each of these files."""
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(ROOT)))


def blocks(page):
    """List the language and the text of each block, and whether it runs."""
    found = BLOCK.findall(page.read_text())
    return [(kind, text, kind in ("python", "sh") and not skip) for skip, kind, text in found]


def commands(text):
    """Split a shell block into its commands."""
    return [line for line in text.replace("\\\n", " ").splitlines() if line.strip()]


def as_python(kind, text):
    """Turn a shell block into Python that runs it and checks each exit status."""
    if kind == "python" and '__name__ == "__main__"' in text:
        # Its workers import the script, which must not run the page's other blocks again.
        write = f"__import__('pathlib').Path('script.py').write_text({text!r})\n"
        return write + as_python("sh", "python script.py")
    if kind == "python":
        return text
    lines = []
    for command in commands(text):
        status = int(found[1]) if (found := re.search(r"#.*exit status (\d+)", command)) else 0
        call = f"__import__('subprocess').call({command!r}, shell=True)"
        lines.append(f"assert {call} == {status}, {command!r}\n")
    return "".join(lines)


@over([page for page in PAGES if any(runs for *_, runs in blocks(page))])
def test_the_code_runs(path, tmp_path):
    """Run a page's blocks in order, as one script in an empty folder."""
    script = "\n".join(as_python(kind, text) for kind, text, runs in blocks(path) if runs)
    (tmp_path / "page.py").write_text(script)
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": programs, "MPLBACKEND": "agg"}
    assert subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=env).returncode == 0


@over(PAGES)
def test_commands_and_their_options_exist(path):
    """Check the blocks that cannot run too, and that no shell block escapes by its language."""
    assert not {"console", "bash", "shell", ""} & {kind for kind, *_ in blocks(path)}
    for line in (line for kind, text, _ in blocks(path) if kind == "sh" for line in commands(text)):
        words, command = shlex.split(line, comments=True), main
        if words[:1] == ["skgaze"]:
            for word in words[1:]:
                if word.startswith("--"):
                    known = {name for p in command.params for name in p.opts + p.secondary_opts}
                    assert word.partition("=")[0] in {"--help", *known}, line
                elif hasattr(command, "commands"):
                    command = command.commands[word]


def names_used(source):
    """Find the dotted names of skgaze that a program imports or looks up."""
    nodes, bound = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            bound |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            bound |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    used = set(bound.values())
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, *rest = re.match(r"[\w.]*", ast.unparse(node))[0].split(".")
            used.add(".".join([bound.get(first, ""), *rest]))
    return {name for name in used if name.partition(".")[0] == "skgaze"}


@over(PAGES + EXAMPLES)
def test_only_public_names_are_used(path):
    """Each name is a public namespace, a public name or an attribute of one."""
    source = path.read_text()
    if path.suffix == ".md":
        source = "\n".join(text for kind, text, _ in blocks(path) if kind == "python")
    public = tuple(f"{name}." for name in [*PUBLIC, "skgaze.__version__"])
    assert {n for n in names_used(source) - NAMESPACES if not f"{n}.".startswith(public)} == set()


def test_the_reference_lists_exactly_the_public_names():
    """An object that two namespaces export is listed under one of its names."""
    assert LISTED - set(PUBLIC) == set()
    listed = [PUBLIC[name] for name in LISTED]
    assert {name for name, value in PUBLIC.items() if value not in listed} == set()


def test_the_readme_links_every_page():
    """Its links lead to files, and its tables miss no page."""
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", (ROOT / "README.md").read_text())
    assert [target for target in targets if not (ROOT / target).exists()] == []
    assert set(PAGES[1:]) - {ROOT / target for target in targets} == {DOCS / "index.md"}
