# Reproduces the bundled detector, from random weights. docs/model-card.md has the commands.
model:
  row_frames: 144
data:
  cache_gb: 14
  sources:
    realistic:
      weight: 28
      synth: &realistic
        shots: [data/bundled/labelled_shots.csv, data/bundled/single_shots.csv]
        config: &dense   # more transitions per frame, and more of the rare and the hard ones, than real edits have
          shots: &shots
            per_video: [2, 5]
            single_shot_share: 0.08
            max_seconds: 5
            seconds: [[0, 0], [0.04, 0.08], [0.2, 0.4], [0.5, 0.9], [0.9, 2], [1, 4]]
          transitions:
            shares: {cut: 42, jump_cut: 14, punch_in: 4, fade: 14, dip_to_black: 4, fade_then_cut: 1.5, cut_then_fade: 1.5, flash_cut: 2.5, whip_pan: 1.2, zoom_blur: 0.8, blended_cut: 1.5, logo_stinger: 1, editor: 6, xfade: 6}
            seconds:
              default: [[0, 0.16], [0.5, 0.48], [0.9, 1.1], [1, 2.4]]
              dissolve: [[0, 0.08], [0.1, 0.12], [0.5, 0.56], [0.75, 1], [0.92, 1.8], [1, 3.5]]
              fade: [[0, 0.12], [0.5, 0.6], [0.88, 1.8], [0.96, 4], [1, 8]]
            edge_hold_seconds: [0, 1.2]
          looks:
            noise: {amount: [0.5, 3]}
            compression: {share: 0.02, amount: [50, 90]}
            darkness: {share: 0.22, amount: [0.12, 0.6]}
            speed: {share: 0.3, amount: [0.5, 2.8]}
          disturbances:
            flash: {share: 0.07}
            passing_object: {share: 0.06}
            strobe: {share: 0.03}
            fast_pan: {share: 0.1}
            fast_zoom: {share: 0.05}
            flare: {share: 0.05}
            dropped_frames: {share: 0.05}
            light_switch: {share: 0.04}
            explosion: {share: 0.03}
          layers:
            graphics_frame: {share: 0.06}
          patterns:
            blank: {share: 0.16, seconds: [0.04, 1.8]}
            title_card: {share: 0.045, seconds: [0.4, 1.5]}
            slide: {share: 0.025, seconds: [0.5, 2]}
            soft_jump: {share: 0.2}
            montage: {share: 0.12, seconds: [0.04, 0.24]}
          finishes:
            flicker: {share: 0.03}
            old_film: {share: 0.06, amount: [0.3, 1]}
            grain: {amount: [0, 0.6]}
            repeated_frames: {share: 0.16}
            codec_damage: {share: 0.22, amount: [0.2, 1]}
    restless:     # what the camera and the light do that looks most like a transition
      weight: 10
      synth:
        <<: *realistic
        config:
          shots: {per_video: [2, 2], single_shot_share: 0.25, max_seconds: 5, seconds: [[0, 0.6], [0.5, 2], [1, 5]]}
          transitions:
            shares: {cut: 40, jump_cut: 6, punch_in: 3, fade: 10, flash_cut: 4, whip_pan: 4, zoom_blur: 3, xfade: 20}
          looks:
            darkness: {share: 0.25, amount: [0.15, 0.6]}
          disturbances:
            fast_pan: {share: 0.4, amount: [0.4, 1], seconds: [0.2, 1]}
            fast_zoom: {share: 0.17, amount: [0.3, 1], seconds: [0.16, 0.9]}
            reveal: {share: 0.1, seconds: [0.3, 2]}
            flash: {share: 0.2}
            strobe: {share: 0.12, amount: [0.4, 1], seconds: [0.5, 5]}
            light_switch: {share: 0.12}
    graphics:     # cuts at which little changes
      weight: 5
      synth:
        <<: *realistic
        config:
          shots: {per_video: [3, 6], single_shot_share: 0, max_seconds: 2}
          patterns:
            slide: {share: 0.25, seconds: [0.4, 2]}
            title_card: {share: 0.3, seconds: [0.3, 1.5]}
    worn:         # transitions that wear or a low frame rate half hides
      weight: 8
      synth:
        <<: *realistic
        config:
          shots: {per_video: [2, 3], max_seconds: 3.5}
          transitions:
            shares: {cut: 50, jump_cut: 2, punch_in: 1, fade: 35, dip_to_black: 5, xfade: 5}
            seconds: {dissolve: [[0, 0.3], [0.5, 1], [1, 3]]}
          disturbances:
            light_switch: {share: 0.15}
            exposure_ramp: {share: 0.1, amount: [0.7, 1]}
          finishes:
            repeated_frames: {share: 0.45, amount: [0.6, 1]}
            old_film: {share: 0.35, amount: [0.5, 1]}
    drifting:     # slow moves that end on another picture
      weight: 4
      synth:
        <<: *realistic
        config:
          shots: {per_video: [2, 2], single_shot_share: 0.7, min_source_seconds: 4, max_seconds: 7, seconds: [[0, 3], [1, 6]]}
          disturbances: &drifts
            fast_pan: {share: 0.45, amount: [0.4, 1], seconds: [1, 6]}
            fast_zoom: {share: 0.1, seconds: [1, 6]}
            reveal: {share: 0.35, amount: [0.3, 1], seconds: [1.5, 7]}
            mist: {share: 0.1, seconds: [1.5, 7]}
            exposure_ramp: {share: 0.1, seconds: [1, 6]}
    drifting_slow:
      weight: 4
      synth:
        <<: *realistic
        fps: 4
        config:
          shots: {per_video: [2, 3], single_shot_share: 0.4, min_source_seconds: 5, max_seconds: 20, seconds: [[0, 4], [1, 14]]}
          looks: {speed: {share: 0.3, amount: [0.6, 3]}}
          disturbances: *drifts
    slow:         # what the slow pass sees: long transitions, and everything else several times as fast
      weight: 12
      synth:
        <<: *realistic
        fps: 4
        config: &slow
          shots: {per_video: [2, 4], single_shot_share: 0.1, max_seconds: 30}
          transitions:
            shares: {cut: 25, jump_cut: 4, punch_in: 1, fade: 42, dip_to_black: 8, editor: 3, xfade: 26}
            seconds:
              default: [[0, 0.5], [0.5, 4], [1, 10]]
              dissolve: [[0, 0.5], [0.2, 2.6], [0.6, 7], [1, 15]]
              fade: [[0, 0.5], [0.5, 4], [1, 12]]
          disturbances:
            exposure_ramp: {share: 0.1, seconds: [1, 8]}
            fast_zoom: {seconds: [1, 6]}
            fast_pan: {seconds: [1, 6]}
          finishes:
            old_film: {share: 0.05}
    slideshow_rates:
      weight: 3
      synth: {<<: *realistic, fps: 10, config: {shots: {per_video: [2, 5], max_seconds: 6}, transitions: {shares: {cut: 40, fade: 20, dip_to_black: 5, xfade: 8}}}}
    paper:
      weight: 16
      synth:
        <<: *realistic
        preset: paper
        config: {shots: {per_video: [2, 3], max_seconds: 4.5}}
    scenes:
      weight: 2
      synth: {<<: *realistic, shots: []}
    hard:         # what the first release took for transitions
      weight: 4
      synth:
        shots: data/bundled/hard_shots.csv
        fps: 30
        config:
          shots: {single_shot_share: 0.6, per_video: [2, 2], max_seconds: 4}
          looks: {noise: {share: 0}, compression: {share: 0}}
          finishes: {codec_damage: {share: 0.3, amount: [0.4, 1]}}
    wild: {weight: 20, videos: data/bundled/videos, labels: data/bundled/fit_wild.json}
    clips: {weight: 22, videos: data/bundled/videos, labels: data/bundled/fit_clips.json}
    edited: {weight: 4, videos: data/bundled/videos, labels: data/bundled/fit_edited.json}
    mistakes: {weight: 7, videos: data/bundled/videos, labels: data/bundled/fit.json, mistakes_of: data/bundled/first}
training:
  steps: 9700
  batch_size: 8
  optimiser: muon
  learning_rate: 0.005
  warmup_share: 0.01
evaluation:
  calibrate_on: [val, paper]
  sets:
    val: {videos: data/bundled/videos, labels: data/bundled/val.json}
    paper: {videos: data/bundled/paper_val, labels: data/bundled/paper_val/labels.json}   # long wipes, which val lacks
