"""Layers, model files and devices, and the back ends that run a network."""
