"""Synthesis in two halves: a pure planner, and a renderer that turns a plan into frames and labels."""
