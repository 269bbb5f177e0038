"""The campaign of faults: sensors, clocks and detectors that fail, the outings, and the judge."""
