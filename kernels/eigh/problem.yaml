# Batched symmetric eigendecomposition, as on GPU MODE's eigh leaderboard. docs/problems.md describes this file.
title: batched symmetric eigendecomposition
io: Eigh
shares: qr
shape: [batch, n]
batch: batch
inputs:
  a: {type: f32, dims: [batch, n, n]}
outputs:
  q: {type: f32, dims: [batch, n, n]}
  values: {type: f32, dims: [batch, n]}
flops: 10 / 3 * batch * n * n * n  # to tridiagonal form and back

families: [dense, spectrum, psd, rankdef, nearrank, repeated, clustered, even, geometric, spike, gram,
           diagonal, band, rowscale, zero, identity, ones, difference, wilkinson, hilbert, arrow, blocks,
           nearidentity, scattered, vast, minute, lower, mixed]
parameters: {cond: 0}  # decades, in the sense that each family gives them
accuracy: [board, strict]
own_data_accuracy: strict
deterministic: [strict]
propagates_nan: true
residuals: [equation, orthogonality, reconstruction, order]

board: {name: eigh, gpus: [B200], closes: 2026-07-15}

start: [simple.cu, small.cu, divide.cu]

benchmarks:
  - 20x32 dense 1
  - 40x176 dense 1
  - 40x352 dense 1
  - 640x512 dense 2
  - 640x512 mixed 2
  - 640x512 rankdef 0
  - 640x512 clustered 0
  - 640x512 even 0
  - 60x1024 dense 2
  - 60x1024 mixed 2
  - 60x1024 nearrank 0
  - 60x1024 geometric 0
  - 8x2048 dense 1

emulated: [2x24 dense 1, 1x36 dense 1]

small: [1x1 dense 1, 2x2 dense 1, 2x3 dense 1, 1x37 repeated 0]

tests:
  # The board's other sizes, and its wider spectra.
  - 16x512 spectrum 4
  - 4x1024 spectrum 4
  - 2x2048 mixed 2
  - 1x4096 diagonal 1
  # Ragged sizes, sizes between the benchmark's, and a batch beyond a grid's second dimension.
  - 5x33
  - 7x100
  - 30x255 mixed 4
  - 12x777 mixed 4
  - 1x3001 gram 0
  - 70000x4 mixed 2
