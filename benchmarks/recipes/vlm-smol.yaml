# For vlm_learning.py. An hour shows it only 4,000 windows, so its task is easier: hard cuts between different shots.
extends: ../../recipes/mixed-smolvlm.yaml
data:
  sources:
    synthetic: {dataset: data/vlm/train-cuts, weight: 1}
    relabelled: null
  reuse: 1
training:
  steps: 1000
evaluation:
  sets: {real: null, synthetic: null}
