"""A cell in each lane of a launch: the probes prepare it, take turns at timing it, and check it."""

import contextlib
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ..record import Cell, Outcome, Side
from . import shared_core
from .pacing import (
    Pace,
    Speed,
    brief_pace,
    choose_pace,
    common_batch,
    find_speed,
    grows_with_count,
    has_enough_rounds,
)
from .probe_process import ProbeFault, ProbeProcess
from .protocol import Checked, Done, Greeting, Prepared, Timed

_WARM_UPS = 3  # a graph is captured on the second identical call


@dataclass
class Participant:
    """A probe, and what it has done with the cell so far."""

    probe: ProbeProcess
    greeting: Greeting
    side: Side = field(default_factory=lambda: Side("unchecked"))
    prepared: Prepared | None = None
    dropped_out: bool = False
    ignores_count: bool = False  # its time for the cell did not grow with the executions
    short_of_memory: bool = False  # is why it dropped out
    is_ours: bool = False  # so its time is known to grow with the executions

    @property
    def batch(self) -> int:
        return self.prepared.batch if self.prepared else 1

    def whole_batches(self, executions: int) -> int:
        """The nearest count that the probe may be asked for."""
        return max(round(executions / self.batch), 1) * self.batch

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """Turns a fault of the probe into the cell's outcome, after which it takes no more turns."""
        try:
            yield
        except ProbeFault as fault:
            self.side = Side(fault.outcome, detail=fault.detail)
            self.dropped_out = True
            self.short_of_memory = fault.short_of_memory

    def time(self, executions: int) -> float:
        """The nanoseconds of so many executions, rounded to whole batches; 0 for less than one."""
        ns = self.probe.ask(f"time {self.whole_batches(executions)}", Timed).ns
        return ns if ns >= 1 else 0


@dataclass
class CellInLane:
    cell: Cell
    participants: Sequence[Participant]  # the baseline first
    pace: Pace | None = None  # none until a launch has calibrated it
    timed: bool = True
    makes_inputs: bool = True  # so the baseline must prepare it before the others do
    weighed: bool = False  # probes that can are asked for its memory
    at_a_glance: bool = False  # a few short samples will do, if they agree

    @property
    def batch(self) -> int:
        return common_batch([participant.batch for participant in self.participants])


def measure_in_lanes(lanes: Sequence[CellInLane], order: random.Random) -> None:
    """Fills in each participant's side, and each cell's pace. While one lane is timed, all others rest."""
    _prepare_lanes(lanes, order)
    timed = [lane for lane in lanes if lane.timed]
    _warm_up_together([lane for lane in timed if _warms_up_together(lane)], order)
    paces: dict[Cell, Pace | None] = {}
    for lane in timed:
        lane.pace = lane.pace or paces.get(lane.cell)
        _time(lane, order)
        paces[lane.cell] = lane.pace
    everyone = [participant for lane in lanes for participant in lane.participants]
    if _may_overlap(everyone):
        _check(everyone)
    else:
        for participant in everyone:
            _check([participant])


def run_once(cell: Cell, participant: Participant, check: bool) -> None:
    """Has one probe run the cell, with no sample taken."""
    _prepare([(cell, participant)])
    _for_all([participant], lambda participant: participant.time(_WARM_UPS * participant.batch))
    if check:
        _check([participant])


def check_alone(cell: Cell, participant: Participant) -> None:
    """Has one probe check a cell that is not timed."""
    _prepare([(cell, participant)])
    _check([participant])


def bind_to_base_limit(base: Side, head: Side) -> None:
    """Judges head's error by base's limit, so that head cannot pass by loosening its own tolerance."""
    if base.limit is not None and head.limit is not None:
        head.limit = base.limit
        head.outcome = _outcome_of(head.error, base.limit)


def _for_all(participants: Sequence[Participant], action: Callable[[Participant], object]) -> None:
    """Does the action for each one that has not dropped out."""
    for participant in participants:
        if not participant.dropped_out:
            with participant.attempt():
                action(participant)


def _feed_a_gpu(participants: Sequence[Participant]) -> bool:
    return all("core" in participant.greeting.requests for participant in participants)


def _may_overlap(participants: Sequence[Participant]) -> bool:
    return all(participant.greeting.parallel_checks for participant in participants)


def _prepare_lanes(lanes: Sequence[CellInLane], order: random.Random) -> None:
    # Who allocates first gets other memory, which can move a kernel by 5%. A first execution allocates too.
    first: dict[Cell, Participant] = {}
    rest = []
    weighed = set()
    for lane in lanes:
        base, *others = lane.participants
        shuffled = order.sample(lane.participants, len(lane.participants))
        if lane.weighed and all("weigh" in participant.greeting.requests for participant in shuffled):
            for participant in lane.participants if lane.makes_inputs else shuffled:
                _prepare([(lane.cell, participant)], "weigh")  # one at a time, since they share the device
            weighed.add(lane.cell)
        elif lane.makes_inputs and lane.cell not in first and lane.cell not in weighed:
            first[lane.cell] = base
            rest += [(lane.cell, participant) for participant in others]
        else:
            rest += [(lane.cell, participant) for participant in shuffled]
    _prepare(list(first.items()))
    _prepare(rest)


def _prepare(requests: Sequence[tuple[Cell, Participant]], request: str = "prepare") -> None:
    def receive(participant: Participant) -> None:
        participant.prepared = participant.probe.receive(Prepared)
        if participant.prepared.memory_bytes is not None:
            participant.side.memory_bytes = round(participant.prepared.memory_bytes)

    for cell, participant in requests:
        with participant.attempt():
            participant.probe.send(f"{request} {cell}")
    _for_all([participant for _, participant in requests], receive)


