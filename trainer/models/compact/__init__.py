"""The compact flow-fused detector. Only `network` and `learner` need torch."""
