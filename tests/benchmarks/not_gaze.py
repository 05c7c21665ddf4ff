"""Simulated signals that are no eye movement: noise, walks, waves and an export's other columns."""

import numpy as np
from scipy import ndimage, signal


def between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wandering(shocks, memory):
    """Let each shock fade over so many samples."""
    kept = np.exp(-1 / memory)
    return signal.lfilter([np.sqrt(1 - kept**2)], [1, -kept], shocks, axis=0)


def random_kind(rng):
    """Give a function that makes signals of one kind, from a length and a rate."""
    freedom, limit = rng.choice([100, between(rng, 0.8, 5)], p=[0.2, 0.8]), between(rng, 20, 3000)
    # The size of the steps may come and go, on each axis or on both at once.
    mood, mood_s = rng.uniform(0, 1.5) * (rng.random() < 0.5), between(rng, 0.2, 3)
    n_moods, is_round = rng.choice([1, 2]), rng.random() < 0.5
    memory_s = rng.choice([1e-4, between(rng, 0.01, 2), 1e4], p=[0.1, 0.3, 0.6])
    smoothing_s = between(rng, 0.004, 0.2) if rng.random() < 0.4 else 1e-9
    hertz, teeth = between(rng, 0.3, 4), rng.choice([0, 0.1, 0.5])

    def walk(n, rate):
        steps = rng.standard_t(freedom, (n, 2)).clip(-limit, limit)
        if is_round:
            steps = steps[:, :1] * np.sin(rng.uniform(0, np.pi, (n, 1)) + np.array([0, np.pi / 2]))
        steps *= np.exp(mood * wandering(rng.normal(size=(n, n_moods)), mood_s * rate))
        path = wandering(steps, memory_s * rate)
        return ndimage.gaussian_filter1d(path, smoothing_s * rate, axis=0)

    def wave(n, rate):
        cycles = hertz * rng.lognormal(0, 0.2, 2) * np.arange(n)[:, None] / rate + rng.random(2)
        return signal.sawtooth(2 * np.pi * cycles, teeth)

    return walk if rng.random() < 0.9 else wave


def other_column(rng):
    """Do as `random_kind` does for what an export holds beside gaze: a pupil, a target, a mouse."""
    rest_s, move_s, jitter = between(rng, 0.3, 1.5), between(rng, 0.002, 0.1), rng.uniform(0.2, 0.6)
    memory_s, blink_s, depth = between(rng, 0.3, 3), between(rng, 0.02, 0.1), between(rng, 2, 12)
    is_one_column, blinks_per_s = rng.random() < 0.7, between(rng, 0.1, 1)

    def target(n, rate):
        changes = np.cumsum(rest_s * rate * rng.lognormal(0, jitter, n))
        path = rng.uniform(-1, 1, (n + 1, 2))[np.searchsorted(changes, np.arange(n))]
        return ndimage.gaussian_filter1d(path, move_s * rate, axis=0)

    def pupil(n, rate):
        sizes = wandering(rng.normal(size=(n, 1 if is_one_column else 2)), memory_s * rate)
        blinks = ndimage.gaussian_filter1d(
            1.0 * (rng.random(n) < blinks_per_s / rate), blink_s * rate
        )
        dips = depth * blinks[:, None] * blink_s * rate * np.sqrt(2 * np.pi)
        return (ndimage.gaussian_filter1d(sizes, 0.2 * rate, axis=0) - dips) * np.ones(2)

    return target if rng.random() < 0.5 else pupil


def family_of(seed):
    """Every third seed stands for another column."""
    return other_column if seed % 3 == 2 else random_kind


def in_place_of(gaze, seed):
    """Replace each recording by a signal of this seed's kind, about as large as gaze is."""
    rng = np.random.default_rng(seed)
    make, size = family_of(seed)(rng), between(rng, 1, 8)
    noise, aspect = between(rng, 0.01, 0.2) * (rng.random() < 0.5), rng.choice([1, 1, 0.5, 0.2])
    example = make(20_000, rate := round(np.median(gaze.sampling_rates)))
    gain = size / np.abs(np.diff(example[:: rate // 2], axis=0)).mean() * np.array([1, aspect])
    # Other gaze must give other signals, so that no probe is a copy of an enrolment.
    rng.bit_generator.advance(int(1e6 * np.nansum(np.abs(gaze.positions[:1000]))))
    path = gain * np.concatenate([make(n, rate) for n in gaze.n_samples])
    return gaze.to_unit("deg").replace(positions=path + rng.normal(0, noise, path.shape))
