"""The Python API: a thin file for each command, and the wiring that several share."""
