"""Pixel masks with SegNet."""
