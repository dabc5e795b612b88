"""Any tracker that publishes a Lab Streaming Layer stream."""

import socket
import time
from dataclasses import replace
from typing import Any

import numpy as np

from app.trackers.device import READ_WAIT_S, Description, Device, TrackerContext
from app.trackers.devices.lsl.channels import Channel, GazeChannels
from app.trackers.spec import TrackerSpec
from app.trackers.timing.reading import Reading
from experiment_protocols.errors import PlaylabError, missing_extra

SEARCH_S = 1.3
SECOND_ANSWER_S = 0.1
ANSWER_S = 2.0
OLDEST_STAMP_MS = 30_000


class Lsl(Device):
    """An inlet of the stream that the spec names."""

    silence_advice = "Start the recording in the program that publishes the stream."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        super().__init__(spec, context)
        try:
            import pylsl
        except (ImportError, RuntimeError) as error:
            raise missing_extra("Lab Streaming Layer", "lsl") from error
        self._lsl = pylsl

    def open(self) -> None:
        # Without recovery a lost stream raises at once, and the tracker raises its alarm and reconnects.
        # Tobii's program would otherwise send 1,200 samples at a time.
        self._inlet = self._lsl.StreamInlet(self._find(), max_chunklen=1, recover=False)
        info = self._inlet.info(ANSWER_S)
        if info.channel_format() == self._lsl.cf_string:
            raise PlaylabError(f"The stream {self.spec.address} holds text. Name the tracker's gaze stream.")
        channels, source = _described_channels(info), info.desc().child("acquisition")
        settings = {name: source.child_value(name) for name in ("manufacturer", "model", "serial_number")}
        self._channels = GazeChannels(self.spec, channels, self.geometry, settings["manufacturer"])
        self.description = Description(
            pupil_unit=self._channels.pupil_unit,
            rate_hz=info.nominal_srate() or None,
            settings=settings | {"channels": [channel.label for channel in channels]},
        )
        self._inlet.open_stream(ANSWER_S)

    def read(self) -> Reading | None:
        rows, stamps = self._inlet.pull_chunk(0.0, 4096)
        if not len(stamps):
            time.sleep(READ_WAIT_S / 2)
            return None
        samples = self._channels.samples(np.array(rows, float))
        if self._channels.eyes != self.description.eyes:
            self.description = replace(self.description, eyes=self._channels.eyes)
        ticks = samples["tracker_ms"] = np.array(stamps) * 1000
        correction_s = self._inlet.time_correction(ANSWER_S)  # the first call waits, so the clocks come after
        age_ms = (self._lsl.local_clock() - correction_s) * 1000 - ticks[-1]
        # A sender that stamps with some other clock is timed by arrival instead.
        return Reading(samples, ticks, self.clock.now(), age_ms=age_ms if 0 < age_ms < OLDEST_STAMP_MS else 0)

    def close(self) -> None:
        self._inlet = None

    def _find(self) -> Any:
        name, resolver = self.spec.address, self._lsl.ContinuousResolver()
        deadline = time.monotonic() + SEARCH_S
        while time.monotonic() < deadline and name not in [stream.name() for stream in resolver.results()]:
            time.sleep(READ_WAIT_S)
        time.sleep(SECOND_ANSWER_S)
        streams = resolver.results()
        named = [stream for stream in streams if stream.name() == name]
        named = [stream for stream in named if stream.hostname() == socket.gethostname()] or named
        if len(named) > 1:
            raise PlaylabError(f"Several streams are called {name}. Give each tracker's stream its own name.")
        if not named:
            found = ", ".join(sorted({stream.name() for stream in streams})) or "none"
            raise PlaylabError(
                f"No stream is called {name} (streams found: {found}). "
                "Start the tracker's LSL program, and check the name."
            )
        return named[0]


def _described_channels(info: Any) -> list[Channel]:
    channels, node = [], info.desc().child("channels").child("channel")
    for _ in range(info.channel_count()):
        channels.append(Channel(*(node.child_value(field) for field in Channel._fields)))
        node = node.next_sibling()
    return channels
