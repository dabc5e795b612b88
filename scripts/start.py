"""Sets everything up and runs `playlab` with the words given: by default, a session.

python3 scripts/start.py [--extra NAME]... [COMMAND ...]
"""

import os
import sys

from environment import WINDOW_LIBRARIES, hand_over, program, set_up

words, extras = sys.argv[1:], ["lsl", "postgres"]
while len(words) > 1 and words[0] == "--extra":
    extras.append(words[1])
    del words[:2]
set_up(extras, WINDOW_LIBRARIES)
if not words and sys.platform == "linux" and not os.environ.get("DISPLAY"):
    sys.exit(f"Playlab is set up, but there is no display for a session. Try: python3 {sys.argv[0]} demo")
hand_over(program("python"), "-P", "-m", "app", *words)
