"""The time that measuring may take."""

import math
import time


class Budget:
    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds
        self._deadline = math.inf

    def start(self) -> None:
        if self.seconds is not None and self._deadline == math.inf:
            self._deadline = time.monotonic() + self.seconds

    def end(self) -> None:
        """Stops the tools that other threads are running."""
        self._deadline = -math.inf

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def spent(self) -> bool:
        return self.left <= 0


class OutOfTime(Exception):
    """The budget ran out in the middle of a tool's run."""
