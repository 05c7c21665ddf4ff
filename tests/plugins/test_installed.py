import sys

import pytest
from click.testing import CliRunner

import skgaze as sg
from skgaze.cli import main
from skgaze.exceptions import PluginWarning
from skgaze.plugins._registry import _installed

OFFERS_TAXI = """
import skgaze
@skgaze.hookimpl
def skgaze_metrics():
    return {"taxi": lambda start, end: abs(end - start).sum(axis=1)}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Write a package's files as pip would."""
    modules = []

    def write(package, source):
        module = package.replace("-", "_")
        modules.append(module)
        (tmp_path / f"{module}.py").write_text(source)
        info = tmp_path / f"{module}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[skgaze]\nplugin = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)
        _installed.cache_clear()

    yield write
    _installed.cache_clear()
    for module in modules:
        sys.modules.pop(module, None)


def length(metric):
    return sg.StepLengths(metric).fit_transform([[[0, 0], [3, 4]]])[0][0]


@pytest.mark.parametrize(
    "source", ["import no_such_module", OFFERS_TAXI.replace("skgaze_metrics", "skgaze_metric")]
)
def test_a_broken_plugin_gives_one_warning_and_the_rest_work(install, source):
    install("gaze-broken", source)
    install("gaze-taxi", OFFERS_TAXI)
    with pytest.warns(PluginWarning, match="gaze-broken") as caught:
        lengths = [length("taxi"), length("euclidean")]
    assert len(caught) == 1
    assert lengths == [7, 5]


def test_two_claims_to_one_name_give_an_error_that_names_both(install):
    install("gaze-one", OFFERS_TAXI)
    install("gaze-two", OFFERS_TAXI)
    with pytest.raises(ValueError, match=r"(?=.*gaze-one)(?=.*gaze-two)"):
        length("taxi")
    assert length("euclidean") == 5
    assert CliRunner().invoke(main, ["plugins"]).output.count("conflict") == 2


def test_the_command_lists_each_name_with_its_package(install):
    install("gaze-taxi", OFFERS_TAXI)
    rows = [line.split() for line in CliRunner().invoke(main, ["plugins"]).output.splitlines()]
    assert ["metric", "taxi", "gaze-taxi"] in rows
    assert ["detector", "judd", "skgaze"] in rows


def test_an_installed_distribution_is_listed_and_fitted(install):
    source = OFFERS_TAXI.replace("skgaze_metrics", "skgaze_distributions").partition("return")[0]
    install("gaze-half", source + "import scipy.stats; return {'half': scipy.stats.halfnorm}")
    fits = sg.DistributionFitter("half", location=0.0, min_steps=2).fit_transform([[1, 7]])
    assert (fits.family.name, fits[0, 0]) == ("half", pytest.approx(5, rel=1e-3))
    assert "gaze-half" in CliRunner().invoke(main, ["plugins"]).stdout
