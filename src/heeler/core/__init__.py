"""Types, settings and geometry that every other folder shares."""
