"""Simulated mistakes of an export, each a function from recordings in degrees to others."""

import numpy as np
from not_gaze import between, in_place_of
from scipy import ndimage, signal

import skgaze as sg


def moved(gaze, matrix):
    return gaze.replace(positions=gaze.positions @ np.array(matrix, float))


def with_time_scaled(gaze, factor):
    metadata = gaze.metadata.assign(sampling_rate=gaze.sampling_rates / factor)
    return sg.Recordings(gaze.positions, factor * gaze.time, gaze.offsets, metadata, unit="deg")


def rounded(gaze, step):
    return gaze.replace(positions=(gaze.positions / step).round() * step)


def with_random_mistake(gaze, seed):
    """Make one or two of eight kinds of mistake, each of a random size."""
    rng = np.random.default_rng(seed)

    def degraded(**faults):
        return sg.Degrader(**faults, random_state=0).transform(gaze)

    def turn():
        heading = np.exp(1j * rng.uniform(-np.pi, np.pi))
        matrix = np.array([[heading.real, heading.imag], [-heading.imag, heading.real]])
        return matrix * [1, rng.choice([-1, 1])]

    kinds = (
        lambda: moved(gaze, turn()),
        lambda: moved(gaze, np.eye(2) + rng.normal(0, 0.3, (2, 2))),
        lambda: moved(gaze, np.eye(2) * between(rng, 1.3, 3) ** rng.choice([-1, 1])),
        lambda: with_time_scaled(gaze, between(rng, 1.15, 1.8) ** rng.choice([-1, 1])),
        lambda: rounded(gaze, between(rng, 0.2, 1)),
        lambda: degraded(
            **{rng.choice(["noise_deg", "colored_noise_deg"]): between(rng, 0.1, 0.6)}
        ),
        lambda: degraded(smoothing_ms=between(rng, 30, 120)),
        lambda: degraded(lost_share=between(rng, 0.05, 0.3), loss_ms=between(rng, 10, 200)),
    )
    for kind in rng.choice(len(kinds), 1 + (rng.random() < 0.4), replace=False):
        gaze = kinds[kind]()
    return gaze


MISTAKES = {
    "y reversed": lambda gaze: moved(gaze, [[1, 0], [0, -1]]),
    "x mirrored": lambda gaze: moved(gaze, [[-1, 0], [0, 1]]),
    "axes swapped": lambda gaze: moved(gaze, [[0, 1], [1, 0]]),
    "angles doubled": lambda gaze: moved(gaze, [[2, 0], [0, 2]]),
    "angles halved": lambda gaze: moved(gaze, [[0.5, 0], [0, 0.5]]),
    "angles tenfold": lambda gaze: moved(gaze, [[10, 0], [0, 10]]),
    "y frozen": lambda gaze: moved(gaze, [[1, 0], [0, 0]]),
    "y clipped at 0": lambda gaze: gaze.replace(positions=gaze.positions.clip([-np.inf, 0])),
    "loss as 0, 0": lambda gaze: gaze.replace(positions=np.nan_to_num(gaze.positions)),
    "turned by 30°": lambda gaze: moved(gaze, [[0.866, 0.5], [-0.5, 0.866]]),
    "x stretched by half": lambda gaze: moved(gaze, [[1.5, 0], [0, 1]]),
    "rounded to 0.5°": lambda gaze: rounded(gaze, 0.5),
    "time doubled": lambda gaze: with_time_scaled(gaze, 2),
    "smoothed over 60 ms": sg.Degrader(smoothing_ms=60).transform,
    "30 Hz": sg.Degrader(sampling_rate=30).transform,
    "0.3° of noise": sg.Degrader(noise_deg=0.3, random_state=0).transform,
}


# Each draws all people together, so they try the tests by distance hardest.
BLURRING_MISTAKES = {
    "dropouts": sg.Degrader(lost_share=0.25, loss_ms=17, random_state=0).transform,
    "noise and a slow clock": lambda gaze: with_time_scaled(
        sg.Degrader(colored_noise_deg=0.25, random_state=0).transform(gaze), 1.5
    ),
}


