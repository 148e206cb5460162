# Batched Householder QR, as on GPU MODE's qr_v2 leaderboard. docs/problems.md describes this file.
title: batched Householder QR
io: Qr
shape: [batch, n]
batch: batch
inputs:
  a: {type: f32, dims: [batch, n, n]}
outputs:
  h: {type: f32, dims: [batch, n, n]}
  tau: {type: f32, dims: [batch, n]}
flops: 4 / 3 * batch * n * n * n

families: [dense, upper, diagonal, rankdef, nearrank, clustered, band, nearcollinear, rowscale, mixed,
           gram, kahan, hilbert, ones, zero, zerofirst, huge, tiny, vast, minute, companion, lopsided,
           graded, scattered, soap, nearidentity, borderline]
parameters: {cond: 0}  # columns shrink by this many decades from the first to the last
accuracy: [board, strict]
own_data_accuracy: strict
deterministic: [strict]
propagates_nan: true
residuals: [factor, orthogonality, signs]

board: {name: qr_v2, gpus: [B200], closes: 2026-06-30}

references:
  - name: second place
    device: H100
    us: {20x32: 20.8, 40x176: 100, 40x352: 566, 640x512: 5327, 60x1024: 3206, 8x2048: 4400, 2x4096: 9919}
  - name: torch.geqrf
    device: H100
    us: {20x32: 322, 40x176: 15310, 40x352: 41790, 640x512: 1001700, 60x1024: 230100, 8x2048: 73580, 2x4096: 46580}

start: [simple.cu, blocked.cu]
general: blocked.cu

# A case is a shape, a family and the parameters. A shape alone stands for every family.
benchmarks:
  - 20x32 dense 1
  - 40x176 dense 1
  - 40x352 dense 1
  - 640x512 dense 2
  - 60x1024 dense 2
  - 8x2048 dense 1
  - 2x4096 dense 1
  - 640x512 mixed 2
  - 60x1024 mixed 2
  - 640x512 rankdef 0
  - 640x512 clustered 0
  - 60x1024 nearrank 0

emulated: [2x32 dense 1, 1x72 mixed 2]

small: [1x1 dense 1, 2x3 dense 1, 3x20 mixed 2, 2x37 dense 1]

tests:
  # The board's tests.
  - 16x512 dense 2
  - 16x512 dense 4
  - 16x512 mixed 2
  - 16x512 rankdef 0
  - 16x512 clustered 0
  - 16x512 band 0
  - 16x512 rowscale 0
  - 16x512 nearcollinear 0
  - 4x1024 dense 2
  - 4x1024 dense 4
  - 4x1024 mixed 2
  - 4x1024 rankdef 0
  - 4x1024 nearrank 0
  - 4x1024 clustered 0
  - 2x2048 dense 2
  - 2x2048 mixed 2
  - 2x2048 rankdef 0
  - 1x4096 dense 1
  - 1x4096 upper 0
  # Ragged sizes, sizes between the benchmark's, and a batch beyond a grid's second dimension.
  - 5x33
  - 7x100
  - 3x255 mixed 2
  - 30x384 mixed 0
  - 2x777 mixed 2
  - 2x1500 mixed 2
  - 70000x4 mixed 1
  # Enough matrices that some of each structure fall close to a kernel's thresholds.
  - 2000x32 borderline 0
  - 2000x176 borderline 0
  - 1000x352 borderline 0
  - 1000x512 borderline 0
  - 300x1024 borderline 0
  - 44x2048 borderline 0
