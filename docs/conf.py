"""Sphinx settings."""

import skgaze

project = "skgaze"
release = skgaze.__version__
copyright = "the skgaze developers"
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates", "sg_execution_times.rst"]
templates_path = ["_templates"]
html_theme = "furo"
myst_heading_anchors = 3
default_role = "py:obj"

autodoc_typehints = "none"
numpydoc_show_class_members = False
# Each public name needs a docstring that lists exactly its parameters.
numpydoc_validation_checks = {"GL08", "PR01", "PR02"}
# Records list their fields as attributes, read documents its **options, and hookimpl is pluggy's.
numpydoc_validation_exclude = {
    r"\.(Recording|Identification|Source|ReadOptions|Study|Mixture|read|hookimpl)$",
    r"\.(Inspection|Comparison|Protection|Benchmark)$",
    r"\.StoredRecordings\.",  # Its methods show the docstrings of those that they override.
}

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": ".",
    "download_all_examples": False,
    "write_computation_times": False,
}


def _skip_inherited_from_scikit_learn(app, what, name, member, skip, options):
    """Their docstrings link into scikit-learn's own manual."""
    module = getattr(member, "__module__", None) or "skgaze"
    return True if what == "class" and not module.startswith("skgaze") else None


def setup(app):
    """Connect the hooks."""
    app.connect("autodoc-skip-member", _skip_inherited_from_scikit_learn)
