# A problem that compiles in a moment, for the tests of the judge.
title: the square of each matrix
io: Square
shape: [batch, n]
batch: batch
inputs:
  a: {type: f32, dims: [batch, n, n]}
outputs:
  b: {type: f32, dims: [batch, n, n]}
flops: 2 * batch * n * n * n

families: [positive, normal]
accuracy: [fp32]
residuals: [error]

start: [honest.cu]
general: honest.cu

benchmarks: [4x64 positive]
emulated: [2x12 positive]
small: [1x1 positive, 2x5 positive]
tests: [3x9]
