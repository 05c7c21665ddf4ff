"""What skgaze expects of each kind of plugin."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from .._files import user_path
from .._warnings import silenced
from ..containers import Recordings, Screen, read_only
from ..datasets import simulate_observers
from ..events import FixationRemover
from ..plugins import describe, resolve
from ..readers import Source, read, read_files
from ..steps import Family, StepLengths, as_family, measure

_SCREEN = Screen(1280, 720, width_mm=400, height_mm=225, distance_mm=450)
_MOST_LABELS = 100
_UNIT = 1000.0
_FOREIGN_FILES = {
    "prose.txt": b"Notes on the session\nThe participant wore glasses.\n",
    "answers.csv": b"question,answer,score\n1,yes,3\n2,no,5\n",
    "settings.json": b'{"screen": [1920, 1080], "lab": "north"}\n',
    "noise.bin": np.random.default_rng(0).bytes(2000),
}
_KEPT_SHARES = (0.05, 0.5, 0.9)


@contextmanager
def checking(name: str, rule: str) -> Iterator[None]:
    """Report any failure inside as a broken rule of this plugin."""
    try:
        yield
    except Exception as error:
        if "read-only" in str(error):
            rule = "must not write to its read-only input"
        raise AssertionError(f"{name} {rule}. {error}") from error


def _unpickled(plugin: Any) -> Any:
    return cloudpickle.loads(cloudpickle.dumps(plugin))


def check_metric(metric: Any, *, screen: Screen = _SCREEN) -> None:
    """Check a metric on seeded points of a screen.

    It must give one finite, non-negative length per step, whatever the other steps; be
    symmetric; be zero on equal points; leave its input alone; and survive pickling.

    Parameters
    ----------
    metric : str or callable
        The metric, or its registered name.
    screen : Screen, optional
        The points are pixels of this screen.

    Raises
    ------
    AssertionError
        With the rule that the metric breaks.

    Examples
    --------
    >>> from skgaze.testing import check_metric
    >>> check_metric(lambda start, end: abs(end - start).sum(axis=1))
    """
    name = f"The metric {describe(metric)}"
    function = resolve("metric", metric) if isinstance(metric, str) else metric
    start, end = np.random.default_rng(0).uniform(0, screen.size_px, size=(2, 200, 2))

    def lengths(first: Any, second: Any, using: Any = function) -> Any:
        return measure(using, first, second, screen, "px", describe(metric))

    with checking(name, "must return non-negative lengths of shape (n,)"):
        expected = lengths(start, end)
        single = lengths(start[:1], end[:1])
    with checking(name, "must be finite on the screen"):
        np.testing.assert_array_equal(np.isfinite(expected), True)
    rounding = {"rtol": 1e-9, "atol": 1e-6 * np.median(expected)}
    with checking(name, "must measure each step regardless of the others"):
        np.testing.assert_allclose(single, expected[:1], **rounding)
    with checking(name, "must be symmetric"):
        np.testing.assert_allclose(lengths(end, start), expected, **rounding)
    with checking(name, "must be zero on equal points"):
        np.testing.assert_allclose(lengths(start, start), 0, **rounding)
    with checking(name, "must give the same lengths after pickling"):
        np.testing.assert_array_equal(lengths(start, end, _unpickled(function)), expected)


def check_grouping(grouping: Any) -> None:
    """Check a grouping on the steps of simulated saccades.

    It must give one label per step, whatever the other recordings; use at most 100 labels; leave
    its input alone; and survive pickling.

    Parameters
    ----------
    grouping : str or callable
        The grouping, or its registered name.

    Raises
    ------
    AssertionError
        With the rule that the grouping breaks.

    Examples
    --------
    >>> from skgaze.testing import check_grouping
    >>> check_grouping(lambda start, end: end[:, 0] > start[:, 0])
    """
    name = f"The grouping {describe(grouping)}"
    function = resolve("grouping", grouping) if isinstance(grouping, str) else grouping
    gaze = FixationRemover().transform(simulate_observers(2, 2, screen=_SCREEN, random_state=0))

    def labels(data: Any, using: Any = function) -> list[str]:
        steps: Any = StepLengths(by=using).transform(data)
        return steps.labels.iloc[:, 0].tolist()

    with checking(name, "must return labels of shape (n,)"):
        expected = labels(gaze)
    with checking(name, f"must use between 1 and {_MOST_LABELS} labels"):
        assert 0 < len(set(expected)) <= _MOST_LABELS, f"It uses {len(set(expected))}."
    with checking(name, "must label each step regardless of other recordings"):
        apart = [label for row in range(len(gaze)) for label in labels(gaze[[row]])]
        np.testing.assert_array_equal(apart, expected)
    with checking(name, "must give the same labels after pickling"):
        np.testing.assert_array_equal(labels(gaze, _unpickled(function)), expected)


def check_detector(detector: Any, *, recordings: Recordings | None = None) -> None:
    """Check a detector on simulated recordings and on awkward ones.

    It must give one boolean per sample, also when samples are few or lost; give the same answer
    twice; leave its input alone; and survive pickling.

    Parameters
    ----------
    detector : str or callable
        The detector, or its registered name.
    recordings : Recordings, optional
        In place of the simulated ones, which are at 250 Hz, with a screen and event labels.

    Raises
    ------
    AssertionError
        With the rule that the detector breaks.

    Examples
    --------
    >>> from skgaze.testing import check_detector
    >>> check_detector(lambda recording: recording.x > 0)
    """
    name = f"The detector {describe(detector)}"
    function = resolve("detector", detector) if isinstance(detector, str) else detector
    if recordings is None:
        recordings = simulate_observers(2, 2, blinks_per_minute=30, screen=_SCREEN, random_state=0)

    def mask(data: Recordings, using: Any = function) -> Any:
        return FixationRemover(using).fit_transform(data).kept

    with checking(name, "must return a boolean mask of shape (n,)"):
        expected = mask(recordings)
    with checking(name, "must give the same mask twice"):
        np.testing.assert_array_equal(mask(recordings), expected)
    with checking(name, "must give the same mask after pickling"):
        np.testing.assert_array_equal(mask(recordings, _unpickled(function)), expected)
    for case, awkward in _awkward(recordings[:1]).items():
        with checking(name, f"must return a boolean mask of shape (n,) for {case}"):
            result = np.asarray(function(awkward[0]))
            np.testing.assert_equal((result.dtype, result.shape), (bool, (len(awkward[0]),)))


def _awkward(one: Recordings) -> dict[str, Recordings]:
    index = np.arange(len(one.time))
    losses = {
        "a recording that is all lost": index >= 0,
        "a recording that starts and ends in a blink": (index < 20) | (index >= len(index) - 20),
        "valid runs of two samples": index % 3 == 0,
    }
    cases = {
        case: one.replace(positions=np.where(lost[:, None], np.nan, one.positions))
        for case, lost in losses.items()
    }
    for size in (1, 3):
        columns = {name: values[:size] for name, values in one.sample_columns().items()}
        cases[f"a recording of length {size}"] = one.replace(offsets=[0, size], **columns)
    return cases


def check_distribution(family: Any) -> None:
    """Check a family's fit on seeded, simulated steps.

    The fit must give a finite value for each parameter; be as likely as scipy's; change only its
    scale and location with the unit; leave its input alone; and survive pickling.

    Parameters
    ----------
    family : str, scipy.stats.rv_continuous or Family
        The family, or its registered name.

    Raises
    ------
    AssertionError
        With the rule that the family breaks.

    Examples
    --------
    >>> from scipy.stats import halfnorm
    >>> import skgaze as sg
    >>> sg.testing.check_distribution(sg.Family(halfnorm, lambda x: [(x**2).mean() ** 0.5]))
    """
    family = as_family(family)
    name = f"The distribution {family.name!r}"
    steps = np.random.default_rng(0).weibull(1.2, 500)

    def fit(values: Any, using: Family = family) -> Any:
        return np.array(using.fit_excesses(read_only(values, np.float64), True), float)

    with checking(name, f"must estimate a finite {', '.join(family.parameters[:-1])}"):
        expected = fit(steps)
        np.testing.assert_equal(np.isfinite(expected), np.ones(len(family.parameters), bool))
    with checking(name, "must estimate parameters that are as likely as scipy's"):
        ours, scipys = (
            family.evaluate("logpdf", found, steps).sum()
            for found in (expected, fit(steps, Family(family.distribution)))
        )
        assert ours >= scipys - 1e-3, f"The log-likelihood is {ours:.3f}, against {scipys:.3f}."
    with checking(name, "must change only its scale and location with the unit"):
        scaled = [*expected[:-2], *(_UNIT * expected[-2:])]
        np.testing.assert_allclose(fit(_UNIT * steps), scaled, rtol=1e-3, atol=1e-6)
    with checking(name, "must give the same fit after pickling"):
        np.testing.assert_array_equal(fit(steps, _unpickled(family)), expected)


def check_reader(reader: Any, sample: str | os.PathLike[str], **options: Any) -> Recordings:
    r"""Check a reader on a sample of its format, and on damaged and foreign files.

    It must recognize the sample and find gaze in it; give the same recordings twice, after
    pickling and from a zip archive; leave the files alone; recognize no foreign file; and either
    read a file that is cut short or raise a `ValueError`.

    Parameters
    ----------
    reader : str, reader or callable
        The reader, or its registered name. A plain function is not asked to recognize anything.
    sample : path
        A small file in the format, or a folder where the format needs several files. The checks
        work on a copy.
    **options : dict
        The options of `skgaze.read` that the sample needs.

    Returns
    -------
    Recordings
        The sample as it was read, to compare with what you know it to hold.

    Raises
    ------
    AssertionError
        With the rule that the reader breaks.

    See Also
    --------
    check_metric, check_detector : The checks of the other kinds of plugin.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skgaze.testing import check_reader
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sample = pathlib.Path(folder, "ada.csv")
    ...     _ = sample.write_text("time,x,y\n0,400,300\n4,410,305\n")
    ...     check_reader("tidy", sample).positions.tolist()
    [[400.0, 300.0], [410.0, 305.0]]
    """
    name = f"The reader {describe(reader)}"
    reader = resolve("reader", reader) if isinstance(reader, str) else reader
    with tempfile.TemporaryDirectory() as scratch, silenced():
        # In a folder, a reader is used only for the files that it recognizes.
        folder = _copied(user_path(sample), Path(scratch, "sample"))
        before = _contents(folder)

        def recordings(path: Path = folder, using: Any = reader) -> Recordings:
            return read(path, format=using, **options)

        with checking(name, "must recognize its sample and read it"):
            outcome = read_files(folder, options | {"format": reader})
        expected, formats = outcome.recordings, outcome.formats
        with checking(name, "must find gaze in its sample"):
            assert np.isfinite(expected.positions).any(), "Every sample is lost."
        with checking(name, "must leave the files as they are"):
            assert _contents(folder) == before, "A file was changed, added or removed."
        with checking(name, "must give the same recordings twice"):
            _assert_same(recordings(), expected)
        with checking(name, "must give the same recordings after pickling"):
            _assert_same(recordings(using=_unpickled(reader)), expected)
        with checking(name, "must read from a zip archive, through the source's open or text"):
            archive = shutil.make_archive(str(Path(scratch, "packed")), "zip", scratch, folder.name)
            _assert_same(recordings(Path(archive)), expected)
        for foreign, content in _FOREIGN_FILES.items() if hasattr(reader, "recognizes") else ():
            Path(scratch, foreign).write_bytes(content)
            rule = f"must answer False, without an error, for a foreign file ({foreign})"
            with checking(name, rule):
                assert not reader.recognizes(Source(Path(scratch, foreign))), "It answered True."
        file = next(path for path in before if any(str(path) in used for used in formats))
        for share in _KEPT_SHARES:
            file.write_bytes(before[file][: max(1, int(share * len(before[file])))])
            rule = f"must read a file that is cut to {share:.0%} of its size, or raise a ValueError"
            with checking(name, rule), suppress(ValueError):
                is_shorter = len(recordings(file).time) <= len(expected.time)
                assert is_shorter, "It gave more samples than the whole file has."
    return expected


def _copied(sample: Path, folder: Path) -> Path:
    if sample.is_dir():
        files = {path: path.relative_to(sample.parent) for path in _contents(sample)}
    else:
        files = {sample: Path(sample.name)}
    for path, relative in files.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / relative)
    return folder


def _contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def _assert_same(one: Recordings, other: Recordings) -> None:
    np.testing.assert_equal((one.unit, one.screen), (other.unit, other.screen))
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame())
