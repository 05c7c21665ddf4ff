"""Reading EyeLink ASC files of simulated gaze, beside pymovements and at two sizes."""

import tracemalloc

import numpy as np
import pytest

import skgaze as sg

SAMPLES_PER_TRIAL = 5000


def write_asc(path, megabytes, eyes):
    """Write trials of 5 s at 1000 Hz, with events and messages as often as a tracker has them."""
    random = np.random.default_rng(0)
    walk = 500 + random.normal(0, 2, (SAMPLES_PER_TRIAL, 2 * len(eyes))).cumsum(axis=0)
    flags = "." * (1 + 2 * len(eyes))
    rests = [
        "".join(f"\t{x:7.1f}\t{y:7.1f}\t  985.0" for x, y in row.reshape(-1, 2)) + f"\t{flags}\n"
        for row in walk
    ]
    names = "\t".join(eyes)
    n_trials = 0
    with path.open("w") as file:
        file.write("** CONVERTED FROM simulated.edf\nMSG\t1 DISPLAY_COORDS 0 0 1023 767\n")
        while file.tell() < megabytes * 1e6:
            start = 10_000_000 + 6000 * n_trials
            file.write(
                f"MSG\t{start} TRIALID {n_trials}\nMSG\t{start} RECCFG CR 1000 2 1 "
                f"{''.join(eye[0] for eye in eyes)}\nMSG\t{start} GAZE_COORDS 0 0 1023 767\n"
                f"START\t{start} \t{names}\tSAMPLES\tEVENTS\n"
                f"SAMPLES\tGAZE\t{names}\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2\n"
            )
            for first in range(0, SAMPLES_PER_TRIAL, 250):
                time = start + first
                file.writelines(f"{time + i}{rests[first + i]}" for i in range(250))
                file.writelines(
                    f"SFIX {eye[0]}   {time}\n"
                    f"EFIX {eye[0]}   {time}\t{time + 219}\t220\t  513.4\t  393.3\t    961\n"
                    f"SSACC {eye[0]}  {time + 220}\n"
                    f"ESACC {eye[0]}  {time + 220}\t{time + 249}\t30\t  512.9\t  394.2\t  773.5"
                    "\t  396.9\t   7.36\t    303\n"
                    for eye in eyes
                )
            file.write(f"END\t{start + 5000} \tSAMPLES\tEVENTS\tRES\t  35.16\t  35.13\n")
            n_trials += 1
    return n_trials * SAMPLES_PER_TRIAL


@pytest.fixture(scope="module", params=[["LEFT"], ["LEFT", "RIGHT"]], ids="+".join)
def asc(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("asc") / "simulated.asc"
    return path, write_asc(path, 50, request.param), f"read 50 MB of ASC, {'+'.join(request.param)}"


def test_skgaze(benchmark, asc):
    path, n_samples, benchmark.group = asc
    recordings = benchmark.pedantic(sg.read, [path], rounds=5, warmup_rounds=1)
    assert len(recordings.time) == n_samples


@pytest.mark.filterwarnings("ignore")
def test_pymovements(benchmark, asc):
    pymovements = pytest.importorskip("pymovements")
    path, n_samples, benchmark.group = asc
    benchmark.extra_info["peer"] = True
    gaze = benchmark.pedantic(pymovements.gaze.from_asc, [path], rounds=1)
    assert len(gaze.samples) == n_samples


@pytest.mark.parametrize("megabytes", [50, 500])
def test_growth(benchmark, tmp_path, megabytes):
    path = tmp_path / "simulated.asc"
    n_samples = write_asc(path, megabytes, ["LEFT", "RIGHT"])
    benchmark.group = "read ASC, by size"
    read = benchmark.pedantic(lambda: len(sg.read(path).time), rounds=3, warmup_rounds=1)
    assert read == n_samples
    tracemalloc.start()
    sg.read(path)
    benchmark.extra_info["peak_mb"] = round(tracemalloc.get_traced_memory()[1] / 1e6)
    tracemalloc.stop()
    path.unlink()
