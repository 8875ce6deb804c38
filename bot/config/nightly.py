"""The `[nightly]` section."""

from pydantic import Field

from .values import Name, Seconds, Section, Text


class NightlySettings(Section):
    anchor: Text = ""
    """The commit or tag that every night is compared with; without one, each runner's first commit."""
    bisect_budget: Seconds = 3600
    """Seconds of bisecting in one night. A search that runs out goes on the next night."""
    silent_days: int = Field(default=3, ge=1, le=365)
    """A runner that has measured nothing for this long gets an issue."""
    branch: Name = "kerneldelta-history"
    """The branch on which the workflow keeps the history."""
