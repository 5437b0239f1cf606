# Shares and lengths as in real edits. Lengths are quantiles: [share of cases, seconds] pairs, joined by straight lines.
shots:
  per_video: [2, 7]
  single_shot_share: 0.08   # videos with no transition
  min_source_seconds: 0.5   # shorter footage is skipped
  max_seconds: 16           # the most that one clip takes from a shot
  min_gap_seconds: 0        # clean time between two labels; 0 allows a one-frame shot
  # Clean time of a shot, as far as the footage allows. The 10%, 50% and 90% points follow ClipShots. null: whole shots.
  seconds: [[0, 0], [0.015, 0.06], [0.1, 0.5], [0.5, 2.3], [0.9, 8], [1, 12]]
  pace_correlation: 0.6     # how far one video's shots are all short or all long

transitions:
  # Relative shares, by effect. `xfade`, `editor` and `broadcast` are split evenly among that group's effects not named here.
  shares:
    cut: 63.5
    jump_cut: 15
    punch_in: 4
    fade: 7                 # xfade's name for the cross-dissolve
    dip_to_black: 1.5
    fade_then_cut: 0.4
    cut_then_fade: 0.4
    flash_cut: 0.3
    blended_cut: 1.1
    logo_stinger: 0.4
    editor: 2.4
    xfade: 3
  dealt: false              # true: every effect with a share comes equally often, dealt like cards
  edge_shares: {fade_in: 0.04, fade_out: 0.04}   # videos that open or close with a fade
  edge_hold_seconds: [0, 2.5]                    # blank frames before or after half of those
  # Length of a gradual effect, by family. null: uniform from min_frames to the longest possible.
  seconds:
    default: [[0, 0.16], [0.5, 0.52], [0.9, 1.2], [0.98, 2.4], [1, 8]]
    dissolve: [[0, 0.08], [0.15, 0.1], [0.5, 0.48], [0.75, 0.85], [0.9, 1.4], [0.96, 2.4], [0.985, 4.5], [1, 12]]
    fade: [[0, 0.12], [0.5, 0.8], [0.9, 2], [0.98, 4], [1, 8]]
  min_frames: 2
  max_overlap_share: 0.95   # of what the two shots can spare
  eased_share: 0.35
  similar_share: 0.25       # joins between shots of the same scene, or of the same colours
  skip_seconds: [0.4, 3]    # what a jump cut leaves out
  punch_in_zoom: [1.15, 1.7]
  reframe_zoom: [1.5, 2.2]  # turns a shot into another angle on its scene

# share: of shots. amount: a range to draw from.
looks:
  crop: {share: 0.35, amount: [1.05, 1.6]}      # zoom
  flip: {share: 0}                              # it mirrors any writing in the shot
  speed: {share: 0.2, amount: [0.5, 2]}
  colour: {share: 0.35, amount: [0.2, 1]}
  darkness: {share: 0.12, amount: [0.2, 0.65]}  # gain
  noise: {share: 0.08, amount: [1, 5]}          # standard deviation, in 8-bit levels
  compression: {share: 0.06, amount: [15, 50]}  # JPEG quality

# Recorded in each sample, never labelled. share: of shots. amount: strength from 0 to 1.
disturbances:
  flash: {share: 0.05, amount: [0.3, 1], seconds: [0.04, 0.24]}
  strobe: {share: 0.02, amount: [0.3, 0.9], seconds: [0.5, 3]}
  exposure_ramp: {share: 0.06, amount: [0.3, 1], seconds: [0.2, 2]}
  light_switch: {share: 0.02, amount: [0.4, 1], seconds: [0.04, 0.16]}
  explosion: {share: 0.015, amount: [0.2, 1], seconds: [0.4, 1.6]}
  coloured_lights: {share: 0.02, amount: [0.3, 1]}
  flare: {share: 0.03, amount: [0.4, 0.95], seconds: [0.4, 2.5]}
  shake: {share: 0.08, amount: [0.1, 1]}
  fast_pan: {share: 0.05, amount: [0.1, 1], seconds: [0.24, 1.5]}
  fast_zoom: {share: 0.04, amount: [0.1, 1], seconds: [0.24, 1.5]}
  passing_object: {share: 0.04, amount: [0.1, 1], seconds: [0.24, 1.2]}
  reveal: {share: 0.02, amount: [0, 1], seconds: [0.5, 5]}
  mist: {share: 0.008, amount: [0, 1], seconds: [1, 5]}
  focus_pull: {share: 0.03, amount: [0.3, 1], seconds: [0.4, 2]}
  time_lapse: {share: 0.03, amount: [0, 1]}     # 3 to 10 times the speed
  low_frame_rate: {share: 0.06, amount: [0, 1]}
  dropped_frames: {share: 0.03, amount: [0.3, 1]}
  caption: {share: 0.06, amount: [0, 1], seconds: [0.6, 4]}
  logo: {share: 0.03, amount: [0, 1], seconds: [0.6, 4]}
  panel: {share: 0.02, amount: [0, 1], seconds: [0.6, 4]}

# share: of videos. amount: size from 0 to 1.
layers:
  graphics_frame: {share: 0.04, amount: [0, 1]}
  blurred_backdrop: {share: 0.04, amount: [0, 1]}
  bars: {share: 0.15, amount: [0, 1]}
  picture_in_picture: {share: 0.04, amount: [0, 1]}
  watermark: {share: 0.15, amount: [0, 1]}
  subtitles: {share: 0.12, amount: [0, 1]}

# Habits of editing. seconds: how long each such shot lasts.
patterns:
  blank: {share: 0.04, seconds: [0.08, 3]}          # of shots between hard cuts: black, white or a colour
  title_card: {share: 0.025, seconds: [0.5, 3]}     # of shots; this and the next tend to come in runs
  slide: {share: 0.01, seconds: [0.8, 4]}
  montage: {share: 0.05, seconds: [0.06, 0.3]}      # of videos: 4 to 12 further shots
  returning_shot: {share: 0.2}                      # of shots: back to the one before last, as in dialogue
  soft_jump: {share: 0.12}                          # of gradual joins: between two parts of one shot
  flash_beside_join: {share: 0.35}                  # of flashes, strobes and explosions

# What befalls the whole video after the edit. share: of videos. amount: strength from 0 to 1.
finishes:
  flicker: {share: 0.02, amount: [0.1, 0.8]}
  grain: {share: 0.03, amount: [0.1, 1]}
  old_film: {share: 0.02, amount: [0.3, 1]}
  repeated_frames: {share: 0.12, amount: [0, 0.95]}  # from one frame in 25 (0) to five in six (1)
  codec_damage: {share: 0.12, amount: [0, 0.8]}     # H.264 with key-frame pulses, at CRF 28 (0) to 46 (1)

# x264's, for each video's file, unless --crf is given: as rough as the web's. Pictures under 360 pixels get less. null: 20.
quantiser: [24, 32]
