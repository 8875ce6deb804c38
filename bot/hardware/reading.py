"""What a card's sensor tells, whoever made the card."""

from dataclasses import dataclass
from typing import Protocol

# The reasons for throttling.
POWER_LIMIT = "power limit"
TEMPERATURE = "temperature"
HARDWARE_SLOWDOWN = "hardware slowdown"


@dataclass(frozen=True, slots=True)
class SensorReading:
    """A card's state at one moment. Any figure may be missing."""

    watts: float | None = None
    celsius: float | None = None
    megahertz: float | None = None
    busy_pct: float | None = None
    throttling: tuple[str, ...] = ()
    filter_seconds: float = 0  # the time constant, if `watts` is filtered and lags the true power
    used_bytes: int | None = None  # of the card's memory, by all processes
    total_bytes: int | None = None

    @property
    def by_unit(self) -> dict[str, float | None]:
        return {"MHz": self.megahertz, "°C": self.celsius, "W": self.watts}


class Sensor(Protocol):
    name: str
    index: int  # of the card among its maker's, whatever the variables hide
    whole_socket: bool  # its power is the processor's too, as on an APU

    def read(self) -> SensorReading: ...

    def users(self) -> set[int]:
        """The processes that compute on the card, as the driver numbers them."""