def on_each(change):
    """Make a mistake from a function of one recording's path, as complex numbers, and its rate."""

    def mistaken(gaze):
        paths = np.concatenate([change(r.positions @ [1, 1j], r.sampling_rate) for r in gaze])
        paths[np.isnan(paths)] = complex(np.nan, np.nan)
        return gaze.replace(positions=np.column_stack([paths.real, paths.imag]))

    return mistaken


def filled(path):
    places, seen = np.arange(len(path)), ~np.isnan(path)
    return np.interp(places, places[seen], path[seen]) if seen.any() else np.zeros_like(path)


def delayed(path, rate, ms):
    return np.concatenate([np.full(max(round(ms * rate / 1000), 1), np.nan), path])[: len(path)]


def filtered(path, numerator, denominator):
    whole = filled(path)
    return signal.lfilter(numerator, denominator, whole - whole[0]) + whole[0] + 0 * path


def trailing(path, rate, ms):
    kept = np.exp(-1000 / rate / ms)
    return filtered(path, [1 - kept], [1, -kept])


def wave(path, rate, hertz):
    return np.sin(2 * np.pi * hertz * np.arange(len(path)) / rate + len(path))


def chance(path):
    return np.random.default_rng(int(1000 * np.nansum(np.abs(path[:50]))))


def noise(path, size):
    return chance(path).normal(0, size, (len(path), 2)) @ [1, 1j]


def spikes(path, rate, size):
    return (chance(path[1:]).random(len(path)) < 2 / rate) * noise(path, size)


def on_both_axes(change, path):
    return change(path.real) + 1j * change(path.imag)


def without_saccades(path, rate):
    speeds = np.abs(np.diff(trailing(path, rate, 10), prepend=path[0])) * rate
    return np.where(speeds > 60, np.nan, path)


def with_dead_zone(path, size):
    held = filled(path)
    for place in range(1, len(held)):
        held[place] = held[place - (abs(held[place] - held[place - 1]) < size)]
    return held + 0 * path


def at_places(path, places):
    return np.interp(places, np.arange(len(path)), filled(path)) + 0 * path


def with_random_fault(gaze, rng):
    """Filter, disturb, bend or reorder the path by a random amount, on one axis or on both."""
    ms, hertz, size = np.exp(rng.uniform(np.log([8, 0.3, 0.1]), np.log([60, 25, 0.5])))
    share = rng.uniform(0.3, 1) * rng.choice([-1, 1])
    faults = (
        lambda p, rate: delayed(p, rate, 0.6 * ms),
        lambda p, rate: p + share * (trailing(p, rate, ms) - p),
        lambda p, rate: p + share / 2 * (delayed(p, rate, ms) - p),
        lambda p, rate: p + (1 + 1j) * size * max(1, 3 / hertz) * wave(p, rate, hertz),
        lambda p, rate: p + spikes(p, rate, 8 * size),
        lambda p, _: on_both_axes(lambda a: a + 0.6 * share * np.abs(a - np.nanmedian(a)), p),
        lambda p, _: p + 0.03 * share * (p.imag + 1j * p.real - np.nanmedian(p)) ** 2,
        lambda p, _: (p / size).round() * size,
        lambda p, _: p.take(
            (np.arange(len(p)) + noise(p, 0.6).real).round().astype(int), mode="clip"
        ),
        lambda p, _: p[::-1],
    )
    fault, axes = faults[kind := rng.integers(len(faults))], rng.choice(["x", "y", "xy", "xy"])
    # To delay both axes changes nothing, and to reverse one is no export's mistake.
    axes = {0: rng.choice(["x", "y"]), len(faults) - 1: "xy"}.get(kind, axes)

    def change(path, rate):
        faulty = fault(path, rate)
        return (faulty if "x" in axes else path).real + 1j * (faulty if "y" in axes else path).imag

    return on_each(change)(gaze)


