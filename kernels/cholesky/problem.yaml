# Batched Cholesky factorization, as on GPU MODE's cholesky leaderboard. docs/problems.md describes this file.
title: batched Cholesky factorization
io: Cholesky
shares: qr
shape: [batch, n]
batch: batch
inputs:
  a: {type: f32, dims: [batch, n, n]}
outputs:
  l: {type: f32, dims: [batch, n, n]}
  info: {type: i32, dims: [batch]}
flops: batch * n * n * n / 3

families: [dense, diagonal, spectrum, lowrank, rowscale, tridiagonal, singular, positive, collinear, toeplitz,
           difference, hilbert, arrow, nearidentity, graded, scattered, vast, minute, lower, broken, mixed]
parameters: {cond: 2}  # decades, in the sense that each family gives them
accuracy: [board, strict]
own_data_accuracy: strict
deterministic: [strict]
stresses: []  # the family `broken` has the NaNs and infinities, which must show in `info`
residuals: [factor, entry, triangle, info]

board: {name: cholesky, gpus: [B200], closes: 2026-07-30, returns: [l]}

start: [simple.cu]

benchmarks:
  - 4096x32 dense 2
  - 1024x64 dense 2
  - 256x128 dense 2
  - 64x256 dense 2
  - 16x512 dense 2
  - 640x512 dense 2
  - 4x1024 dense 2
  - 60x1024 dense 2
  - 2x2048 dense 2
  - 8x2048 dense 2
  - 1x4096 dense 2
  - 2x4096 dense 2
  - 1x8192 dense 2
  - 1x16384 dense 2
  - 1x32768 dense 2

emulated: [2x40 dense 2]

small: [1x1 dense 2, 2x3 dense 2, 6x20 broken 2, 2x37 dense 2]

tests:
  # The board's tests.
  - 16x32 dense 2
  - 16x64 dense 2
  - 16x128 dense 2
  - 8x256 dense 2
  - 4x512 dense 2
  - 2x1024 dense 2
  - 1x2048 dense 2
  - 8x128 spectrum 5
  - 8x128 diagonal 5
  - 32x32 spectrum 5
  - 32x32 diagonal 5
  - 16x64 spectrum 5
  - 16x64 diagonal 5
  - 4x256 lowrank 4
  - 4x512 rowscale 4
  - 4x512 tridiagonal 1
  - 2x1024 lowrank 4
  # Ragged sizes, sizes between the benchmark's, and a batch beyond a grid's second dimension.
  - 5x33
  - 7x100
  - 30x255 mixed 5
  - 30x777 mixed 5
  - 24x777 broken 2
  - 2x3001 spectrum 5
  - 70000x4 mixed 4
