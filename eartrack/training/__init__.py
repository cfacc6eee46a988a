"""Training and evaluating detectors on labelled photos."""
