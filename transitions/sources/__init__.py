"""Where shots come from: footage, still images and built-in scenes."""
