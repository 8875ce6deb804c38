"""Parsers of other tools' output. They read text and touch nothing."""
