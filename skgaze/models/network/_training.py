"""Train the network with PyTorch, on windows of gaze as other trackers would have seen it.

Nothing else in skgaze imports PyTorch. The ranges of the faults were chosen on the even-numbered
people of BioEye 2015, GazeCom, a 60 Hz Tobii and a Quest Pro, by the accuracy of short runs.
"""

import math
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional
from tqdm import trange

from ..._compiled import kernel
from ..._text import counted
from ..._warnings import tally
from ...containers import Recordings
from ._layers import (
    LAYERS,
    N_LEARNED,
    N_POOLED,
    PIECE_S,
    RATE,
    SQUARE_FLOOR,
    STEP_MS,
    Singles,
    Weights,
    channels_of,
    path_of,
    pooled,
    read_evenly,
)

Floats = NDArray[np.float64]

# The margin was compared in short runs, on the even-numbered people of five labs.
_BATCHES = ((64, 2.56), (48, 4), (32, 6.4))  # Windows, and their seconds.
_SCALE, _MARGIN = 24, 0.15
_WEIGHT_DECAY = 0.1
_MOMENTUM = 0.95
_RATE_FROM_SCRATCH, _RATE_OF_FINE_TUNING = 5e-3, 3e-4
# Both were chosen on the even-numbered people of five labs, among 64 to 256, and 0.3 to 0.8.
_N_ADDED = 128
_SHARE_OF_LENGTH = 0.4
_WIDENING_BATCH = 64

_MOST_HELD = 8 * 3600 * RATE  # Steps of gaze in memory at once, which take 58 MB.
_EXCERPT = 30 * RATE
# Mirrored, slower or faster eyes count as further people.
_VARIANTS = np.array(list(product((1, -1), (1, -1), (1, 0.87, 1.15))))
_SPARE_STEPS = 30  # Beyond a window, for the filters and a slow tracker's last sample.
_CLEAN_SHARE = 0.4
_GAIN_SPREAD, _SKEW_SPREAD = 0.04, 0.025
# For each fault: the share of the faulty trackers that have it, and its range.
_FAULTS = {
    "head_speed": (0.25, 2, 25),  # Degrees a second, which the eye makes up for.
    "smoothing_ms": (0.4, 2, 20),
    "interval_ms": (0.65, 1000 / 130, 1000 / 30),
    "skipped_share": (0.3, 0.05, 0.6),
    "white_noise": (0.8, 0.01, 0.3),
    "colored_noise": (0.3, 0.01, 0.2),
    "correlation_ms": (1, 5, 60),
    "lost_share": (0.1, 0.005, 0.03),
    "hides_blinks": (0.15, 1, 1),
}


