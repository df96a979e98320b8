"""The contract's status codes, and the errors that this package raises on purpose."""

from enum import IntEnum

from decima8.host.errors import Decima8Error as Decima8Error
from decima8.host.errors import InputError as InputError


class Status(IntEnum):
    """The outcome of an event (§4.1, §4.4, R10). The numbers are what the core reports over CFG."""

    OK = 0
    NotBaked = 1
    BakeNoBlob = 2
    BakeBadLen = 3
    BakeBadMagic = 4
    BakeBadVersion = 5
    BakeBadTLVLen = 6
    BakeCRCFail = 7
    BakeUnknownTLV = 8
    BakeMissingTLV = 9
    TopologyMismatch = 10
    BakeReservedNonZero = 11


class TapeError(InputError):
    """A tape file that cannot be read, or that could be read in more than one way."""


class Unsupported(Decima8Error):
    """Something that this engine cannot do. No other engine is tried in its place."""


class EventError(Decima8Error):
    """An event that the fabric refused. Nothing changed."""

    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(status, detail)
        self.status = status
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.status.name}: {self.detail}"


class BakeError(EventError):
    """A blob that EV_BAKE refuses."""


class NotBaked(EventError):
    """EV_FLASH or EV_RESET_DOMAIN before the first successful bake."""

    def __init__(self, status: Status = Status.NotBaked, detail: str = "no bake has been applied yet") -> None:
        super().__init__(status, detail)
