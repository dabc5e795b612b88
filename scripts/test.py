"""Sets everything up and runs the tests. Further words go to pytest."""

import sys

from environment import CHECKOUT, WINDOW_LIBRARIES, hand_over, install_tobii_sdk, program, set_up
from user_setup import warm_up

set_up(
    ["lsl", "eyelink", "postgres", "cluster", "agents", "test"],
    [*WINDOW_LIBRARIES, "xvfb", "xdotool", "x11-xkb-utils"],
)
if not install_tobii_sdk():
    print("There is no Python 3.10 here, so the test of Tobii's SDK will be skipped.")
warm_up()
# Three workers for two cores, since the tests in real windows mostly wait.
hand_over(
    program("python"), "-m", "pytest", "-q", "-n", "3", "--dist", "worksteal", *sys.argv[1:], folder=CHECKOUT
)
