# What torch.linalg.lstsq returns on a GPU. docs/problems.md describes this file.
title: batched least squares with full rank
io: Lstsq
shares: qr_explicit
shape: [batch, m, n, sides]
batch: batch
inputs:
  a: {type: f32, dims: [batch, m, n]}
  b: {type: f32, dims: [batch, m, sides]}
outputs:
  x: {type: f32, dims: [batch, n, sides]}
  misfit: {type: f32, dims: [batch, sides]}
flops: batch * min(m, n) * (min(m, n) * (2 * max(m, n) - 2 / 3 * min(m, n)) + 4 * max(m, n) * sides)

families: [dense, upper, diagonal, rankdef, nearrank, clustered, band, nearcollinear, rowscale, mixed,
           gram, kahan, hilbert, ones, zero, zerofirst, huge, tiny, vast, minute, companion, lopsided,
           graded, scattered, soap, nearidentity, borderline]
parameters: {cond: 0}  # columns shrink by this many decades from the first to the last
deterministic: [standard]
propagates_nan: true
residuals: [fit, length, misfit]

start: [simple.cu]

benchmarks:
  - 1x8192x512x1 dense 0
  - 256x512x64x1 dense 0
  - 8192x32x8x1 dense 0

emulated: [2x40x12x1 dense 1]

small: [1x1x1x1 dense 1, 2x5x3x2 dense 1, 2x3x7x2 dense 1, 1x37x35x1 mixed 2]

tests:
  - 5x33x33x3
  - 7x301x50x70
  - 7x50x301x2
  - 2x777x777x5 mixed 2
  - 1000000x3x2x1 mixed 1
  - 2000x32x8x1 borderline 0
  - 500x512x64x1 borderline 0
