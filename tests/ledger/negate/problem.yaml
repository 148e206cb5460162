# The problem of ../v2_runs.db. That ledger knows these files by their hash, so their code never changes.
title: the negative of a vector
io: Vector
shape: [n]
inputs: {x: {type: f32, dims: [n]}}
outputs: {y: {type: f32, dims: [n]}}
residuals: [elements]
start: [simple.cu]
benchmarks: [4096]
emulated: [12, 16]
