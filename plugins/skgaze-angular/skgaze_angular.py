"""The visual angle between two gaze directions, as a metric for skgaze."""

import numpy as np

import skgaze as sg


def angular(start: np.ndarray, end: np.ndarray, screen: sg.Screen) -> np.ndarray:
    """Measure, in degrees, the angle at an eye that is opposite the screen's centre."""
    a, b = (
        np.column_stack([(point - screen.center_px) / screen.distance_px, np.ones(len(point))])
        for point in (start, end)
    )
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(axis=1)))


@sg.hookimpl
def skgaze_metrics() -> dict[str, object]:
    """Name the metric."""
    return {"angular": angular}
