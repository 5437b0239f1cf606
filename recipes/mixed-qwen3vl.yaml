# TransVLM's model on the same mix as mixed.yaml. docs/vlm.md lists the keys and the paper's ablations.
extends: mixed.yaml
model:
  kind: vlm
  base: Qwen/Qwen3-VL-4B-Instruct
  size: 416x224
  needs_memory_gb: 40   # an estimate for LoRA in bf16 on 12,700-token windows
  billion_weights: 4.44
training:
  steps: 2000
  batch_size: 1
  accumulation: 8
  learning_rate: 0.0001
  weight_decay: 0
  checkpoint_steps: 50
