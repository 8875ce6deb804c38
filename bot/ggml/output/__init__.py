"""Parsers of what llama.cpp's programs print. They read text and touch nothing."""
