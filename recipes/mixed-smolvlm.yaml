# A small pretrained model on the same mix as mixed.yaml, with small frames and short windows.
extends: mixed.yaml
model:
  kind: vlm
  base: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
  size: 64x64
  fps: 6.25
  window_seconds: 4
  max_new_tokens: 160
  lora: {rank: 16, alpha: 32}
  gradient_checkpointing: false
  needs_memory_gb: 6
training:
  steps: 600
  batch_size: 2
  learning_rate: 0.0005
  weight_decay: 0
  checkpoint_steps: 50
evaluation:
  max_videos: 30
