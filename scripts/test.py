"""Sets everything up and runs the tests. Further words go to pytest."""

import sys

from environment import CHECKOUT, WINDOW_LIBRARIES, hand_over, program, set_up

set_up(
    ["lsl", "eyelink", "tobii", "postgres", "cluster", "agents", "test"],
    [*WINDOW_LIBRARIES, "xvfb", "xdotool", "x11-xkb-utils"],
)
hand_over(program("python"), "-m", "pytest", "-q", "-n", "2", *sys.argv[1:], folder=CHECKOUT)
