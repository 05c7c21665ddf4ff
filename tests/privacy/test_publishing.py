import errno
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import skgaze as sg
from skgaze.cli import main
from skgaze.exceptions import DataWarning
from skgaze.privacy import public_labels
from skgaze.reports import _protected_files


@pytest.fixture
def raw(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gaze = sg.datasets.simulate_observers(5, 2, duration_ms=2000, random_state=0).to_unit("deg")
    frame = gaze.to_frame()[["observer", "stimulus", "time", "x", "y"]]
    frame["observer"] = frame["observer"].astype(str).replace({"sim0": "Hopper"})
    frame = frame.assign(time=frame["time"] + 1.7e12, group="control", ward="North")
    Path("raw").mkdir()
    frame.rename(columns={"x": "x_deg", "y": "y_deg"}).to_csv("raw/gaze.csv", index=False)
    return sg.read("raw")


def run(line):
    return CliRunner().invoke(main, ["protect", *line.split()])


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("more", ["", "--store store"])
def test_the_default_is_mixed_and_the_key_names_what_is_read_back(raw, more):
    result = run(f"raw --output out --keep group {more}")
    assert result.exit_code == 0, result.output
    assert "Left out the metadata ward" in result.output
    shared, key = sg.read("out"), pd.read_csv("out-key.csv")
    assert shared.unit == "deg"
    assert {*shared.metadata} == {"observer", "stimulus", "group", "sampling_rate"}
    labels = shared.metadata[["observer", "stimulus"]].to_numpy().tolist()
    assert labels == sorted(key[["code", "stimulus"]].to_numpy().tolist())
    assert {*key["strength"]} == {"mixed"}
    assert key.groupby("observer")["code"].nunique().tolist() == [1] * 5
    text = " ".join(path.name + path.read_text() for path in Path("out").iterdir())
    assert not [word for word in ("Hopper", "sim1", "North", "gaze.csv") if word in text]
    for said in (text, result.output):
        for words in ("synthetic", "no single person", "can still tell that they took part"):
            assert words in " ".join(said.split())
    assert sys.platform == "win32" or stat.S_IMODE(Path("out-key.csv").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("raw", "Give --output"),
        ("raw --output raw", "outside it"),
        ("raw --output raw/inner", "outside it"),
        ("raw/gaze.csv --output raw", "not a new or empty folder"),
        ("raw --output out --key out/key.csv", "would be published"),
        ("raw --output out --store out/store", "would be published"),
        ("raw --output out --report out/page.html", "would be published"),
        ("raw --output out --key raw/gaze.csv --overwrite", "never replaced"),
        ("raw --report raw/gaze.csv --overwrite", "is not replaced"),
        ("raw --output out --report out-key.csv", "would replace"),
        ("raw --output out --keep age", "no column age"),
        ("raw --output out --keep observer", "cannot be kept"),
    ],
)
def test_what_would_harm_is_refused_and_nothing_changes(raw, line, message):
    before, result = everything(), run(line)
    assert result.exit_code != 0
    assert message in result.output
    assert everything() == before


