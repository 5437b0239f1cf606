"""The one job contract: its runner, its saved state, and workers on this machine or on Ray."""
