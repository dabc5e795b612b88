"""Sets everything up and runs the benchmarks: all of them, or those named, such as `export`."""

import sys

from environment import CHECKOUT, WINDOW_LIBRARIES, hand_over, program, set_up
from user_setup import warm_up

set_up(["agents", "cluster", "test", "benchmarks"], [*WINDOW_LIBRARIES, "xvfb", "xdotool"])
warm_up()
hand_over(program("python"), "-m", "tests.benchmarks", *sys.argv[1:], folder=CHECKOUT)
