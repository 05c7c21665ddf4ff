"""The network without PyTorch: velocity on one clock, whatever the rate, and the layers."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from ..._compiled import kernel, vector_kernel
from ...containers import Recording

Singles = NDArray[np.float32]
Weights = dict[str, Singles]

# Stored weights depend on all of these, so a change needs a new version of the weights' format.
RATE = 250
STEP_MS = 1000 / RATE
PIECE_S = 4
N_CHANNELS = 8
LOST = 7  # The channel that marks a loss.
_LONGEST_BRIDGE_MS = 100  # A 30 Hz tracker may drop two frames without a loss.
_FASTEST = 1000  # Degrees a second; no eye is faster.
_N_COMPRESSED = 5


def pieces_of(recording: Recording) -> Iterator[Singles]:
    """Cut a recording into equal pieces of about `PIECE_S`, and give each one's `path_of`."""
    rate = RATE if math.isnan(recording.sampling_rate) else recording.sampling_rate
    n_pieces = max(round(len(recording) / rate / PIECE_S), 1)
    for start, stop in pairwise(np.linspace(0, len(recording), n_pieces + 1).astype(int)):
        if stop - start > 1:
            yield path_of(recording, slice(start, stop))


def path_of(recording: Recording, span: slice = slice(None)) -> Singles:
    """Read the gaze in degrees at `RATE`, with NaN where it is lost.

    A slower tracker is interpolated along straight lines, and a faster one is averaged.
    """
    positions, rate = recording.positions[span], recording.sampling_rate
    if recording.screen is not None:
        positions = recording.screen.convert(positions, recording.unit, "deg")
    intervals = np.diff(recording.time[span])
    intervals[np.isnan(intervals)] = STEP_MS
    if recording.breaks is not None:
        positions = np.where(recording.breaks[span, None], np.nan, positions)  # As in a stream.
    # A pause is a loss like any other, and its length must cost no memory.
    time = np.append(0, intervals.clip(0, 1.5 * _LONGEST_BRIDGE_MS).cumsum())
    n_averaged = 1 if math.isnan(rate) else max(math.ceil(rate / RATE - 0.2), 1)
    n_steps = int((time[-1] * n_averaged / STEP_MS + 1) / n_averaged)
    fine = np.empty((n_steps * n_averaged, 2), np.float32)
    read_evenly(time, np.array(positions, order="C"), 0.0, STEP_MS / n_averaged, fine)
    total: Any = sum(fine[shift::n_averaged] for shift in range(n_averaged))
    return total / np.float32(n_averaged)


@kernel
def read_evenly(
    time: NDArray[np.float64],
    positions: NDArray[np.float64],
    start: float,
    step: float,
    path: Singles,
) -> None:
    """Fill the path with the positions at even times, on straight lines between the samples."""
    left = 0
    for place in range(len(path)):
        now = start + step * place
        while left < len(time) - 2 and time[left + 1] <= now:
            left += 1
        interval = time[left + 1] - time[left]
        share = (now - time[left]) / interval if interval > 0 else 0.0
        for axis in range(2):
            before, after = positions[left, axis], positions[left + 1, axis]
            if share == 0:
                path[place, axis] = before
            elif interval > _LONGEST_BRIDGE_MS or share > 1 + 1e-6:
                path[place, axis] = np.nan
            else:
                path[place, axis] = before + share * _short_way(after - before)


def channels_of(paths: Singles) -> Singles:
    """Turn paths of shape (n_paths, n, 2) into the network's input, (n_paths, n - 1, 8).

    The channels are the velocity on each axis, compressed by arcsinh; the same after smoothing
    over 20 ms, with its speed; the velocity itself; and a mark for loss.
    """
    channels = np.empty((len(paths), paths.shape[1] - 1, N_CHANNELS), np.float32)
    for path, filled in zip(paths, channels, strict=True):
        _fill_channels(path, filled)
    channels[..., :_N_COMPRESSED] = np.arcsinh(channels)[..., :_N_COMPRESSED] / 2
    return channels


