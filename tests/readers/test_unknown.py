import pytest

import skgaze as sg


@pytest.mark.parametrize(
    "header",
    [
        "RECORDING_SESSION_LABEL,CURRENT_FIX_X,CURRENT_FIX_Y",
        "Recording timestamp,Fixation point X,Fixation point Y",
        "Event Type,Location X,Location Y",
        "start timestamp [ns],fixation x [px],fixation y [px]",
    ],
)
def test_a_fixation_report_is_refused_with_the_way_out(write, header):
    with pytest.raises(ValueError, match=r"report of fixations.*Export the raw samples"):
        sg.read(write("a.csv", [header, "1,2,3"]))
