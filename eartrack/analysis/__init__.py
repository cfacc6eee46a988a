"""Frames in and results out: what to look at when."""
