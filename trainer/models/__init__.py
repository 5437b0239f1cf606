"""The detectors: the compact network, vision-language models and baselines."""
