# TransVLM's recipe: whole, unaltered shots, and 59 equally likely effects. realistic.yaml explains each key.
shots:
  per_video: [2, 5]
  single_shot_share: 0
  min_source_seconds: 2
  max_seconds: 10
  min_gap_seconds: 0.5
  seconds: null
  pace_correlation: 0
transitions:
  shares: {cut: 1, xfade: 58}
  dealt: true
  edge_shares: {}
  edge_hold_seconds: [0, 0]
  seconds: null
  min_frames: 3
  max_overlap_share: 0.95
  eased_share: 0
  similar_share: 0
  skip_seconds: [0.4, 3]
  punch_in_zoom: [1.15, 1.7]
  reframe_zoom: [1.5, 2.2]
looks: {}
disturbances: {}
layers: {}