def test_a_failure_leaves_neither_tables_nor_key(raw, monkeypatch):
    before = everything()
    monkeypatch.setattr(_protected_files, "_readme", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sg.reports.write_protected(raw, "out")
    assert everything() == before
    assert [path.name for path in Path().iterdir()] == ["raw"]


def test_each_run_has_new_codes_and_large_data_is_split(raw, monkeypatch):
    monkeypatch.setattr(_protected_files, "_SAMPLES_PER_FILE", 100)
    first, second = (pd.read_csv(sg.reports.write_protected(raw, name)) for name in "ab")
    assert {*first["code"]}.isdisjoint(second["code"])
    assert len(list(Path("a").glob("*.csv"))) == len(sg.read("a")) == 10


def test_repeats_stay_apart_and_pixels_without_geometry_stay_pixels(raw):
    metadata = raw.metadata.assign(stimulus="same", condition=list("ab") * 5)
    pixels = raw.replace(metadata=metadata, positions=raw.positions * 35 + 900, unit="px")
    with pytest.warns(DataWarning, match="geometry"):
        sg.reports.write_protected(pixels, "out")
    shared = sg.read("out")
    assert (len(shared), shared.unit) == (10, "px")
    assert np.nanmean(shared.positions) == pytest.approx(np.nanmean(pixels.positions), abs=20)


def test_the_command_measures_and_reports(raw, monkeypatch):
    assess = sg.assess_protection
    monkeypatch.setattr(
        "skgaze.assess_protection", lambda *a, **k: assess(*a, strengths="light", **k)
    )
    result = run("raw --output out --json --report page.html")
    results = json.loads(result.stdout)
    assert results["chance"] == 0.2
    assert 0 < results["strengths"]["light"]["fixation_shift_deg"] < 0.05
    assert "<img" in Path("page.html").read_text()


def test_another_strength_leads_back_to_its_person_and_prints_its_risk(raw, monkeypatch):
    monkeypatch.setattr(
        "skgaze.assess_protection",
        lambda gaze, strengths, **_: f"risk of {strengths} for {len(gaze)}",
    )
    assert "risk of standard for 10" in run("raw --output out --strength standard").output
    shared, key = sg.read("out"), pd.read_csv("out-key.csv")
    for original, row in zip(raw, key.itertuples(), strict=True):
        (found,) = shared.query(f"observer == {row.code!r} and stimulus == {row.stimulus!r}")
        assert 0.02 < np.nanmedian(np.abs(found.positions - original.positions)) < 0.4


def test_a_risk_that_cannot_be_measured_is_said_to_be_high(raw):
    result = run("raw --output out --strength light --where observer=='Hopper'")
    assert (result.exit_code, "take it to be high" in result.output) == (0, True)


def test_the_note_says_where_mixing_fell_back_by_the_published_labels(raw):
    metadata = raw.metadata.astype({"stimulus": str})
    metadata.loc[0, "stimulus"] = "Hopper at home"
    with pytest.warns(DataWarning, match="Fewer than 5 people .*'Hopper at home'"):
        key = pd.read_csv(sg.reports.write_protected(raw.replace(metadata=metadata), "out"))
    note = Path("out/README.txt").read_text()
    assert key["strength"].value_counts().to_dict() == {"mixed": 5, "strong": 5}
    for row in key.itertuples():
        assert (row.published_stimulus in note) == (row.strength == "strong")
    assert "Hopper" not in note


def test_the_order_in_which_a_person_saw_the_stimuli_is_not_published(raw):
    sg.reports.write_protected(raw[[1, 0, *range(2, 10)]], "out")
    assert len({(*pd.read_csv(file)["stimulus"].unique(),) for file in Path("out").glob("p*")}) == 1


def test_labels_that_look_like_formulas_read_back_as_they_were(raw):
    metadata = raw.metadata.assign(stimulus=["-10deg", "=1+1"] * 5)
    sg.reports.write_protected(raw.replace(metadata=metadata), "out")
    assert {*sg.read("out").metadata["stimulus"]} == {"-10deg", "=1+1"}


def test_a_full_disk_names_the_file(raw, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(_protected_files, "write_csv", fail)
    with pytest.raises(OSError, match=r"no room to save .*out.p\w+\.csv"):
        sg.reports.write_protected(raw, "out")


@pytest.mark.parametrize("moment", ["_table", "write_files"])
def test_of_two_runs_into_one_folder_the_first_to_finish_keeps_its_key(raw, monkeypatch, moment):
    step = getattr(_protected_files, moment)

    def after_another_run(*arguments, **options):
        monkeypatch.setattr(_protected_files, moment, step)
        sg.reports.write_protected(raw, "out")
        return step(*arguments, **options)

    monkeypatch.setattr(_protected_files, moment, after_another_run)
    with pytest.raises(FileExistsError):
        sg.reports.write_protected(raw, "out")
    assert {*pd.read_csv("out-key.csv")["code"]} == {path.stem for path in Path("out").glob("p*")}
    assert sorted(os.listdir()) == ["out", "out-key.csv", "raw"]  # noqa: PTH208


def test_the_next_run_clears_the_draft_and_the_key_of_a_killed_one(raw):
    killed = "import os, pathlib, skgaze as sg; pathlib.Path.rename = lambda *_: os._exit(9); "
    command = [sys.executable, "-c", killed + "sg.reports.write_protected(sg.read('raw'), 'out')"]
    assert subprocess.run(command, check=False).returncode == 9
    assert len(list(Path().glob(".*/*/p*.csv"))) == 5
    assert Path("out-key.csv").exists()
    assert run("raw --output out").exit_code == 0
    assert sorted(os.listdir()) == ["out", "out-key.csv", "raw"]  # noqa: PTH208


def test_clearing_a_draft_leaves_the_key_of_another_run(raw):
    key = sg.reports.write_protected(raw, "out")
    draft = Path(".skgaze-protect-0/tables")
    draft.mkdir(parents=True)
    (draft / "pbcdfghj.csv").touch()
    (draft.parent / "lock").touch()
    assert "never replaced" in run("raw --output other --key out-key.csv").output
    assert (key.exists(), draft.exists()) == (True, False)


def published(keep=(), mixed=False, **columns):
    metadata = pd.DataFrame({"observer": list("abcdef") * 2, "stimulus": "x"} | columns)
    return public_labels(metadata, keep, np.full(len(metadata), mixed))


@pytest.mark.parametrize("role", ["stimulus", "session"])
def test_a_label_is_published_only_if_five_people_share_it_or_it_is_kept(role):
    labels = ["five"] * 5 + ["one"] + ["four"] * 4 + ["five"] * 2
    public = published(**{role: labels})[role]
    assert (public == labels).tolist() == [label == "five" for label in labels]
    assert public[5:10].str.fullmatch(r"[sv]\w{7}").all()
    assert published([role], **{role: labels})[role].tolist() == labels


def test_five_recordings_of_one_person_are_no_crowd():
    assert "x" not in {*published(observer=["ann"] * 12)["stimulus"]}


def test_sessions_of_their_own_get_codes_that_all_people_share():
    sessions = published(session=[f"{day}.03.2024" for day in range(1, 13)])["session"]
    assert [sessions[:6].nunique(), sessions[6:].nunique(), sessions.nunique()] == [1, 1, 2]


def test_no_code_keeps_its_persons_list_of_stimuli_or_leaves_its_group():
    seen = np.random.default_rng(0).random((40, 40)) < 0.6
    people, stimuli = np.nonzero(seen)
    public = published(["group"], True, observer=people, stimulus=stimuli, group=people % 2)
    lists = public["stimulus"].astype(int).groupby(public["observer"]).agg(frozenset)
    assert {*lists}.isdisjoint(frozenset(np.flatnonzero(row)) for row in seen)
    assert (len(lists), public.duplicated().any()) == (40, False)
    assert (public.groupby("observer")["group"].nunique() == 1).all()


def test_every_code_gets_a_trace_where_each_person_saw_one_stimulus():
    public = published((), True, observer=range(40), stimulus=[0, 1] * 20)
    assert public["observer"].nunique() == 40


def test_a_folder_of_the_first_format_opens():
    shared = sg.read(Path(__file__).parent / "format-1")
    assert (len(shared), shared.unit, shared.sampling_rates.tolist()) == (2, "deg", [250, 250])


def test_a_folder_of_the_second_format_opens_with_its_key():
    shared = sg.read(Path(__file__).parent / "format-2")
    key = pd.read_csv(Path(__file__).parent / "format-2-key.csv")
    labels = key[["code", "published_stimulus", "published_session"]].to_numpy().tolist()
    assert shared.metadata[["observer", "stimulus", "session"]].to_numpy().tolist() == sorted(
        labels
    )
    assert key["strength"].value_counts().to_dict() == {"mixed": 5, "strong": 1}
