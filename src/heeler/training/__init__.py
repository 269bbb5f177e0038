"""All that needs PyTorch, which comes with the `train` extra."""
