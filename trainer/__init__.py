"""Finding transitions: optical flow, the models, sliding windows, scoring and the training loop."""
