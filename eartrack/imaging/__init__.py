"""Planes, resampling and drawing."""
