"""Starts every child: its environment, its time limit, its sandbox and its end."""
