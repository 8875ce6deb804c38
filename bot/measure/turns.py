"""One cell in one launch: the probes prepare it, take turns at timing it, and check it."""

import contextlib
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ..record import Outcome, Side
from ..record.cells import Cell
from . import shared_core
from .pacing import Pace, choose_pace, find_speed, is_precise
from .probe_process import ProbeFault, ProbeProcess
from .protocol import Checked, Done, Greeting, Prepared, Timed

_WARM_UPS = 3  # a graph is captured on the second identical call


@dataclass
class Player:
    """A probe and what it has done with the cell so far."""

    probe: ProbeProcess
    greeting: Greeting
    side: Side = field(default_factory=lambda: Side("unchecked"))
    prepared: Prepared | None = None
    out: bool = False

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except ProbeFault as fault:
            self.side, self.out = Side(fault.outcome, detail=fault.detail), True

    def time(self, executions: int) -> float:
        ns = self.probe.ask(f"time {executions}", Timed).ns
        return ns if ns >= 1 else 0


def _each(players: Sequence[Player], action: Callable[[Player], object]) -> None:
    for player in players:
        if not player.out:
            with player.attempt():
                action(player)


def play(cell: Cell, players: Sequence[Player], pace: Pace | None, order: random.Random) -> Pace | None:
    """Fills in each player's side; base comes first. Gives the pace, to be used again next launch."""
    # Who allocates first gets other memory, which can move a kernel by 5%. A first execution allocates too.
    shuffled = order.sample(players, len(players))
    for group in [shuffled] if pace else [players[:1], players[1:]]:  # base makes the others' inputs
        _each(group, lambda player: player.probe.send(f"prepare {cell}"))
        _each(group, _await_prepared)
    batch = max((player.prepared.batch for player in players if player.prepared), default=1)
    may_overlap = all(player.greeting.parallel_checks for player in players)
    warm_ups = 1 if pace and not pace.throwaway else _WARM_UPS
    if may_overlap and _feed_a_gpu(players):  # capturing a graph is host work, too
        _each(shuffled, lambda player: player.probe.send(f"time {warm_ups * batch}"))
        _each(shuffled, lambda player: player.probe.receive(Timed))
    elif pace:
        for _ in range(warm_ups):
            _each(shuffled, lambda player: player.time(batch))
    if pace := pace or _calibrate(shuffled, batch):
        with _sharing_a_core(players):
            _take_turns(players, pace, order)
    for group in [players] if may_overlap else [[player] for player in players]:
        _each(group, lambda player: player.probe.send("check"))
        _each(group, _await_check)
    return pace


def _feed_a_gpu(players: Sequence[Player]) -> bool:
    return all("core" in player.greeting.requests for player in players)


def _await_prepared(player: Player) -> None:
    player.prepared = player.probe.receive(Prepared)


def _calibrate(players: Sequence[Player], batch: int) -> Pace | None:
    speeds = []

    def measure(player: Player) -> None:
        speed = find_speed(player.time, batch)
        if not speed.ns:
            raise ProbeFault("crash", "bad reply to 'time': always 0 ns")
        speeds.append(speed)

    _each(players, measure)
    return choose_pace(speeds, batch) if speeds else None


@contextlib.contextmanager
def _sharing_a_core(players: Sequence[Player]) -> Iterator[None]:
    """Only for the turns: threads that a runtime starts while warming up would inherit the core."""
    if not _feed_a_gpu(players) or (core := shared_core.current_core()) is None:
        yield
        return
    with shared_core.kept_to(core, [0, *(player.probe.reply_thread for player in players)]):
        _each(players, lambda player: player.probe.ask(f"core {core}", Done))
        yield
    for player in players:
        if player.probe.alive:  # even one that is out goes on to the next cell
            with player.attempt():
                player.probe.ask("core any", Done)


def _take_turns(players: Sequence[Player], pace: Pace, order: random.Random) -> None:
    previous = None

    def sample(player: Player) -> None:
        nonlocal previous
        if pace.throwaway and player is not previous:
            player.time(pace.throwaway)
        previous = player
        if not (ns := player.time(pace.executions)):
            raise ProbeFault("crash", f"bad reply to 'time': {pace.executions} executions in 0 ns")
        player.side.executions = pace.executions
        player.side.samples.append(float(f"{ns / pace.executions / 1000:.6g}"))

    for _ in range(pace.most_rounds // 2):
        # Each order is followed by its mirror image, which cancels a steady drift.
        turns = order.sample(players, len(players))
        _each([*turns, *reversed(turns)], sample)
        playing = [player.side.samples for player in players if not player.out]
        if all(is_precise(playing[0], samples) for samples in playing):
            return


def _await_check(player: Player) -> None:
    try:
        checked = player.probe.receive(Checked)
    except ProbeFault as fault:
        if fault.outcome != "unsupported":
            raise
        player.side.detail = fault.detail
        return
    side = player.side
    side.error = checked.error if checked.error is not None and math.isfinite(checked.error) else None
    side.limit, side.digest, side.detail = checked.limit, checked.digest[:64], checked.note[:300]
    side.outcome = _outcome_of(side.error, side.limit)


def _outcome_of(error: float | None, limit: float) -> Outcome:
    return "pass" if error is not None and abs(error) <= limit else "fail"


def bind_to_base_limit(base: Side, head: Side) -> None:
    """Head cannot pass by loosening its own tolerance."""
    if base.limit is not None and head.limit is not None:
        head.limit = base.limit
        head.outcome = _outcome_of(head.error, base.limit)
