# For vlm_learning.py. An hour shows it only 4,000 windows, so its task is easier: hard cuts between different shots.
# Small frames, short windows and a short prompt give it the most lessons for the time.
model:
  kind: vlm
  base: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
  size: 64x64
  fps: 5
  window_seconds: 0.64
  prompt: List the shot transitions as JSON.
  flow_init: colour
  lora: {rank: 16, alpha: 32}
  gradient_checkpointing: false
  max_new_tokens: 48
  windows_per_batch: 32
  needs_memory_gb: 6
data:
  sources:
    synthetic: {dataset: data/vlm/train-cuts}
training:
  steps: 1000
  batch_size: 4
  learning_rate: 0.0003
  warmup_share: 0.02
  weight_decay: 0
  checkpoint_steps: 100
evaluation:
  before: true
