"""`python -m tests.support.vsync HZ WORDS` is `playlab WORDS` on a simulated display of that rate.

Xvfb has no refresh, so each flip of either window is made to block until the next one would come.
"""

import os
import sys
import time


def synchronised(flip, hz):
    def blocking(*arguments):
        flip(*arguments)
        time.sleep(-time.perf_counter() % (1 / hz))

    return blocking


def simulate_display(hz):
    os.environ["SDL_FRAMEBUFFER_ACCELERATION"] = "0"  # a graphics card's work would fall on the processor
    import pygame
    from psychopy.visual.backends.pygletbackend import PygletBackend

    PygletBackend.swapBuffers = synchronised(PygletBackend.swapBuffers, hz)
    pygame.display.flip = synchronised(pygame.display.flip, hz)
    pygame.display.update = synchronised(pygame.display.update, hz)


if __name__ == "__main__":
    from app.cli.main import main

    simulate_display(float(sys.argv[1]))
    sys.exit(main(sys.argv[2:]))
