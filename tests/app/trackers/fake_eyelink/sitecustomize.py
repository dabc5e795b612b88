"""Puts an emulated Host PC behind pylink, in every process that has this folder on its path.

The maker's library and ioHub's plug-in are the real ones. The EDF file lists what the host was sent.
"""

import json
import time
from pathlib import Path

import pylink

SETTINGS = {
    "sample_rate": "500",
    "binocular_enabled": "1",
    "pupil_size_diameter": "1",
    "read_mode_list": "250 500 1000 2000 250B 500B 1000B",
}


class Eye:
    def __init__(self, x, pupil):
        self.getGaze, self.getPupilSize = lambda: (x, 768), lambda: pupil
        self.getHREF = self.getRawPupil = lambda: (0, 0)


class Sample(pylink.Sample):
    def __init__(self, time_ms):
        self.__time__, self.__ppd__ = time_ms, (30, 30)
        self.__leftData__, self.__rightData__ = Eye(300, 900), Eye(340, 1100)


class Host(pylink.EyeLink):
    def __init__(self, address):
        self.sent, self.next_ms = [], None
        super().__init__(None)

    def sendCommand(self, text, offset=0):
        self.sent.append(text)
        name, _, value = text.partition(" = ")
        SETTINGS[name] = value
        return 0

    sendMessage = sendCommand

    def readRequest(self, name):
        self.readReply = lambda: SETTINGS.get(name, "Unknown Variable Name")

    def getTrackerVersion(self):
        return 3

    def getTrackerVersionString(self):
        return "EYELINK CL 5.15"

    def getDummyMode(self):
        return False

    def getModeData(self):
        return 2, int(SETTINGS["sample_rate"]), 1, 2, 1

    def trackerTime(self):
        return time.perf_counter() * 1000

    def startRecording(self, *_):
        self.next_ms = round(self.trackerTime())

    def stopRecording(self):
        self.next_ms = None

    def isRecording(self):
        return 0 if self.next_ms else -1

    def getNextData(self):
        return pylink.SAMPLE_TYPE if self.next_ms and self.next_ms < self.trackerTime() - 2 else 0

    def getFloatData(self):
        sample, self.next_ms = Sample(self.next_ms), self.next_ms + 1000 / int(SETTINGS["sample_rate"])
        return sample

    def doTrackerSetup(self):
        SETTINGS["sample_rate"] = "500"  # as an experimenter may choose on the Host PC

    def getCalibrationResult(self):
        return -1

    def receiveDataFile(self, on_host, path):
        return Path(path).write_bytes(json.dumps(self.sent).encode())


pylink.EyeLink = Host
