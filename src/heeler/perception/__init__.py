"""One sensor's data to evidence. It takes hints on where to look, and decides nothing."""
