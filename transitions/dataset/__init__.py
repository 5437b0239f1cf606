"""The dataset folder: samples, shards, index and card."""
