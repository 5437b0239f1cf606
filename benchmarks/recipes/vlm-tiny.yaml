# For vlm_learning.py, which makes the dataset. Short windows give more lessons for the time.
model:
  kind: vlm
  base: tiny-qwen3vl
  size: 32x32
  fps: 12.5
  window_seconds: 1.24
  lora: null
  gradient_checkpointing: false
  max_new_tokens: 80
  windows_per_batch: 32
data:
  sources:
    synthetic: {dataset: data/vlm/train}
training:
  steps: 7000
  batch_size: 16
  learning_rate: 0.0007
  warmup_share: 0.01
  weight_decay: 0.01
  checkpoint_steps: 500
