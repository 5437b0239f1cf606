# What `engine adapt` trains with. It fills in the model, the videos and their labels.
model:
  anchor: 0.5
data:
  cache_gb: 4
  sources:
    labelled: {weight: 28}
    mistakes: {weight: 20}
    own_shots:    # every kind of transition, so that those which the labels lack are not forgotten
      weight: 27
      synth:
        config: &dense
          shots: {per_video: [2, 4], max_seconds: 4, seconds: [[0, 0], [0.04, 0.08], [0.5, 1], [1, 4]]}
          transitions:
            shares: {cut: 40, jump_cut: 12, punch_in: 4, fade: 14, dip_to_black: 4, editor: 8, xfade: 8}
    scenes:       # pictures unlike the user's
      weight: 25
      synth: {shots: [], config: *dense}
training:
  steps: 350
  batch_size: 8
  learning_rate: 0.0003
  weight_decay: 0
