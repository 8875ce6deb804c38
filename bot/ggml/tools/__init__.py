"""Adapters for llama.cpp's own programs."""
