"""A made-up history of any size, for the dashboard's tests and benchmark."""

import hashlib
from datetime import UTC, datetime, timedelta

import numpy as np

from kerneldelta.history import store
from kerneldelta.history.night import Affected, Night, Regression, Series
from kerneldelta.history.readings import Reading, Subject
from kerneldelta.record.cells import Cell

TYPES = ("iq4_nl", "q4_0", "q8_0", "q4_K", "q6_K")
WIDTHS = (1, 8, 48, 64, 96, 128, 256, 512)
REPOSITORY = "https://example.invalid/kernels"
SUBJECT = "Use <b>wider</b> tiles</script>"
STEP_PCT = -20


def commit(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def write_history(folder, runners=("gfx1151",), nights=30, cells=40):
    """On the first runner, the first cell slows two thirds of the way in. All get a new compiler half way."""
    shapes = ((name, 1024 * size, n) for size in range(1, cells + 1) for n in WIDTHS for name in TYPES)
    subjects = [
        Subject("mul_mat", Cell("MUL_MAT", {"type": name, "m": str(m), "n": str(n)}))
        for _, (name, m, n) in zip(range(cells), shapes, strict=False)
    ]
    random, stepped = np.random.default_rng(0), nights * 2 // 3
    for runner in runners:
        before = np.zeros(cells)
        for number in range(nights):
            level = random.normal(0, 0.4, cells)
            slowed = runner == runners[0] and number >= stepped
            level[0] += STEP_PCT * slowed
            steps, drifts = (_readings(subjects, each) for each in (level - before, level))
            night = Night(
                created=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(number),
                runner=runner,
                arch=runner,
                repository=REPOSITORY,
                commit=commit(number),
                subject=SUBJECT,
                previous=commit(number - 1) if number else None,
                anchor=commit(0),
                verdict="same",
                measured=True,
                environment_changes=["ROCm: 7.0 → 7.1"] * (number == nights // 2),
                series=Series.of(steps, drifts),
            )
            if slowed and number == stepped:
                affected = [Affected(subjects[0], night.created, *[steps[subjects[0]]] * 2)]
                span = (commit(number - 1), night.commit)
                night.regressions.append(
                    Regression("0123abcd", runner, "slower", night.created, *span, affected, span[1], SUBJECT)
                )
            store.add_night(folder, night)
            before = level


def _readings(subjects, changes):
    return {
        subject: Reading("same", True, pct, (pct - 0.5, pct + 0.5), 100, 100 / (1 + pct / 100), "us", 2)
        for subject, pct in zip(subjects, changes.tolist(), strict=True)
    }
