"""The `[github]` section."""

from .values import Section


class GitHubSettings(Section):
    pass
