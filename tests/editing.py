"""Correcting a saved CSV, as the window does."""

from collections import deque
from pathlib import Path

from eartrack import Box, Side
from eartrack.formats.csv_reader import load_csv
from eartrack.review import corrections
from eartrack.review.review import Review

DRAWN = Box(10.0, 20.0, 15.0, 30.0)


def draw(tracks, frames=(5, 6, 7)):
    """Three boxes, as track 9."""
    for frame in frames:
        tracks = corrections.set_box(tracks, 9, Side.LEFT, frame, DRAWN)
    return tracks


def correct(csv, video, change=draw):
    review = Review(Path(video), load_csv(Path(csv)))
    review.correct(change(review.results.tracks))
    deque(review.save(Path(csv)), 0)
    return Path(csv).read_bytes()
