"""Enrolling, verifying and matching from the shell, on simulated people."""

import json
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner

import skgaze as sg
from skgaze.cli import main
from skgaze.cli._galleries import json_text


def run(line, status=0, input=None):
    words = line.split()
    unit = (
        ["--unit", "deg"] if words[0] in ("enrol", "verify", "match", "calibrate", "watch") else []
    )
    result = CliRunner().invoke(main, [*words, *unit], input=input)
    assert result.exit_code == status, result.output
    if "--json" in words:
        return json.loads(result.stdout, parse_constant=pytest.fail)  # JSON has no NaN.
    return result.output


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    people = sg.datasets.simulate_observers(5, 1, duration_ms=30_000, n_sessions=2, random_state=0)
    frame = people.to_unit("deg").to_frame().astype({"observer": str})
    first, second = (frame[frame["session"] == day] for day in ("day0", "day1"))
    samples = ["time", "x", "y"]
    first.query("observer < 'sim4'")[["observer", *samples]].to_csv(
        folder / "staff.csv", index=False
    )
    for name, own in second.groupby("observer"):
        own[samples].to_csv(folder / f"{name}_later.csv", index=False)
    own[samples][:250].to_csv(folder / "glance.csv", index=False)
    mixed = second.query("observer != 'sim0'").replace({"observer": {"sim4": "sim0"}})
    mixed[["observer", *samples]].to_csv(folder / "mixed.csv", index=False)
    second[["observer", *samples]].to_csv(folder / "everyone.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def enrolled(exports):
    with chdir(exports):
        assert "office holds 4 people." in run("enrol office staff.csv")
        return Path("office").read_bytes()


@pytest.fixture(autouse=True)
def office(exports, enrolled, monkeypatch):
    monkeypatch.chdir(exports)
    Path("office").write_bytes(enrolled)


def test_the_exit_status_is_the_answer():
    assert "Accept: this is sim2." in run("verify office sim2_later.csv --claim sim2")
    assert "Reject" in run("verify office sim1_later.csv --claim sim2", 3)
    short = run("verify office glance.csv --claim sim2 --json", 4)
    assert short["saccades"] + short["saccades_needed"] == 6
    # The glance lasts one second.
    assert short["seconds_needed"] == -(-short["saccades_needed"] // short["saccades"])
    assert "Not enrolled: ann" in run("verify office sim2_later.csv --claim ann", 1)


def test_the_shell_gives_the_figures_of_python():
    result = run("verify office sim2_later.csv --claim sim2 --false-accept-rate 0.05 --json")
    gallery = sg.Gallery.load("office").set_params(false_accept_rate=0.05)
    score = gallery.score_claims(sg.read("sim2_later.csv", unit="deg"), "sim2")[0]
    assert (result["score"], result["threshold"]) == pytest.approx((score, gallery.threshold()))


def test_each_file_is_matched_or_called_none_of_these():
    probes = run("match office sim2_later.csv sim4_later.csv glance.csv --top 2 --json")["probes"]
    answers = {p["probe"]: (p["answer"], p["observer"], len(p["candidates"])) for p in probes}
    assert answers == {
        "sim2_later": ("match", "sim2", 2),
        "sim4_later": ("none of these", None, 2),
        "glance": ("not enough evidence", None, 0),
    }
    assert "sim4_later: none of these" in run("match office sim4_later.csv")
    (both,) = run("match office sim4_later.csv glance.csv --together --json")["probes"]
    assert both["saccades"] == sum(p["saccades"] for p in probes if p["probe"] != "sim2_later")


def test_people_are_added_to_replaced_listed_and_removed():
    def counts():
        return {p["name"]: p["saccades"] for p in run("list office --json")["people"]}

    first = counts()["sim0"]
    run("enrol office sim0_later.csv --name sim0")
    both = counts()["sim0"]
    run("enrol office sim0_later.csv --name sim0 --replace")
    assert counts()["sim0"] == both - first > 0
    run("enrol office sim4_later.csv glance.csv --name ann")
    assert "Not enrolled: bob" in run("remove office sim1 bob", 1)
    assert run("remove office sim0 sim2 --json") == {"removed": ["sim0", "sim2"], "n_enrolled": 3}
    assert list(counts()) == ["ann", "sim1", "sim3"]
    assert b"sim2" not in Path("office").read_bytes()


def test_too_little_to_enrol_creates_no_file():
    assert run("enrol new glance.csv --name ann --json", 4)["saccades_needed"]["ann"] > 0
    assert not Path("new").exists()


@pytest.mark.parametrize(
    "line", ["enrol office staff.csv --name ann", "verify office staff.csv --claim sim0"]
)
def test_several_people_are_never_pooled_into_one(line):
    assert "--where \"observer == 'sim0'\"" in run(line, 1)


def test_a_forgotten_gallery_does_not_overwrite_the_data():
    before = Path("staff.csv").read_bytes()
    assert "staff.csv is not a gallery file" in run("enrol staff.csv sim0_later.csv", 1)
    assert Path("staff.csv").read_bytes() == before
    assert "Missing argument 'PATH ...'" in run("enrol office", 2)


def test_one_enrolled_person_gets_a_note():
    run("remove office sim1 sim2 sim3")
    assert "Enrol a second person" in run("match office sim0_later.csv")


def test_a_files_own_name_never_adds_to_a_template():
    assert "Enrolled sim4_later (" in run("enrol office sim4_later.csv")
    assert "with --name or --pattern" in run("enrol office sim4_later.csv", 1)
    assert "Added to sim0 (" in run("enrol office sim0_later.csv --name sim0")


def test_a_file_that_names_nobody_does_not_hide_that_others_name_several():
    assert "names sim0, sim1" in run("verify office staff.csv glance.csv --claim sim0", 1)


def test_a_second_name_for_one_person_gets_a_note():
    assert "matches" not in run("enrol office sim4_later.csv --name ann")
    assert "Note: Sim2 matches sim2, who was" in run("enrol office sim2_later.csv --name Sim2")


def test_people_who_only_calibrated_are_listed_and_removed():
    with sg.Gallery.edit("office") as gallery:
        gallery.calibrate(sg.read("sim4_later.csv", unit="deg"), ["visitor"])
    assert run("list office --json")["others"] == ["visitor"]
    run("remove office visitor")
    assert b"visitor" not in Path("office").read_bytes()


def test_another_persons_gaze_is_refused_unless_forced_and_can_be_undone():
    before = Path("office").read_bytes()
    assert "Pass --force" in run("enrol office sim4_later.csv --name sim0", 3)
    assert Path("office").read_bytes() == before
    run("enrol office sim4_later.csv --name sim0 --force")
    first, second = run("list office --json")["people"][0]["additions"]
    assert (first["source"], second["source"]) == ("staff.csv", "sim4_later.csv")
    assert second["sampling_rate"] == pytest.approx(250)
    assert f"{second['date']}; sim4_later.csv;" in run("list office")
    assert "Nothing is left" not in run("remove office sim0 --last")
    assert run("list office --json")["people"][0]["additions"] == [first]
    assert "Nothing is left of sim0." in run("remove office sim0 --last")


def test_gaze_that_is_too_short_to_test_is_not_added_unless_forced():
    assert "too short to tell" in run("enrol office glance.csv --name sim0", 3)
    assert "Added to sim0" in run("enrol office glance.csv --name sim0 --force")


def test_a_first_enrolment_needs_no_saccades_if_the_network_has_enough():
    gaze = sg.datasets.simulate_observers(2, 1, duration_ms=8000, random_state=0)[:1].to_unit("deg")
    smooth = sg.Degrader(smoothing_ms=200).transform(gaze)
    smooth.to_frame()[["time", "x", "y"]].to_csv("smooth.csv", index=False)
    (person,) = run("enrol office smooth.csv --name ann --json")["people"]
    assert person["saccades"] < 6


def test_undoing_an_enrolment_says_that_the_calibration_keeps_that_person():
    run("calibrate office everyone.csv")
    said = run("remove office sim0 --last")
    assert ("Nothing is left" in said, "data of sim0 stays" in said) == (False, True)
    assert "stays" not in run("remove office sim0")


def test_a_threshold_of_ones_own_decides():
    result = run("verify office sim2_later.csv --claim sim2 --threshold 99 --json", 3)
    assert (result["threshold"], result["false_accept_rate"]) == (99, None)
    assert result["log_likelihood_ratio"] > 0
    assert "matches sim" in run("match office sim4_later.csv --threshold -9")
    assert "not both" in run("match office glance.csv --threshold 1 --false-accept-rate 0.1", 2)


def test_calibrating_shows_both_rates_draws_them_and_keeps_match_working():
    result = run("calibrate office everyone.csv --probe-seconds 10 --json")
    accepts, rejects = result["false_accept_rate"], result["false_reject_rate"]
    # Four members and a stranger give three probes each.
    assert (accepts["n_claims"], rejects["n_claims"]) == (3 * (4 * 3 + 4), 3 * 4)
    assert all(rate["low"] <= rate["value"] < rate["high"] for rate in (accepts, rejects))
    assert result["threshold"] == pytest.approx(sg.Gallery.load("office").threshold())
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")
    assert "matches sim3" in run("match office sim3_later.csv")
    assert "names nobody" in run("calibrate office sim2_later.csv", 1)


def test_a_named_figure_is_not_replaced_unasked():
    Path("figure.png").write_bytes(b"earlier")
    assert "--overwrite" in run("calibrate office everyone.csv --plot figure.png", 1)
    assert Path("figure.png").read_bytes() == b"earlier"


def test_a_file_with_the_usual_figures_name_is_replaced_only_if_it_is_such_a_figure():
    (figure := Path("office.calibration.png")).write_bytes(b"earlier")
    assert "--overwrite" in run("calibrate office everyone.csv", 1)
    assert figure.read_bytes() == b"earlier"
    run("calibrate office everyone.csv --overwrite")
    first = figure.read_bytes()
    run("calibrate office everyone.csv --probe-seconds 10")
    assert figure.read_bytes() not in (first, b"earlier")


def test_those_who_match_are_added_and_the_one_who_does_not_is_named():
    assert run("enrol office mixed.csv --json", 3)["refused"] == ["sim0"]
    people = run("list office --json")["people"]
    assert [len(person["additions"]) for person in people] == [1, 2, 2, 2]


def test_verify_updates_a_sure_match_and_then_rejects_that_gaze_as_a_copy():
    with sg.Gallery.edit("office") as gallery:
        gallery.set_params(false_accept_rate=0.05)
    before = Path("office").read_bytes()
    assert not run("verify office sim4_later.csv --claim sim2 --update --json", 3)["added"]
    assert Path("office").read_bytes() == before
    assert "skgaze remove office sim2 --last" in run(
        "verify office sim2_later.csv --claim sim2 --update"
    )
    assert "; update; sim2_later.csv" in run("list office")
    assert (
        run("verify office sim2_later.csv --claim sim2 --json", 3)["reason"]
        == "copy of the enrolment"
    )
    run("remove office sim2 --last")
    assert Path("office").read_bytes() == before


def test_json_has_null_for_what_is_not_finite():
    result = {"a": [{"b": float("nan")}], "c": float("-inf"), "d": 0.1, "e": "NaN"}
    assert json_text(result) == '{"a": [{"b": null}], "c": null, "d": 0.1, "e": "NaN"}'
