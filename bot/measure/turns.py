"""One cell in one launch: the probes prepare it, take turns at timing it, and check it."""

import contextlib
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ..record import Cell, Outcome, Side
from . import shared_core
from .pacing import Pace, Speed, choose_pace, common_batch, find_speed, grows_with_count, is_precise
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


def measure_cell(
    cell: Cell,
    participants: Sequence[Participant],
    pace: Pace | None,
    order: random.Random,
    weigh: bool = False,
) -> Pace | None:
    """Fills in each participant's side. The baseline comes first in the list.

    `pace` is none in the cell's first launch. Gives the pace to use in the next.
    With `weigh`, probes that can are asked for the cell's memory.
    """
    # Who allocates first gets other memory, which can move a kernel by 5%. A first execution allocates too.
    shuffled = order.sample(participants, len(participants))
    if weigh and all("weigh" in participant.greeting.requests for participant in participants):
        for participant in shuffled if pace else participants:  # one at a time, since they share the device
            _prepare(cell, [participant], "weigh")
    elif pace:
        _prepare(cell, shuffled)
    else:
        _prepare(cell, participants[:1])  # the baseline makes the others' inputs
        _prepare(cell, participants[1:])
    batch = common_batch([participant.batch for participant in participants])
    _warm_up(shuffled, batch, pace)
    if pace:  # they must not pass now merely because the pace is known
        doubted = [participant for participant in shuffled if participant.ignores_count]
        _for_all(doubted, lambda participant: _speed_of(participant, batch))
    pace = pace or _calibrate(shuffled, batch)
    if pace:
        with _sharing_a_core(participants):
            _take_turns(participants, pace, order)
    _check_all(participants)
    return pace


def check_cell(cell: Cell, participants: Sequence[Participant]) -> None:
    """Fills in each participant's side for a cell that is not timed. The baseline comes first in the list."""
    _prepare(cell, participants[:1])  # it makes the others' inputs
    _prepare(cell, participants[1:])
    _check_all(participants)


def run_once(cell: Cell, participant: Participant, check: bool) -> None:
    """Has one probe run the cell, with no sample taken."""
    _prepare(cell, [participant])
    _for_all([participant], lambda participant: participant.time(_WARM_UPS * participant.batch))
    if check:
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


def _prepare(cell: Cell, participants: Sequence[Participant], request: str = "prepare") -> None:
    def receive(participant: Participant) -> None:
        participant.prepared = participant.probe.receive(Prepared)
        if participant.prepared.memory_bytes is not None:
            participant.side.memory_bytes = round(participant.prepared.memory_bytes)

    _for_all(participants, lambda participant: participant.probe.send(f"{request} {cell}"))
    _for_all(participants, receive)


def _warm_up(participants: Sequence[Participant], batch: int, pace: Pace | None) -> None:
    """Runs the cell untimed. Without a pace, calibrating does that, unless all can do it at once."""
    is_slow = pace is not None and not pace.throwaway
    warm_ups = 1 if is_slow else _WARM_UPS

    def start(participant: Participant) -> None:
        participant.probe.send(f"time {participant.whole_batches(warm_ups * batch)}")

    if _may_overlap(participants) and _feed_a_gpu(participants):  # capturing a graph is host work
        _for_all(participants, start)
        _for_all(participants, lambda participant: participant.probe.receive(Timed))
    elif pace:
        for _ in range(warm_ups):
            _for_all(participants, lambda participant: participant.time(batch))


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
        taken = [participant.side.samples for participant in participants if not participant.dropped_out]
        if all(is_precise(taken[0], samples) for samples in taken):
            return


def _check_all(participants: Sequence[Participant]) -> None:
    if _may_overlap(participants):
        _check(participants)
    else:
        for participant in participants:
            _check([participant])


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
    side.digest = checked.digest[:64]
    side.detail = checked.note[:300]
    side.outcome = _outcome_of(side.error, side.limit)


def _outcome_of(error: float | None, limit: float) -> Outcome:
    return "pass" if error is not None and abs(error) <= limit else "fail"
