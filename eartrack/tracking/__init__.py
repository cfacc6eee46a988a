"""Following detected ears from frame to frame."""
