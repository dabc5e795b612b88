"""The records that an ASL control unit streams over its serial line."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from experiment_protocols.errors import PlaylabError

FIELDS = {"status": "u1", "counter": ">u2", "pupil": ">u2", "x": ">i2", "y": ">i2", "spare": "u1"}
LAYOUTS = {"basic": "status,pupil,spare,x,y", "counter": "status,counter,pupil,spare,x,y"}
FRAME = re.compile(rb"[\x80-\xff][\x00-\x7f]*")  # only a record's first byte has its top bit set
GROUP = 7
MOST_BYTES_TO_SYNC = 300


class RecordFormat:
    """The fields of a record: a name from LAYOUTS, or the fields in order with commas between them."""

    def __init__(self, text: str) -> None:
        names = [name.strip() for name in LAYOUTS.get(text.lower(), text.lower()).split(",")]
        kept = [name for name in names if name != "spare"]
        if not {"x", "y"} <= set(names) <= set(FIELDS) or len(kept) != len(set(kept)):
            raise PlaylabError(
                f"{text!r} is not a valid ASL layout. Use basic, counter, or the record's fields in order, "
                f"such as {LAYOUTS['counter']} (spare is any one byte)."
            )
        self.record = np.dtype([("" if name == "spare" else name, FIELDS[name]) for name in names])
        self.names = set(kept)
        places = np.arange(self.record.itemsize)
        self.wire_size = int(len(places) + places[-1] // GROUP + 1)
        # Each group of seven bytes is followed by one that holds their top bits.
        self._low_at = places + places // GROUP
        self._top_at = np.minimum((places // GROUP + 1) * (GROUP + 1), self.wire_size) - 1
        self._top_bit = (places % GROUP).astype(np.uint8)

    def unpack(self, frames: bytes) -> NDArray[np.void]:
        """The records in whole frames from the line."""
        wire = np.frombuffer(frames, np.uint8).reshape(-1, self.wire_size)
        data = wire[:, self._low_at] & 0x7F | (wire[:, self._top_at] >> self._top_bit & 1) << 7
        return np.frombuffer(data.tobytes(), self.record)

    def pack(self, **fields: int) -> bytes:
        """One record as it goes over the line."""
        record = np.zeros(1, self.record)
        for name in self.names:
            record[name] = fields[name]
        data, wire = record.view(np.uint8), np.zeros(self.wire_size, np.uint8)
        wire[self._low_at] = data & 0x7F
        np.bitwise_or.at(wire, self._top_at, data >> 7 << self._top_bit)
        wire[0] |= 0x80
        return wire.tobytes()


class Decoder:
    """Finds whole records in a stream. There is no checksum, so a record's length is its only proof."""

    def __init__(self, record_format: RecordFormat) -> None:
        self._format = record_format
        self._buffer = b""
        self._synced = False

    def feed(self, data: bytes) -> NDArray[np.void]:
        self._buffer += data
        frames, size = FRAME.findall(self._buffer), self._format.wire_size
        if not (self._synced or self._sync(frames)):
            return self._format.unpack(b"")
        self._buffer = frames[-1] if frames and len(frames[-1]) < size else b""
        return self._format.unpack(b"".join(frame for frame in frames if len(frame) == size))

    def _sync(self, frames: list[bytes]) -> bool:
        size = self._format.wire_size
        lengths = [len(frame) for frame in frames[:-1]]  # the last may be unfinished
        self._synced = (size, size, size) in zip(lengths, lengths[1:], lengths[2:], strict=False)
        if not self._synced and len(self._buffer) > MOST_BYTES_TO_SYNC:
            raise PlaylabError(_diagnosis(lengths, size))
        return self._synced


def _diagnosis(lengths: list[int], expected: int) -> str:
    usual, count = Counter(lengths).most_common(1)[0] if lengths else (0, 0)
    if usual < 5 or count < 0.8 * len(lengths):
        return (
            "The port sends data, but no ASL records. Check that it is the tracker's port, "
            "and give the control unit's speed, as in asl:COM3?baud=38400."
        )
    fitting = [name for name in LAYOUTS if RecordFormat(name).wire_size == usual]
    remedy = f"layout={fitting[0]}" if fitting else f"its fields, as in layout={LAYOUTS['counter']},spare"
    return f"The ASL tracker sends records of {usual} bytes, not {expected}. After the port, add ?{remedy}."
