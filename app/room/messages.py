"""What a station and its host say to each other, as JSON over a WebSocket."""

from importlib.metadata import version
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter

from experiment_protocols.protocol.groups import Move
from participants_db.room.transfer import Batch

# Raise the second number whenever a message or a recorded table changes between releases.
VERSION = f"{version('playlab')} (room 1)"
MAX_MESSAGE_BYTES = 2**21
# A connection counts as lost when a ping has had no answer for this long.
KEEPALIVE: dict[str, Any] = {"ping_interval": 1, "ping_timeout": 4, "close_timeout": 1, "compression": None}

Name = Annotated[str, Field(max_length=64)]
Text = Annotated[str, AfterValidator(lambda text: text[:2000])]
Pixels = Annotated[int, Field(ge=-10_000, le=10_000)]
Length = Annotated[int, Field(ge=1, le=10_000)]


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Hello(Message):
    """The first message. Its first two fields must never change, so that any version can refuse another."""

    secret: Name
    version: Name
    token: Name = ""  # the station's own, by which it gets its seat back
    run: Name = ""  # new each time the station is started
    bot: bool = False
    confirmed: bool = False  # whether an experimenter has confirmed its settings
    number: Annotated[int, Field(ge=1, le=99)] | None = None  # the one that it has in the lab


class _Shape(Message):
    box: tuple[Pixels, Pixels, Pixels, Pixels]
    size: Annotated[int, Field(le=2000)] = 0  # of a label's letters


def _within_limits(shape: dict[str, Any]) -> dict[str, Any]:
    _Shape.model_validate(shape)
    return shape


class _Call(Message):
    id: Name
    text: Text
    options: dict[Name, Name]


class SeatStatus(Message):
    """A running session's `Status`, within limits, since the console will paint it."""

    idle_s: float
    block: Name | None
    screen: Text
    pause_reason: Text | None
    call: _Call | None
    alarms: list[Text]
    size: tuple[Length, Length]
    picture_id: Name
    shapes: Annotated[list[Annotated[dict[str, Any], AfterValidator(_within_limits)]], Field(max_length=2000)]
    mirror_state: Any
    gaze: Annotated[list[tuple[int, int]], Field(max_length=200)]


class Report(Message):
    type: Literal["report"] = "report"
    uid: Name | None = None  # of the session that is running
    status: SeatStatus | None = None
    arrived: bool = False  # it has come to a block between people
    problem: Text | None = None  # why its session could not start or go on
    all_sent: bool = False  # it knows that the host has all that it has recorded


class ClockReading(Message):
    host_run: Name  # the group's clock is set anew when the host is started again
    offset_ms: float
    error_ms: float


class MoveMade(Message):
    """Sent only once the move is in the station's store."""

    type: Literal["move"] = "move"
    uid: Name
    block: Name
    round: int
    move: Move
    clock: ClockReading | None = None


class Upload(Message):
    type: Literal["upload"] = "upload"
    uid: Name
    batch: Batch | None = None  # None asks how much the host holds


class Probe(Message):
    type: Literal["probe"] = "probe"
    sent_s: float


class Refused(Message):
    type: Literal["refused"] = "refused"
    text: str


class Enrolled(Message):
    type: Literal["enrolled"] = "enrolled"
    row: dict[str, Any]


class Orders(Message):
    """How the host wants things to stand at this station."""

    type: Literal["orders"] = "orders"
    seat: int
    waiting_text: str
    uid: str | None = None  # of its session, while that counts
    starts: int = 0  # each rise starts or resumes the session
    request: str | None = None  # see `ask_session`
    begun: bool = False  # play between people has
    substitutes: dict[str, list[int]] = {}  # by block: the rounds in which a program is the partner
    released: str | None = None  # the uid of its session, once the room goes on without that
    closing: bool = False
    erased: dict[str, str] = {}


class Settled(Message):
    """Sent only once both moves are in the host's store."""

    type: Literal["settled"] = "settled"
    uid: str
    block: str
    round: int
    other_move: Move
    substitute: bool


class Held(Message):
    type: Literal["held"] = "held"
    uid: str
    stored: bool = False  # the batch was
    rows: dict[str, int] | None = None  # by table; None unless it was asked for, or the batch did not fit
    closed: bool = False  # the host wants no more of this session


class ProbeAnswer(Message):
    type: Literal["time"] = "time"
    sent_s: float
    host_ms: float
    host_run: str


ToHost = Report | MoveMade | Upload | Probe
ToStation = Refused | Enrolled | Orders | Settled | Held | ProbeAnswer
TO_HOST: TypeAdapter[ToHost] = TypeAdapter(Annotated[ToHost, Field(discriminator="type")])
TO_STATION: TypeAdapter[ToStation] = TypeAdapter(Annotated[ToStation, Field(discriminator="type")])
