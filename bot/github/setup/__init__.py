"""`doctor --github`: whether a repository is set up for the bot. It only reads."""
