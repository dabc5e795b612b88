"""Sets everything up and runs the benchmarks: all of them, or those named, such as `export`."""

import sys

from environment import CHECKOUT, WINDOW_LIBRARIES, hand_over, program, set_up

set_up(["agents", "cluster", "test", "benchmarks"], [*WINDOW_LIBRARIES, "xvfb", "xdotool"])
hand_over(program("python"), "-m", "tests.benchmarks", *sys.argv[1:], folder=CHECKOUT)
