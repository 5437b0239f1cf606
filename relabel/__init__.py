"""Public datasets in; evidence from the pixels; repaired labels and quality tiers out."""
