# Reproduces the bundled detector, in two stages with hard-negative mining between. docs/model-card.md has the commands.
model:
  flow: true
  init: runs/first
  cut_threshold: 0.7
  gradual_threshold: 0.8
data:
  cache_gb: 4
  sources:
    realistic:
      weight: 70
      synth: &realistic
        shots: data/bundled/fit_shots.csv
        screen: false
        size: 96x54   # larger than the model's input, so that a zoom is not always a blur
        config:       # more transitions per frame, and more of the rare and the hard ones, than real edits have
          shots:
            per_video: [2, 5]
            single_shot_share: 0.12
            max_seconds: 6
            seconds: [[0, 0], [0.03, 0.08], [0.15, 0.4], [0.5, 1.1], [0.9, 2.6], [1, 5]]
          transitions:
            shares: {cut: 34, jump_cut: 19, punch_in: 5, fade: 19, dip_to_black: 4, fade_then_cut: 1.5, cut_then_fade: 1.5, flash_cut: 1, editor: 7, xfade: 8}
            edge_shares: {fade_in: 0.05, fade_out: 0.05}
          looks:
            noise: {amount: [0.5, 3]}
            compression: {amount: [50, 90]}
            darkness: {share: 0.18}
            speed: {share: 0.3, amount: [0.5, 2.8]}
          disturbances:
            passing_object: {share: 0.07}
            flare: {share: 0.05}
    paper:
      weight: 14
      synth:
        shots: data/bundled/fit_shots.csv
        screen: false
        preset: paper
        config: {shots: {per_video: [2, 3], max_seconds: 6}, looks: {flip: {share: 0.5}, colour: {share: 0.3, amount: [0.2, 1]}}}
    scenes:
      weight: 5
      synth: {<<: *realistic, shots: []}
    hard:         # stretches of single shots that the first stage took for transitions
      weight: 14
      synth:
        shots: data/bundled/hard_shots.csv
        fps: 30
        config:
          shots: {single_shot_share: 0.75, per_video: [2, 2], max_seconds: 4}
          looks: {noise: {share: 0}, compression: {share: 0}}
    edited:
      weight: 6
      videos: data/bundled/edited
      labels: data/bundled/fit_edited.json
training:
  steps: 3400
  batch_size: 10
evaluation:
  sets:
    edited: {videos: data/bundled/edited, labels: data/bundled/val_edited.json}
