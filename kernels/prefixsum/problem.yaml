# The inclusive prefix sum, as on GPU MODE's prefixsum_v2 leaderboard. docs/problems.md describes this file.
title: inclusive prefix sum
io: Scan
shape: [size]
inputs:
  x: {type: f32, dims: [size]}
outputs:
  out: {type: f32, dims: [size]}
flops: size

families: [normal, positive, sparse]
accuracy: [board]
propagates_nan: true
residuals: [tolerance, rounding]

board: {name: prefixsum_v2, gpus: [H100, B200, A100, L4]}
call: {takes: [x, out], returns: [out]}

start: [simple.cu]
general: simple.cu

benchmarks: [268435456 normal]  # the only size that the board scores

emulated: [20000 normal]

small: [1 normal, 37 normal, 1025 positive]

tests:
  # The board's tests.
  - 1023 normal
  - 1024 normal
  - 1025 normal
  - 2048 normal
  - 4096 normal
  # Ragged sizes of a few tiles and of many.
  - 40001
  - 5000003
