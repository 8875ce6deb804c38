"""What the parsers of other tools' output share, and Google Benchmark's."""
