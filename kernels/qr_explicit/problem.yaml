# What torch.linalg.qr returns. docs/problems.md describes this file.
title: batched QR with an explicit Q
io: QrExplicit
shares: qr
shape: [batch, m, n]
batch: batch
inputs:
  a: {type: f32, dims: [batch, m, n]}
outputs:  # transposed, since PyTorch stores its results by columns
  qt: {type: f32, dims: [batch, "min(m, n)", m]}
  rt: {type: f32, dims: [batch, n, "min(m, n)"]}
flops: batch * min(m, n) * min(m, n) * (2 * max(m, n) + 2 * m - 4 / 3 * min(m, n))

families: [dense, upper, diagonal, rankdef, nearrank, clustered, band, nearcollinear, rowscale, mixed,
           gram, kahan, hilbert, ones, zero, zerofirst, huge, tiny, vast, minute, companion, lopsided,
           graded, scattered, soap, nearidentity, borderline]
parameters: {cond: 0}  # columns shrink by this many decades from the first to the last
deterministic: [standard]
propagates_nan: true
residuals: [factor, orthogonality, triangle, signs]

start: [simple.cu]

benchmarks:
  - 1x768x768 dense 0
  - 48x768x768 dense 0
  - 8x1024x1024 dense 0
  - 1x4096x4096 dense 0
  - 64x128x128 dense 0
  - 32x4096x128 dense 0
  - 4x8192x512 dense 0
  - 1x262144x64 dense 0
  - 2000x256x32 dense 0
  - 8192x16x16 dense 0
  - 8192x16x4 dense 0
  - 16x512x2048 dense 0

emulated: [2x40x12 dense 1]

small: [1x1x1 dense 1, 2x5x3 dense 1, 2x3x7 dense 1, 1x37x35 mixed 2]

tests:
  - 5x33x33
  - 7x301x50
  - 7x50x301
  - 9x1x6 mixed 1
  - 9x1000x1 mixed 1
  - 2x777x777 mixed 2
  - 2x3001x333 mixed 2
  - 1000000x3x2 mixed 1
  # Enough matrices that some of each structure fall close to a kernel's thresholds.
  - 2000x16x16 borderline 0
  - 2000x256x32 borderline 0
  - 500x128x128 borderline 0
  - 95x4096x128 borderline 0
  - 57x768x768 borderline 0
