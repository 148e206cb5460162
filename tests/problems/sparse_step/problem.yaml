title: a step of gradient descent on some rows of a table
io: Step
shape: [rows, width]
inputs:
  table: {type: f32, dims: [rows, width], role: inout}
  index: {type: i32, dims: ["min(rows, width)"]}
  grad: {type: f32, dims: ["min(rows, width)", width]}
  lr: {type: f32, role: scalar}
  step: {type: i32, role: scalar}
tolerance: {rtol: 1.0e-5, atol: 1.0e-6}
start: [simple.cu]
benchmarks: [1024x512]
emulated: [9x6]
small: [1x1, 3x7]
