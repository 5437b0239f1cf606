model: {init: model, row_frames: 32}
data: {sources: {synthetic: {dataset: synth}}}
training: {steps: 3, batch_size: 2, checkpoint_steps: 2, learning_rate: 0.0001}
