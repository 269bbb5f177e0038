"""Routes across maps."""
