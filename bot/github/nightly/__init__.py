"""The nightly workflow's jobs, and the issues that they keep."""
