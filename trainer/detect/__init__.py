"""From a video to its transitions, clean shots and clips, with any model."""
