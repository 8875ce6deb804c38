"""The parts that all parsers of other tools' output share, and the parser of Google Benchmark."""
