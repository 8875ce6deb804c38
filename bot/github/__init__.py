"""The bot on GitHub: events, commands, comments and checks."""
