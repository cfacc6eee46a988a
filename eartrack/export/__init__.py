"""Outputs that need the pictures, and the set of outputs that one run writes."""
