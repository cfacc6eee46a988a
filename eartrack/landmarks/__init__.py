"""The 55 points on each ear, and how good a picture of it a frame is."""
