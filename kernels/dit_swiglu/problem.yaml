# The SwiGLU activation of a diffusion transformer. docs/problems.md describes this file.
title: SwiGLU on the two halves of each row
io: Tokens
shape: [tokens, width]
batch: tokens
inputs:
  x: {type: bf16, dims: [tokens, 2 * width]}
outputs:
  out: {type: bf16, dims: [tokens, width]}

families: [normal, scaled]
propagates_nan: true
residuals: [rounding]

start: [simple.cu, wide.cu]
general: simple.cu

benchmarks: [32768x4096 normal]

emulated: [6x520 normal]

small: [1x1 normal, 3x40 normal]

tests: [5x1001, 1000x3072, 77x12288, 3x20000]

references:
  - {name: eager PyTorch, device: H100, us: {32768x4096: 750}}
  - {name: torch.compile, device: H100, us: {32768x4096: 269}}
