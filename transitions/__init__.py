"""What a transition is and how to make one: labels, video in and out, effects, synthesis and datasets."""
