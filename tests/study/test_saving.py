import csv
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import skgaze as sg
from skgaze.reports import read_fits, summarize_study, write_study
from skgaze.study import conclusions


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(study, folder, source="Data: <i>.csv.", notes=["From <i>reading."])
    return folder


def test_the_report_holds_every_figure_and_note_as_text(folder, study):
    html = (folder / "report.html").read_text(encoding="utf-8")
    assert html.count('<img src="data:image/svg+xml') == 17
    assert [len(list(folder.glob(f"figure*.{kind}"))) for kind in ("png", "svg")] == [17, 17]
    assert "<b>" not in html
    assert "<i>" not in html
    for text in (*study.fits["observer"].unique(), *study.notes, "From <i>reading.", "simulated"):
        assert text in unescape(html)
    assert f">{study.tables['r2'].iloc[0, 2]:.4f}<" in html


def test_each_experiment_opens_with_its_conclusion_and_a_quick_run_says_so(folder, study):
    html = (folder / "report.html").read_text(encoding="utf-8")
    found = conclusions(study)
    assert len(re.findall(r"</h2>\s*<dl>", html)) == len(found) == 14
    for text in (*found["paper"], *found["here"], "arXiv:1406.6201", "(quick run)</title>"):
        assert text in unescape(html)
    assert "quick run" in summarize_study(study)
    assert "quick run" not in summarize_study(replace(study, plan=sg.study.Plan()))
    assert all(b"quick run" in path.read_bytes() for path in folder.glob("*.svg"))


def test_figures_are_numbered_in_order(folder):
    html = (folder / "report.html").read_text(encoding="utf-8")
    captions = re.findall(r"<figcaption>Figures? (\d+)(?: and (\d+))?", html)
    assert [int(number) for pair in captions for number in pair if number] == list(range(1, 20))


def test_no_table_holds_a_formula(folder, study):
    assert {path.stem for path in folder.glob("*.csv")} == {"fits", *study.tables}
    for path in folder.glob("*.csv"):
        with path.open(newline="") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)


def test_saved_fits_give_the_same_tables(folder, study, run, monkeypatch):
    fits = read_fits(folder / "fits.csv")
    assert_frame_equal(fits, study.fits, check_exact=True)
    monkeypatch.delattr("skgaze.study._fits.fit_table")
    for name, table in run(fits, plan=study.plan).tables.items():
        assert_frame_equal(table, study.tables[name], check_exact=True)


def test_a_broken_table_of_fits_is_named(folder, tmp_path):
    (tmp_path / "cut.csv").write_bytes((folder / "fits.csv").read_bytes().rpartition(b",")[0])
    with pytest.raises(ValueError, match=r"cut\.csv is not a whole CSV table"):
        read_fits(tmp_path / "cut.csv")


def test_mit1003_is_set_beside_the_published_r2_and_replaces_an_earlier_study(
    run, tmp_path, monkeypatch
):
    monkeypatch.setattr("skgaze.plots.image_bytes", lambda figure, kind: b"")  # Slow.
    walks = np.random.default_rng(0).exponential(9, size=(2006, 4, 2))
    walks[:, 3] = walks[:, 2]
    metadata = pd.DataFrame({"observer": ["jw", "kae"] * 1003, "dataset": "MIT1003"})
    metadata["stimulus"] = metadata.index // 2
    study = run(sg.Recordings.from_arrays(walks, metadata=metadata), detector="none")
    published = study.tables["published_r2"].set_index(["observer", "n_stimuli"])
    assert published.loc[("kae", 500), "published"] == 0.9952
    assert re.search(r"euclidean +50 +0\.\d{4} +0\.9912", summarize_study(study))

    for name in ("report.html", "figure02_scanpaths.png", "mine.txt"):
        (tmp_path / name).write_text("earlier")
    with pytest.raises(FileExistsError):
        write_study(study, tmp_path)
    report = write_study(run(study.fits), tmp_path, overwrite=True)
    html = report.read_text(encoding="utf-8")
    assert ">0.9952<" in html
    assert ("exactly zero" in html, "share of scale" in html) == (True, False)  # No table of zeros.
    assert not (tmp_path / "figure02_scanpaths.png").exists()  # It was of the earlier study.
    assert (tmp_path / "mine.txt").read_text() == "earlier"
