"""The scoreboard: a fabric that plays every event on golden and on a core, and compares all that they show."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from decima8.contract.bake import Bake
from decima8.contract.compare import Difference, first_difference, frames_at_once, state_difference
from decima8.contract.errors import Decima8Error, EventError, Status
from decima8.contract.fabric import Batch, Fabric
from decima8.contract.results import FlashResult, State, Trace
from decima8.golden.model import Golden
from decima8.hdl.shape import DoesNotFit
from decima8.testbench.driver import CoreDriver, CoreFault
from decima8.testbench.events import Apply, Event, Flashes, Noise, ResetDomain, Restart, Stage

#: By engine, its result at a mismatch if that was in a flash, and its state.
Sides = dict[str, tuple[FlashResult | None, State]]


class Mismatch(Decima8Error):
    """The core and golden differ. `event` counts the events before it, each flash as one."""

    def __init__(
        self, message: str, event: int, difference: Difference | None = None, sides: Sides | None = None
    ) -> None:
        super().__init__(message)
        self.event, self.difference, self.sides = event, difference, sides or {}
        self.waveform: Path | None = None
        #: The least case that shows a mismatch too, and the command that plays it.
        self.minimal: str | None = None

    def __reduce__(self) -> tuple[type, tuple[str, int]]:
        """From a worker, the words will do."""
        return Mismatch, (str(self), self.event)

    def report(self, repeat: str) -> str:
        """The whole story, with the command that repeats it."""
        notes = {"repeat:": repeat, "waveform:": self.waveform, "minimal:": self.minimal}
        return "\n".join([f"MISMATCH: {self}", *(f"  {name:10}{note}" for name, note in notes.items() if note)])


class Lockstep(Fabric):
    """Answers as golden does, or raises `Mismatch` at the first event after which the core differs.

    `on_event` maps an event's number to something to do just before it, such as starting a waveform.
    Events are added to `history`, if there is one.
    """

    def __init__(
        self,
        core: CoreDriver,
        on_event: dict[int, Callable[[], None]] | None = None,
        history: list[Event] | None = None,
    ) -> None:
        super().__init__()
        self.core, self.golden = core, Golden()
        self.events = self.flashes = self.bakes = 0
        self._on_event = on_event or {}
        self._note: Callable[[Event], None] = (lambda _: None) if history is None else history.append

    def do(self, event: Event) -> None:
        """Play an event. To refuse it is no error, as long as golden does too."""
        with suppress(EventError):
            match event:
                case Stage(data, append):
                    self.stage(data, append=append)
                case Apply():
                    self.bake()
                case Flashes():
                    self.play(event.batch())
                case ResetDomain(mask):
                    self.reset_domain(mask)
                case Restart(chord, cycles):
                    self.restart(chord, cycles)
                case Noise(frame, stray_bits):
                    self._note(event)
                    with self._event(f"the frame {frame.hex()}, which means nothing"):
                        self.core.noise(frame, stray_bits)

    def stage(self, data: bytes, *, append: bool = False) -> None:
        self._note(Stage(bytes(data), append))
        super().stage(data, append=append)
        self.golden.stage(data, append=append)
        with self._event("staging"):
            self.core.stage(data, append=append)

    def _apply(self, blob: bytes) -> Bake:
        self._note(Apply())
        self._both("EV_BAKE", lambda fabric: fabric.bake())
        self.bakes += 1
        return self.golden._running()

    def _reset(self, mask: int) -> None:
        self._note(ResetDomain(mask))
        self._both(f"EV_RESET_DOMAIN {mask:#06x}", lambda fabric: fabric.reset_domain(mask))

    def restart(self, chord: bytes = b"", cycles: int = 0) -> None:
        """A hardware reset. On a bench it can come `cycles` into a flash of `chord`, a byte for each lane."""
        self._note(Restart(chord, cycles))
        self.golden, self.baked = Golden(), None
        self._staging.clear()
        with self._event("reset"):
            self.core.restart(chord, cycles)

    def state(self) -> State:
        return self.golden.state()

    @contextmanager
    def _event(self, name: str) -> Iterator[None]:
        """Run an event that is not a flash, and compare the states that it leaves."""
        self._on_event.get(self.events, lambda: None)()
        try:
            yield
            if self.golden.baked is not None:
                expected, found = self.golden.state(), self.core.state()
                if difference := state_difference(expected, found, self.golden.baked):
                    message = f"after {name}, {difference.describe('golden', 'RTL')}"
                    raise Mismatch(message, self.events, difference, {"golden": (None, expected), "RTL": (None, found)})
        except CoreFault as fault:
            raise Mismatch(f"at {name}, {fault}", self.events) from None
        self.events += 1

    def _both(self, name: str, event: Callable[[Fabric], object]) -> None:
        with self._event(name):
            found = _refusal(event, self.core)
            if isinstance(found, DoesNotFit):
                self.golden.stage(b"")
                expected: EventError | None = found
            else:
                expected = _refusal(event, self.golden)
            golden, rtl = (Status.OK if error is None else error.status for error in (expected, found))
            if golden != rtl:
                raise Mismatch(f"at {name}, status: golden has {golden.name}, RTL has {rtl.name}", self.events)
        if expected:
            raise expected

    def play(self, batch: Batch) -> Trace:
        self._note(Flashes.of(batch))
        if self.baked is None:
            self._both("EV_FLASH", lambda fabric: fabric.play(batch))
        size = frames_at_once(self._running())
        if any(0 <= event - self.events < len(batch) for event in self._on_event):
            size = 1
        with ThreadPoolExecutor(1) as beside:  # Golden computes while the simulator does.
            traces = []
            for piece in replace(batch, keep_states=True).pieces(size):
                trace = self._compare(piece, beside)
                traces.append(trace if batch.keep_states else replace(trace, states=None))
        return Trace.concatenate(traces)

    def _compare(self, batch: Batch, beside: ThreadPoolExecutor) -> Trace:
        self._on_event.get(self.events, lambda: None)()
        expecting, fault = beside.submit(self.golden.play, batch), None
        try:
            found = self.core.play(batch)
        except CoreFault as error:
            if error.good is None:
                raise
            found, fault = error.good, error
        expected = expecting.result()
        difference = first_difference(expected, found)
        if difference:
            at, problem = difference.frame - batch.first_tag, difference.describe("golden", "RTL")
        elif fault:
            at, problem = min(len(found), len(expected) - 1), str(fault)
            difference = Difference(batch.first_tag + at, None, "protocol", "", "")
        if difference:
            traces = {"golden": expected, "RTL": found}.items()
            sides: Sides = {
                name: (each[at], each.states[at]) for name, each in traces if each.states and at < len(each)
            }
            raise Mismatch(f"frame {difference.frame}, {problem}", self.events + at, difference, sides)
        self.events += len(batch)
        self.flashes += len(batch)
        return replace(expected, cycles=found.cycles)


def _refusal(event: Callable[[Fabric], object], fabric: Fabric) -> EventError | None:
    try:
        event(fabric)
    except EventError as error:
        return error
    return None
