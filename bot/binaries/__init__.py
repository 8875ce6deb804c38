"""Reads GPU code objects and host binaries, and tells what differs between two builds."""
