import subprocess
import sys
import time

import psutil


def timed_run(*words):
    """The seconds and peak megabytes of Python run with these arguments."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0, words
    return time.perf_counter() - start, peak / 2**20
