# Fine-tunes the bundled flow-fused detector on what `engine synth` and `engine relabel` wrote.
# Paths start at the current folder. docs/training.md lists every key.
model:
  init: bundled
  flow: true
data:
  sources:
    synthetic: {dataset: data/synth, weight: 0.7}
    relabelled: {dataset: data/relabel, weight: 0.3}
  tier_weights: {1: 1.0, 2: 0.7, 3: 0.3, 4: 0}
  reuse: 4   # decoding 640x360 costs more than a training step; with many cores, set 1
training:
  steps: 500
  batch_size: 10
  learning_rate: 0.0002
evaluation:
  before: true
  max_videos: 200
  sets:   # one whose split does not exist is left out, with a note
    real: {dataset: data/relabel, split: test}
    synthetic: {dataset: data/synth, split: val}
