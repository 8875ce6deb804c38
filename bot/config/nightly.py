"""The `[nightly]` section."""

from .values import Section


class NightlySettings(Section):
    pass
