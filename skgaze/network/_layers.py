"""The network's layers, and their arithmetic in NumPy."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._signal import N_CHANNELS, Singles

Weights = dict[str, Singles]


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
SQUARE_FLOOR = 1e-3  # The root has no slope at zero.


def pooled(channels: Singles, weights: Weights) -> Singles:
    """Give the mean and the root mean square, over time, of the last layer's outputs."""
    signal = channels
    for number, layer in enumerate(LAYERS):
        margin = np.zeros((1, layer.n_in), np.float32)
        taps = np.concatenate([signal, margin]).take(_taps(layer, len(signal)), axis=0)
        output = taps.reshape(len(taps), -1) @ weights[f"kernel_{number}"]
        output += weights[f"bias_{number}"]
        np.maximum(output, np.zeros(layer.n_out, np.float32), out=output)
        signal = np.add(output, signal, out=output) if layer.residual else output
    squares = np.einsum("ij,ij->j", signal, signal) / len(signal)
    return np.concatenate([signal.mean(axis=0), np.sqrt(squares + SQUARE_FLOOR)])


def embedded(channels: Singles, weights: Weights) -> Singles:
    """Give one piece's vector, of unit length."""
    vector = pooled(channels, weights) @ weights["projection"] + weights["offset"]
    return vector / np.linalg.norm(vector)


@lru_cache(maxsize=256)
def _taps(layer: Convolution, n_steps: int) -> NDArray[np.intp]:
    """Give the inputs of each output. ``n_steps`` stands for the padding."""
    starts = np.arange(n_steps // layer.stride) * layer.stride - layer.padding
    places = starts[:, None] + np.arange(layer.n_taps) * layer.dilation
    return np.where((places < 0) | (places >= n_steps), n_steps, places)


def shapes(width: int) -> dict[str, tuple[int, ...]]:
    """Give the shape of each array of weights, for vectors of this width."""
    found: dict[str, tuple[int, ...]] = {"projection": (N_POOLED, width), "offset": (width,)}
    for number, layer in enumerate(LAYERS):
        found[f"kernel_{number}"] = layer.n_taps * layer.n_in, layer.n_out
        found[f"bias_{number}"] = (layer.n_out,)
    return found