RARE_MISTAKES = {
    "x 12 ms late": lambda p, rate: delayed(p.real, rate, 12) + 1j * p.imag,
    "y 32 ms late": lambda p, rate: p.real + 1j * delayed(p.imag, rate, 32),
    "trailing average": lambda p, rate: trailing(p, rate, 40),
    "y smoothed": lambda p, rate: p.real + 1j * trailing(p, rate, 60).imag,
    "sharpened": lambda p, rate: 1.6 * p - 0.6 * trailing(p, rate, 25),
    "an echo": lambda p, rate: 0.6 * p + 0.4 * delayed(p, rate, 40),
    "backwards": lambda p, _: p[::-1],
    "samples swapped in pairs": lambda p, _: p[(np.arange(len(p)) ^ 1).clip(max=len(p) - 1)],
    "samples held thrice": lambda p, _: p[np.arange(len(p)) // 3 * 3],
    "loss filled in": lambda p, _: filled(p),
    "saccades cut out": without_saccades,
    "a hum": lambda p, rate: p + (0.15 + 0.15j) * wave(p, rate, 11),
    "a swaying head": lambda p, rate: p + 1.5 * wave(p, rate, 0.7) + 1.5j * wave(p, rate, 0.45),
    "a drift": lambda p, rate: p + 3 * np.arange(len(p)) / rate % 20,
    "spikes": lambda p, rate: p + spikes(p, rate, 3),
    "noise on y": lambda p, _: p + 1j * noise(p, 0.2).imag,
    "edges compressed": lambda p, _: on_both_axes(
        lambda a: 8 * np.tanh((a - np.nanmedian(a)) / 8), p
    ),
    "signs lost": lambda p, _: on_both_axes(np.abs, p),
    "polar coordinates": lambda p, _: np.abs(p + 20 + 15j) + 25j * np.angle(p + 20 + 15j),
}


def mostly_lost(path, rate):
    """Keep runs of about 300 ms, which make up a fifth of the time."""
    seconds = chance(path).exponential(np.tile([0.3, 1.2], len(path)))
    is_lost = np.searchsorted(seconds.cumsum(), np.arange(len(path)) / rate) % 2 == 1
    return np.where(is_lost, np.nan, path)


# No constant is fitted on these, though some resemble a random fault.
UNFITTED_KINDS = {
    "y 8 ms late": lambda p, rate: p.real + 1j * delayed(p.imag, rate, 8),
    "a ringing filter": lambda p, rate: filtered(p, *signal.butter(4, min(30 / rate, 0.6))),
    "a median filter": lambda p, rate: (
        on_both_axes(lambda a: ndimage.median_filter(a, int(0.1 * rate) | 1), filled(p)) + 0 * p
    ),
    "a dead zone": lambda p, _: with_dead_zone(p, 0.4),
    "a jittering clock": lambda p, _: at_places(p, np.arange(len(p)) + noise(p, 0.7).real),
    "interpolated from a quarter": lambda p, _: (
        np.interp(np.arange(len(p)), np.arange(0, len(p), 4), filled(p)[::4]) + 0 * p
    ),
    "two eyes in turn": lambda p, _: p + (0.15 + 0.1j) * (np.arange(len(p)) % 2),
    "one side stretched": lambda p, _: p + 0.6 * (p.real - np.nanmedian(p.real)).clip(0),
    "a bent screen": lambda p, _: p + 0.04j * (p.real - np.nanmedian(p.real)) ** 2,
    "x rounded": lambda p, _: (p.real / 0.4).round() * 0.4 + 1j * p.imag,
    "x wraps around": lambda p, _: p.real % 12 + 1j * p.imag,
    "mostly lost": mostly_lost,
    "a flickering lid": lambda p, rate: p + 20j * (wave(p, rate, 0.4) - 0.95).clip(0),
}
NOT_GAZE = "random signal "  # A seed follows.
ON_PATHS = {name: on_each(change) for name, change in (RARE_MISTAKES | UNFITTED_KINDS).items()}


def with_mistake(gaze, mistake):
    """Make the mistake of this name, or the random one of this seed."""
    if not isinstance(mistake, str):
        return with_random_mistake(gaze, mistake)
    if mistake.startswith(NOT_GAZE):
        return in_place_of(gaze, int(mistake.removeprefix(NOT_GAZE)))
    return (MISTAKES | BLURRING_MISTAKES | ON_PATHS)[mistake](gaze)
