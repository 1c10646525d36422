"""Screens that start runs: the launch form, the queue and sweeps."""
