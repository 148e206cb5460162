title: the gradients of a linear layer
io: Layer
shape: [rows, k, n]
batch: rows
inputs:
  x: {type: f64, dims: [rows, k]}
  w: {type: f64, dims: [k, n]}
  grad_y: {type: f64, dims: [rows, n]}
outputs:
  grad_x: {type: f64, dims: [rows, k]}
  grad_w: {type: f64, dims: [k, n]}
tolerance: {rtol: 1.0e-9, atol: 1.0e-9}
start: [simple.cu]
benchmarks: [256x64x32]
emulated: [6x5x4]
