# docs/pytorch.md walks through this folder, and docs/problems.md lists every key.
title: a bias and a ReLU, scaled
io: Example  # the struct that a kernel's plan receives
shape: [rows, width]
batch: rows
inputs:
  x: {type: f32, dims: [rows, width]}
  bias: {type: f32, dims: [width]}
outputs:
  out: {type: f32, dims: [rows, width]}

start: [simple.cu]  # leave this out, and a model writes the first kernel

benchmarks: [4096x1024]  # timed on a GPU
emulated: [64x256]  # timed without one
small: [1x1, 3x37]  # checked first
tests: [1000x1023]  # checked before a kernel may win

