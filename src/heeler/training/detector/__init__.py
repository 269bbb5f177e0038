"""Trains the single-shot detector and exports it to ONNX."""
