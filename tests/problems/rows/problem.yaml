# For the tests of the stress cases. `way` says how log_softmax.cu goes wrong once its knob is set.
title: the logarithm of each row's softmax
io: Rows
shape: [rows, width, way]
batch: rows
choices: {way: [0, 1, 2, 3, 4, 5, 6, 7]}
inputs:
  x: {type: f32, dims: [rows, width]}
outputs:
  out: {type: f32, dims: [rows, width]}
  limit: {type: f32, dims: [rows]}  # always -infinity

accuracy: [plain, exact]
deterministic: [exact]
residuals: [out, limit]

start: [log_softmax.cu]
benchmarks: [4x64x0]
emulated: [2x8x0]
