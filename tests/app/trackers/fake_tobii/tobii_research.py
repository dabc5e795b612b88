"""Stands in for Tobii's SDK, with samples in its format. SERIALS lists the trackers that are found."""

import math
import os
import threading
import time
from types import SimpleNamespace

__version__ = "stand-in"
EYETRACKER_GAZE_DATA = "eyetracker_gaze_data"
DELAY_S = 0.03


def get_system_time_stamp():
    return round(time.perf_counter() * 1e6) + 7_000_000


def find_all_eyetrackers():
    return tuple(EyeTracker(serial) for serial in os.environ["SERIALS"].split())


class EyeTracker:
    model, firmware_version, rate_hz = "Tobii Pro Spectrum", "1", 60.0

    def __init__(self, serial_number):
        self.serial_number = serial_number

    def get_all_gaze_output_frequencies(self):
        return 60.0, 600.0

    def get_gaze_output_frequency(self):
        return self.rate_hz

    def set_gaze_output_frequency(self, rate_hz):
        self.rate_hz = rate_hz

    def get_eye_tracking_mode(self):
        return "human"

    def get_display_area(self):
        return SimpleNamespace(width=528.0, height=297.0)

    def subscribe_to(self, stream, callback, as_dictionary):
        threading.Thread(target=self._send, args=[callback], daemon=True).start()

    def unsubscribe_from(self, stream):
        pass

    def _send(self, callback):
        """Late, with the right eye lost after 100 samples. The tracker's clock is ours, an hour ahead."""
        start_s = time.perf_counter()
        for number in range(100_000):
            taken_s = start_s + number / self.rate_hz
            time.sleep(max(0, taken_s + DELAY_S - time.perf_counter()))
            sample = {
                "device_time_stamp": round((taken_s + 3600) * 1e6),
                "system_time_stamp": round(taken_s * 1e6) + 7_000_000,
            }
            for eye, x, pupil, seen in ("left", 0.2, 3.0, 1), ("right", 0.3, 4.0, int(number < 100)):
                sample[f"{eye}_gaze_point_on_display_area"] = (x, 0.75) if seen else (math.nan, math.nan)
                sample[f"{eye}_pupil_diameter"] = pupil if seen else math.nan
                sample[f"{eye}_gaze_point_validity"] = sample[f"{eye}_pupil_validity"] = seen
            callback(sample)
