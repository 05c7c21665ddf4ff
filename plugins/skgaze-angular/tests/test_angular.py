import numpy as np

import skgaze as sg

SCREEN = sg.Screen(1000, 500, width_mm=400, height_mm=400, distance_mm=200)


def test_keeps_the_contract():
    sg.testing.check_metric("angular")


def test_centre_to_edge_is_45_degrees_and_edge_to_edge_60():
    gaze = sg.Recordings.from_arrays([[[500, 250], [1000, 250], [500, 500]]], screen=SCREEN)
    for unit in ("px", "deg", "normalized"):
        steps = sg.StepLengths("angular").fit_transform(gaze.to_unit(unit))
        np.testing.assert_allclose(steps[0], [45, 60])
