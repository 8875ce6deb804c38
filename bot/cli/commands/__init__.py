"""One file a command. Each imports what it drives when it is called, so that `--help` is quick."""