def _warms_up_together(lane: CellInLane) -> bool:
    """Capturing a graph is host work."""
    return _may_overlap(lane.participants) and _feed_a_gpu(lane.participants)


def _warm_ups(lane: CellInLane) -> int:
    is_slow = lane.pace is not None and not lane.pace.throwaway
    return 1 if is_slow else _WARM_UPS


def _warm_up_together(lanes: Sequence[CellInLane], order: random.Random) -> None:
    for lane in lanes:
        for participant in order.sample(lane.participants, len(lane.participants)):
            if not participant.dropped_out:
                with participant.attempt():
                    participant.probe.send(f"time {participant.whole_batches(_warm_ups(lane) * lane.batch)}")
    for lane in lanes:
        _for_all(lane.participants, lambda participant: participant.probe.receive(Timed))


def _time(lane: CellInLane, order: random.Random) -> None:
    shuffled, batch = order.sample(lane.participants, len(lane.participants)), lane.batch
    if lane.pace:
        for _ in range(0 if _warms_up_together(lane) else _warm_ups(lane)):  # else calibrating does that
            _for_all(shuffled, lambda participant: participant.time(batch))
        # They must not pass now merely because the pace is known.
        doubted = [participant for participant in shuffled if participant.ignores_count]
        _for_all(doubted, lambda participant: _speed_of(participant, batch))
    pace = _glance(shuffled, batch) if lane.at_a_glance and _warms_up_together(lane) else None
    if not pace:
        pace = lane.pace = lane.pace or _calibrate(shuffled, batch)
    if pace:
        with _sharing_a_core(lane.participants):
            _take_turns(lane.participants, pace, order)


def _glance(participants: Sequence[Participant], batch: int) -> Pace | None:
    """Reads every arm, so that none comes to its first sample warmer than another."""
    readings: list[float] = []
    _for_all(participants, lambda participant: readings.append(participant.time(batch)))
    return brief_pace(max(readings), batch) if readings and all(readings) else None


def _calibrate(participants: Sequence[Participant], batch: int) -> Pace | None:
    speeds: list[Speed] = []
    _for_all(participants, lambda participant: speeds.append(_speed_of(participant, batch)))
    return choose_pace(speeds, batch) if speeds else None


def _speed_of(participant: Participant, batch: int) -> Speed:
    """Finds the probe's speed. Raises ProbeFault if its times cannot be those of the executions."""
    own_batch = participant.whole_batches(batch)
    speed = find_speed(participant.time, own_batch)
    if not speed.ns:
        raise ProbeFault("crash", "bad reply to 'time': always 0 ns")
    participant.ignores_count = not (
        participant.is_ours or grows_with_count(participant.time, own_batch, speed)
    )
    if participant.ignores_count:
        raise ProbeFault("crash", "bad reply to 'time N': the time does not grow with N")
    return speed


@contextlib.contextmanager
def _sharing_a_core(participants: Sequence[Participant]) -> Iterator[None]:
    """Keeps the bot and a GPU's probes to one core.

    That is for the turns only: threads that a runtime starts while warming up would inherit the core.
    """
    core = shared_core.current_core() if _feed_a_gpu(participants) else None
    if core is None:
        yield
        return
    reply_threads = [participant.probe.reply_thread for participant in participants]
    with shared_core.kept_to(core, [0, *reply_threads]):
        _for_all(participants, lambda participant: participant.probe.ask(f"core {core}", Done))
        yield
    for participant in participants:
        if participant.probe.alive:  # even one that dropped out goes on to the next cell
            with participant.attempt():
                participant.probe.ask("core any", Done)


def _take_turns(participants: Sequence[Participant], pace: Pace, order: random.Random) -> None:
    previous = None

    def take_sample(participant: Participant) -> None:
        nonlocal previous
        if pace.throwaway and participant is not previous:
            participant.time(pace.throwaway)
        previous = participant
        executions = participant.whole_batches(pace.executions)
        ns = participant.time(executions)
        if not ns:
            raise ProbeFault("crash", f"bad reply to 'time': {executions} executions in 0 ns")
        microseconds = ns / executions / 1000
        participant.side.executions = executions
        participant.side.samples.append(float(f"{microseconds:.6g}"))

    for _ in range(pace.most_rounds // 2):
        # Each order is followed by its mirror image, which cancels a steady drift.
        turns = order.sample(participants, len(participants))
        _for_all([*turns, *reversed(turns)], take_sample)
        participants = _still_imprecise(participants, pace)


def _still_imprecise(participants: Sequence[Participant], pace: Pace) -> list[Participant]:
    """Gives those that need more rounds, after the first, against which they are timed."""
    able = [participant for participant in participants if not participant.dropped_out]
    imprecise = [
        participant
        for participant in able
        if not has_enough_rounds(able[0].side.samples, participant.side.samples, pace)
    ]
    return [able[0], *(each for each in imprecise if each is not able[0])] if imprecise else []


def _check(participants: Sequence[Participant]) -> None:
    _for_all(participants, lambda participant: participant.probe.send("check"))
    _for_all(participants, _receive_check)


def _receive_check(participant: Participant) -> None:
    side = participant.side
    try:
        checked = participant.probe.receive(Checked)
    except ProbeFault as fault:
        if fault.outcome != "unsupported":
            raise
        side.detail = fault.detail  # it has no reference, and stays unchecked
        return
    if checked.error is not None and math.isfinite(checked.error):
        side.error = checked.error
    side.limit = checked.limit
    side.rounding = checked.rounding or None
    side.digest = checked.digest[:64]
    side.detail = checked.note[:300]
    side.outcome = _outcome_of(side.error, side.limit)


def _outcome_of(error: float | None, limit: float) -> Outcome:
    return "pass" if error is not None and abs(error) <= limit else "fail"
