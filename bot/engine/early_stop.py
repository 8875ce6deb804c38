"""Decides whether a job with a confirmed loss should stop, so that the pull request hears of it at once."""

from dataclasses import dataclass

_WORTH_TELLING_EARLY = 180  # seconds of work that is left; another job takes about one minute to start
_LAUNCHES_FOR_A_PACE = 100  # of single cells; the first few carry the start of their processes


@dataclass(frozen=True)
class EarlyStop:
    expected_seconds: float  # by the forecast, which does not know how much the change reaches

    def is_due(self, seconds_spent: float, done: int, ahead: int) -> bool:
        """What was measured until then is measured again, so it must be the smaller part."""
        left = self.expected_seconds - seconds_spent
        if done >= _LAUNCHES_FOR_A_PACE:
            left = max(left, seconds_spent / done * ahead)
        return left > max(_WORTH_TELLING_EARLY, seconds_spent)
