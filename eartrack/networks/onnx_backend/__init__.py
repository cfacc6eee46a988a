"""Running networks on a CPU with ONNX Runtime, from graphs that are built without torch."""
