# The step cache of a diffusion transformer. docs/problems.md describes this file.
title: deciding on the device whether a denoising step can reuse a cached residual
io: Tokens
shape: [tokens, width]
batch: tokens
inputs:
  residual: {type: bf16, dims: [tokens, width]}
  previous: {type: bf16, dims: [tokens, width]}
  hidden: {type: bf16, dims: [tokens, width]}
  cached: {type: bf16, dims: [tokens, width]}
  threshold: {type: f32, dims: [1]}
outputs:
  out: {type: bf16, dims: [tokens, width]}
  change: {type: f32, dims: [1]}
  reused: {type: i32, dims: [1]}

families: [reuse, compute, close, localized]
parameters: {limit: 0.08}  # the value of `threshold`
residuals: [rounding, change, decision]

start: [simple.cu, wide.cu]
general: simple.cu

benchmarks: [32768x4096 reuse 0.04, 32768x4096 reuse 0.08]

emulated: [6x520 reuse]

small: [1x1 reuse, 3x40 compute 0.04]

tests: [5x401, 1000x3072, 77x12289]