class Windows:
    """Draws random windows of gaze, each with its variant of the person and its own tracker.

    Gaze that is too much to hold is read in random excerpts, and these are replaced once the
    windows add up to as much. ``people[i]`` is the person of ``recordings[rows[i]]``.
    """

    def __init__(
        self,
        recordings: Recordings,
        rows: NDArray[np.intp],
        people: NDArray[np.intp],
        rng: np.random.Generator,
    ) -> None:
        lengths, tracked = np.concatenate(recordings.map_chunks(_lengths))[rows].T
        usable = tracked >= RATE
        tally("too_short_for_network", _too_short, int((~usable).sum()))
        names, people = np.unique(people[usable], return_inverse=True)
        if len(names) < 2:
            raise ValueError("Training needs at least two people with a second of gaze each.")
        self.n_classes = len(names) * len(_VARIANTS)
        self._recordings, self._people, self._rng = recordings[rows[usable]], people, rng
        self._lengths = lengths[usable]
        # Every person is drawn as often, and each of their recordings by its length.
        self._shares = self._lengths / np.bincount(people, self._lengths)[people] / len(names)
        self._read()

    def _read(self) -> None:
        """Read all the gaze if it fits, or else excerpts."""
        if self._lengths.sum() <= _MOST_HELD:
            held, self._steps_left = self._recordings, math.inf
            self._held_people, self._held_shares = self._people, self._shares
        else:
            count = _MOST_HELD // _EXCERPT
            rows = np.sort(self._rng.choice(len(self._people), count, p=self._shares))
            available = self._recordings.n_samples[rows]
            sizes = (available * _EXCERPT // self._lengths[rows]).clip(2, available)
            starts = self._rng.integers(available - sizes, endpoint=True)
            held, self._steps_left = self._recordings.cut(rows, starts, sizes), _MOST_HELD
            self._held_people, self._held_shares = self._people[rows], np.full(count, 1 / count)
        self._paths: list[Singles] = []  # The last ones are freed first.
        self._paths = [path for chunk in held.map_chunks(_paths) for path in chunk]

    def draw(self, count: int, n_steps: int) -> tuple[Singles, NDArray[np.intp]]:
        """Give the channels and the classes of this many windows."""
        if self._steps_left <= 0:
            self._read()
        self._steps_left -= count * n_steps
        rng, windows = self._rng, np.empty((count, n_steps + 1, 2), np.float32)
        rows = rng.choice(len(self._paths), count, p=self._held_shares)
        variants = rng.integers(len(_VARIANTS), size=count)
        share, low, high = np.array(list(_FAULTS.values())).T
        present = (rng.random((count, 1)) > _CLEAN_SHARE) & (rng.random((count, len(low))) < share)
        faults = present * low * (high / low) ** rng.random(present.shape)
        calibrations = rng.normal(1, _GAIN_SPREAD, (count, 1, 1)) * np.eye(2)
        calibrations += rng.normal(0, _SKEW_SPREAD, (count, 2, 2))
        for window, row, variant, tracker, calibration in zip(
            windows, rows, _VARIANTS[variants], faults, calibrations, strict=True
        ):
            path, speed, size = self._paths[row], variant[2], n_steps + _SPARE_STEPS
            start = 1 + int(rng.random() * max(len(path) - size * speed - 4, 0))
            gaze = _replayed(path, start, speed, size) @ (calibration * variant[:2])
            _record(gaze, tracker, rng, window)
        return channels_of(windows), self._held_people[rows] * len(_VARIANTS) + variants


def _paths(recordings: Recordings) -> list[Singles]:
    return [path_of(one) if len(one) > 1 else np.zeros((0, 2), np.float32) for one in recordings]


def _lengths(recordings: Recordings) -> NDArray[np.intp]:
    """Count the steps of each recording's path, and those of them that were tracked."""
    return np.array([(len(path), np.isfinite(path[:, 0]).sum()) for path in _paths(recordings)])


def _too_short(count: int) -> str:
    return f"Left out of training: {counted(count, 'recording')} with under a second of gaze."


def _record(gaze: Floats, faults: Floats, rng: np.random.Generator, window: Singles) -> None:
    """Fill a window with what a tracker with these faults makes of the gaze."""
    head, smoothing, interval, skipped, white, colored, correlation, lost, hides_blinks = faults
    time = STEP_MS * np.arange(len(gaze))
    if head:
        velocity = _lagging(_lagging(rng.normal(size=gaze.shape), 240 / STEP_MS), 100 / STEP_MS)
        gaze = (
            gaze + (velocity * head / velocity.std() * [1.2, 0.7]).cumsum(axis=0) * STEP_MS / 1000
        )
    if hides_blinks and (seen := ~np.isnan(gaze[:, 0])).any():
        gaze = np.column_stack([np.interp(time, time[seen], axis[seen]) for axis in gaze.T])
    if smoothing:
        reach = math.ceil(smoothing / STEP_MS)
        taps = 1 - np.abs(np.arange(-reach, reach + 1)) * STEP_MS / (smoothing + STEP_MS)
        gaze = np.column_stack([np.convolve(axis, taps / taps.sum(), "same") for axis in gaze.T])
    if interval:
        times = np.arange(0, time[-1], interval)
        if interval < 18:  # A headset halves its rate whenever a frame is late.
            times = times[(np.arange(len(times)) % 2 == 0) | (rng.random(len(times)) > skipped)]
        gaze, time = np.column_stack([np.interp(times, time, axis) for axis in gaze.T]), times
    if white:
        gaze = gaze + rng.normal(size=gaze.shape) * white * rng.lognormal(0, 0.15, 2)
    if colored:
        noise = _lagging(rng.normal(size=gaze.shape), correlation / (interval or STEP_MS))
        gaze = gaze + colored * noise
    if lost:
        gaze[rng.random(len(gaze)) < lost] = np.nan
    read_evenly(time, gaze, 5 * STEP_MS, STEP_MS, window)


@kernel
def _replayed(path: Singles, start: int, speed: float, size: int) -> Floats:
    """Read a path at another speed, on a Catmull-Rom curve. Past its end the gaze is lost."""
    gaze = np.full((size, 2), np.nan)
    for place in range(min(size, int((len(path) - 3 - start) / speed))):
        at = int(start + place * speed)
        share = start + place * speed - at
        for axis in range(2):
            origin = gaze[place, axis] = path[at, axis]
            if share:
                before, after = path[at - 1, axis] - origin, path[at + 1, axis] - origin
                beyond = path[at + 2, axis] - origin
                square, cubic = 2 * before + 4 * after - beyond, beyond - before - 3 * after
                gaze[place, axis] += share / 2 * (after - before + share * (square + share * cubic))
    return gaze


@kernel
def _lagging(noise: Floats, n_steps: float) -> Floats:
    """Make white noise into noise of the same variance that stays alike for so many steps."""
    kept = math.exp(-1 / n_steps)
    fresh = math.sqrt(1 - kept**2)
    for place in range(1, len(noise)):
        for axis in range(2):
            noise[place, axis] = kept * noise[place - 1, axis] + fresh * noise[place, axis]
    return noise


class Network(nn.Module):
    """The layers of `_layers`. A new one normalises its batches, which `weights` folds away."""

    def __init__(self, weights: Weights | None = None) -> None:
        super().__init__()
        new = weights is None
        self.convolutions = nn.ModuleList(
            nn.Conv2d(
                layer.n_in,
                layer.n_out,
                (1, layer.n_taps),
                (1, layer.stride),
                (0, layer.padding),
                (1, layer.dilation),
                bias=not new,
            )
            for layer in LAYERS
        )
        self.norms = nn.ModuleList(
            nn.BatchNorm2d(layer.n_out) if new else nn.Identity() for layer in LAYERS
        )
        width = N_LEARNED if weights is None else len(weights["offset"])
        self.before = nn.BatchNorm1d(N_POOLED) if new else nn.Identity()
        self.projection = nn.Linear(N_POOLED, width, bias=not new)
        self.after = nn.BatchNorm1d(width, affine=False) if new else nn.Identity()
        if weights is not None:
            state = {"projection.weight": weights["projection"].T}
            state["projection.bias"] = weights["offset"]
            for number, layer in enumerate(LAYERS):
                kernel = weights[f"kernel_{number}"].reshape(layer.n_taps, 1, layer.n_in, -1)
                state[f"convolutions.{number}.weight"] = kernel.T
                state[f"convolutions.{number}.bias"] = weights[f"bias_{number}"]
            self.load_state_dict({name: torch.tensor(array) for name, array in state.items()})

    def forward(self, channels: torch.Tensor, *, quick: bool = False) -> torch.Tensor:
        """Give a unit vector for each window. ``quick`` convolves in 16 bits."""
        # As images of one row, the signals stay in the order that the quickest kernels want.
        signal = channels.permute(0, 2, 1)[:, :, None]
        with torch.autocast(channels.device.type, torch.bfloat16, enabled=quick):
            for layer, convolve, norm in zip(LAYERS, self.convolutions, self.norms, strict=True):
                output = norm(convolve(signal)).relu_()
                signal = signal + output if layer.residual else output
            means, squares = signal.mean((2, 3)).float(), (signal * signal).mean((2, 3)).float()
        moments = torch.cat([means, (squares + SQUARE_FLOOR).sqrt()], dim=1)
        return functional.normalize(self.after(self.projection(self.before(moments))))

    @torch.no_grad()
    def weights(self) -> Weights:
        """Give the arrays that `_layers` computes with."""
        found = {}
        self.cpu().eval()
        for number, norm in enumerate(self.norms):
            convolve: Any = self.convolutions[number]
            if isinstance(norm, nn.BatchNorm2d):
                convolve = nn.utils.fuse_conv_bn_eval(convolve, norm)
            found[f"kernel_{number}"] = convolve.weight.permute(3, 2, 1, 0).flatten(0, 2)
            found[f"bias_{number}"] = convolve.bias
        # The head is affine, so its values at zero and at each unit vector are its weights.
        head = nn.Sequential(self.before, self.projection, self.after)
        found["offset"] = head(torch.zeros(1, N_POOLED))[0]
        found["projection"] = head(torch.eye(N_POOLED)) - found["offset"]
        return {
            name: np.array(tensor.detach().numpy(), order="C") for name, tensor in found.items()
        }


def train(
    windows: Windows,
    start: Weights | None,
    *,
    n_steps: int,
    learning_rate: float | None,
    seed: int,
    device: str,
    verbose: bool,
) -> tuple[Weights, list[float]]:
    """Teach a network to tell the windows' classes apart. Give its weights, and each step's loss.

    The loss is the softmax with an additive margin of Wang, Cheng, Liu and Liu (2018).
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = Network(start).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        centres = 0.05 * torch.randn(windows.n_classes, network.projection.out_features)
    centres = nn.Parameter(centres.to(device))
    matrices = {p: torch.zeros_like(p) for p in network.parameters() if p.ndim > 1}
    groups = [{"params": [centres]}, {"params": [p for p in network.parameters() if p.ndim == 1]}]
    adam = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY)
    highest = learning_rate or (_RATE_FROM_SCRATCH if start is None else _RATE_OF_FINE_TUNING)
    quick, losses = _has_16_bits(device), []
    for step in (bar := trange(n_steps, desc="Training", disable=not verbose, mininterval=1)):
        done = step / n_steps
        pace = min(0.01 + done / 0.05, 1, 0.005 + (1 - done) / 0.7)
        # Trained layers wait until the new people's centres have found their places.
        rate = 0 if start is not None and done < 0.15 else pace * highest
        adam.param_groups[0]["lr"], adam.param_groups[1]["lr"] = pace * _RATE_FROM_SCRATCH, rate
        count, seconds = _BATCHES[step % len(_BATCHES)]
        channels, classes = (
            torch.from_numpy(array).to(device) for array in windows.draw(count, int(seconds * RATE))
        )
        cosines = network(channels, quick=quick) @ functional.normalize(centres).T
        margins = _MARGIN * min(4 * done, 1) * functional.one_hot(classes, len(centres))
        loss = functional.cross_entropy(_SCALE * (cosines - margins), classes)
        network.zero_grad()
        centres.grad = None
        loss.backward()
        adam.step()
        _muon_step(matrices, rate)
        losses.append(loss.item())
        bar.set_postfix(loss=f"{np.mean(losses[-100:]):.2f}", refresh=False)
    if start is not None:
        return network.weights(), losses
    return _widened(network.weights(), windows, min(5 + n_steps // 10, 64)), losses


def check_device(device: str) -> None:
    """Refuse a device that PyTorch cannot use here."""
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # It depends on the device.
        reason = str(error).partition("\n")[0]
        raise ValueError(f"PyTorch cannot train on device={device!r} here: {reason}") from error


def _has_16_bits(device: str) -> bool:
    """Without instructions for them, 16 bits are many times slower than 32."""
    if torch.device(device).type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


@torch.no_grad()
def _muon_step(momenta: dict[nn.Parameter, torch.Tensor], rate: float) -> None:
    """Move each matrix along its orthogonalised momentum (Muon; Jordan and others, 2024).

    PyTorch's own Muon takes no convolutions, and always works in 16 bits.
    """
    for matrix, momentum in momenta.items():
        assert matrix.grad is not None
        momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
        move = matrix.grad.lerp(momentum, _MOMENTUM).reshape(len(matrix), -1)
        tall = move.shape[0] > move.shape[1]
        move = (move.T if tall else move) / (move.norm() + 1e-7)
        for _ in range(5):  # Newton-Schulz steps, which drive each singular value towards one.
            gram = move @ move.T
            move = 3.4445 * move + (2.0315 * gram @ gram - 4.775 * gram) @ move
        size = 0.2 * math.sqrt(max(move.shape))  # As large as a step of Adam.
        move = (move.T if tall else move).reshape(matrix.shape)
        matrix.mul_(1 - rate * _WEIGHT_DECAY).sub_(move, alpha=rate * size)


def _widened(weights: Weights, windows: Windows, n_batches: int) -> Weights:
    """Add the principal components of the pooled outputs that the projection does not predict.

    They tell the training people apart poorly. At another lab some of them do it well, and a
    gallery finds out which from the people that it enrols.
    """
    batches = (windows.draw(_WIDENING_BATCH, PIECE_S * RATE)[0] for _ in range(n_batches))
    outputs = np.array([pooled(window, weights) for batch in batches for window in batch], float)
    mean, learned = outputs.mean(axis=0), weights["projection"].astype(float)
    outputs -= mean
    rest = np.diag(1 / (outputs.std(axis=0) + 1e-3))
    rest -= learned @ np.linalg.lstsq(outputs @ learned, outputs @ rest)[0]
    _, lengths, directions = np.linalg.svd(outputs @ rest, full_matrices=False)
    added = rest @ directions[:_N_ADDED].T / lengths[:_N_ADDED]
    added *= _SHARE_OF_LENGTH * np.linalg.norm(outputs @ learned) / np.sqrt(_N_ADDED)
    return weights | {
        "projection": np.hstack([learned, added]).astype(np.float32),
        "offset": np.append(weights["offset"], -mean @ added).astype(np.float32),
    }