@kernel
def _fill_channels(path: Singles, channels: Singles) -> None:
    for place in range(len(channels)):
        lost = np.isnan(path[place, 0] + path[place + 1, 0])
        channels[place, LOST] = lost
        for axis in range(2):
            velocity = 0.0 if lost else _short_way(path[place + 1, axis] - path[place, axis]) * RATE
            velocity = min(max(velocity, -_FASTEST), _FASTEST)
            channels[place, axis], channels[place, 5 + axis] = velocity / 8, velocity / 150
    for place in range(len(channels)):
        x = y = 0.0
        for other in range(max(place - 4, 0), min(place + 5, len(channels))):
            weight = (5 - abs(other - place)) * 8 / 25
            x += weight * channels[other, 0]
            y += weight * channels[other, 1]
        channels[place, 2], channels[place, 3] = x / 3, y / 3
        channels[place, 4] = math.sqrt(x * x + y * y) / 10


@register_jitable
def _short_way(turn: float) -> float:
    """Undo the wrap of a headset's azimuth."""
    return turn - math.copysign(360, turn) if abs(turn) > 180 else turn


class Convolution(NamedTuple):
    """A convolution in time, followed by a rectifier."""

    n_in: int
    n_out: int
    n_taps: int
    stride: int = 1
    dilation: int = 1

    @property
    def padding(self) -> int:
        """The zeros at each end that keep one output for every ``stride`` inputs."""
        return (self.dilation * (self.n_taps - 1) + 1 - self.stride) // 2

    @property
    def residual(self) -> bool:
        """Whether its output is added to its input."""
        return self.n_in == self.n_out and self.stride == 1


# The clock slows from 250 to 31 Hz, and each output sees 0.7 s.
LAYERS = (
    Convolution(N_CHANNELS, 32, 6, stride=2),
    Convolution(32, 64, 4, stride=2),
    Convolution(64, 64, 3),
    Convolution(64, 64, 3, dilation=2),
    Convolution(64, 96, 4, stride=2),
    Convolution(96, 96, 3),
    Convolution(96, 96, 3, dilation=2),
    Convolution(96, 96, 3, dilation=4),
    Convolution(96, 256, 1),
)
FEWEST_STEPS = 8  # Fewer give no output.
N_POOLED = 2 * LAYERS[-1].n_out
N_LEARNED = 128  # The first coordinates. The others hold what those leave out.
SQUARE_FLOOR = 1e-3  # The root has no slope at zero.


def pooled(channels: Singles, weights: Weights) -> Singles:
    """Give the mean and the root mean square, over time, of the last layer's outputs."""
    signal = channels
    for number, layer in enumerate(LAYERS):
        taps = np.empty((len(signal) // layer.stride, layer.n_taps, layer.n_in), np.float32)
        _fill_taps(signal, layer.stride, layer.dilation, layer.padding, taps)
        output = taps.reshape(len(taps), -1) @ weights[f"kernel_{number}"]
        _rectify(output, weights[f"bias_{number}"], signal, layer.residual)
        signal = output
    mean_squares = np.einsum("ij,ij->j", signal, signal) / len(signal)
    return np.concatenate([signal.sum(axis=0) / len(signal), np.sqrt(mean_squares + SQUARE_FLOOR)])


def embedded(channels: Singles, weights: Weights) -> Singles:
    """Give one piece's vector, of unit length."""
    vector = pooled(channels, weights) @ weights["projection"] + weights["offset"]
    return vector / np.linalg.norm(vector)


@vector_kernel
def _fill_taps(signal: Singles, stride: int, dilation: int, padding: int, taps: Singles) -> None:
    """Gather the inputs of each output, with zeros for the padding."""
    for row in range(len(taps)):
        for tap in range(taps.shape[1]):
            place = row * stride - padding + tap * dilation
            inside = 0 <= place < len(signal)
            for channel in range(taps.shape[2]):
                taps[row, tap, channel] = signal[place, channel] if inside else np.float32(0)


@vector_kernel
def _rectify(output: Singles, bias: Singles, signal: Singles, residual: bool) -> None:
    for row in range(len(output)):
        for channel in range(len(bias)):
            output[row, channel] = max(output[row, channel] + bias[channel], np.float32(0))
        for channel in range(len(bias) * residual):
            output[row, channel] += signal[row, channel]


def shapes(width: int) -> dict[str, tuple[int, ...]]:
    """Give the shape of each array of weights, for vectors of this width."""
    found: dict[str, tuple[int, ...]] = {"projection": (N_POOLED, width), "offset": (width,)}
    for number, layer in enumerate(LAYERS):
        found[f"kernel_{number}"] = layer.n_taps * layer.n_in, layer.n_out
        found[f"bias_{number}"] = (layer.n_out,)
    return found
