import csv
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import skgaze as sg
from skgaze import evaluation as ev
from skgaze.cli import main
from skgaze.reports._tables import as_latex, as_markdown

NAME = "<b>$x_1$|50%&[a]"
QUERIES = ["--enrol", "session == 'day0'", "--probe", "session == 'day1'", "--unit", "deg"]


@pytest.fixture(scope="module")
def gaze():
    return sg.datasets.simulate_observers(4, 2, n_sessions=2, random_state=0).to_unit("deg")


@pytest.fixture(scope="module")
def data(gaze, tmp_path_factory):
    path = tmp_path_factory.mktemp("benchmark") / "gaze.parquet"
    gaze.to_frame().replace({"observer": {"sim0": "=1+1"}}).to_parquet(path)
    return path


def call(*arguments):
    return CliRunner().invoke(main, ["benchmark", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def written(data):
    folder = data.parent / "out"
    sweeps = ["--probe-ms", "inf", "--probe-ms", 2000, "--noise-deg", 0, "--noise-deg", 0.1]
    model = f"{NAME}=skgaze:make_noise_pipeline"
    done = call(data, *QUERIES, *sweeps, "--model", model, "--json", "--output", folder)
    assert done.exit_code == 0, done.output
    return folder, json.loads(done.stdout)


def test_the_command_gives_the_pretrained_gallerys_own_answers(written, gaze):
    first, later = (gaze.query(f"session == 'day{day}'") for day in (0, 1))
    gallery = sg.Gallery.pretrained().enrol(first, first.metadata["observer"])
    y, scores = later.metadata["observer"], gallery.score_all(later)
    folder, figures = written
    assert figures["rank1"] == (gallery.predict(later) == y).mean()
    assert figures["eer"] == pytest.approx(ev.equal_error_rate(y, scores))
    claims = pd.read_csv(folder / "scores.csv")
    np.testing.assert_allclose(claims["score"][:32], scores.ravel(), rtol=1e-4, atol=1e-4)


def test_the_raw_scores_give_the_table_again(written):
    claims, table = (pd.read_csv(written[0] / f"{name}.csv") for name in ("scores", "table"))
    groups = claims.groupby(["model", "probe_ms", "noise_deg"], sort=False)
    again = [ev.min_cllr(part["genuine"], part["score"]) for _, part in groups]
    assert again == pytest.approx(table["min_cllr"].tolist())
    assert len(again) == 6
    assert (claims["genuine"] == (claims["observer"] == claims["candidate"])).all()


def test_the_folder_has_vector_figures_and_names_stay_text(written):
    folder = written[0]
    for name in ("det", "open_set", "cmc", "errors_by_person", "durations", "noise"):
        pdf, svg = ((folder / f"{name}.{kind}").read_bytes() for kind in ("pdf", "svg"))
        assert pdf.startswith(b"%PDF")
        assert not re.search(rb"/Subtype /(Image|Type3)|<image", pdf + svg)
    page = (folder / "report.html").read_text()
    assert (page.count("<img"), "<b>" in page, "&lt;b&gt;$x_1$" in page) == (6, False, True)
    assert "session == &#39;day0&#39;" in page
    for path in folder.glob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")]
    assert r"\<b\>\$x\_1\$\|50%\&\[a\]" in (folder / "table.md").read_text()
    assert r"\$x\_1\$\textbar{}50\%\&" in (folder / "differences.tex").read_text()


def test_an_earlier_benchmark_is_replaced_only_on_request_and_then_wholly(written, data, tmp_path):
    folder = shutil.copytree(written[0], tmp_path / "out")
    (folder / "mine.txt").write_text("kept")
    refused = call(tmp_path / "absent.csv", *QUERIES, "--output", folder)
    assert (refused.exit_code, "earlier result" in refused.output) == (1, True)
    done = call(data, *QUERIES, "--pool", "session", "--output", folder, "--overwrite")
    assert "4 people gave 4 probes" in done.stdout
    assert not [*folder.glob("noise.*"), *folder.glob("differences.*")]
    assert (folder / "mine.txt").read_text() == "kept"


def test_a_gallery_file_is_a_model(written, data, tmp_path):
    sg.Gallery.pretrained().save(tmp_path / "own.gallery")
    done = call(data, *QUERIES, "--no-built-in", "--model", tmp_path / "own.gallery", "--json")
    found = json.loads(done.stdout)
    assert (found["model"], found["cllr"]) == ("own", pytest.approx(written[1]["cllr"]))


def test_the_background_is_a_query_or_a_file(gaze, tmp_path):
    gaze.query("observer > 'sim1'").to_frame().to_parquet(tmp_path / "others.parquet")
    gaze.to_frame().to_parquet(tmp_path / "all.parquet")
    sides = [f"session == 'day{day}' and observer <= 'sim1'" for day in (0, 1)]
    common = [tmp_path / "all.parquet", "--enrol", sides[0], "--probe", sides[1], "--unit", "deg"]
    by_query, by_file = (
        json.loads(call(*common, "--json", "--background", choice).stdout)
        for choice in ("observer > 'sim1'", tmp_path / "others.parquet")
    )
    assert by_query["table"] == by_file["table"]
    assert by_file["training"]["trained"] == "trained on the background people"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--probe", "observer == 'sim1'"], "must not be on both sides"),
        (["--probe", "session == 'day2'"], "No recording satisfies"),
        (["--background", "observer == 'sim1'"], "must not be among the tested"),
        (["--background", "absent.csv"], "names no file or folder"),
        (["--model", "absent.gallery"], "absent.gallery"),
        (["--model", "pretrained=skgaze:Gallery"], "cannot be named 'pretrained'"),
    ],
)
def test_the_command_refuses_in_one_line(data, options, message):
    done = call(data, *QUERIES, *options)
    assert (done.exit_code, message in done.stderr, done.stdout) == (1, True, "")


AWKWARD = pd.DataFrame({"a|b": ["[1]*x*", "*\\input{x}\n#^~"], "0.1°": ["<i>&amp;", "`_$_`%"]})


def test_a_markdown_reader_gets_the_cells_back():
    markdown = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    cells = [token.children for token in markdown.parse(as_markdown(AWKWARD)) if token.children]
    assert {part.type for cell in cells for part in cell} == {"text"}
    expected = [text.replace("\n", " ") for text in (*AWKWARD, *AWKWARD.to_numpy().flat)]
    assert ["".join(part.content for part in cell) for cell in cells] == expected


def test_latex_gets_no_command_from_a_name(tmp_path):
    text = as_latex(AWKWARD)
    assert r"{*}\textbackslash{}input\{x\} \#\textasciicircum{}\textasciitilde{} & " in text
    assert "\n{[}1{]}" in text
    assert "$-$1 ($-$2 to +3) vgg-16" in as_latex(pd.DataFrame(["-1 (-2 to +3) vgg-16"]))
    if shutil.which("pdflatex"):
        source = rf"\documentclass{{article}}\begin{{document}}{text}\end{{document}}"
        (tmp_path / "paper.tex").write_text(source)
        subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True)
