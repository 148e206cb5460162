title: RMS normalisation with a gate
io: Rows
shape: [rows, width]
batch: rows
inputs:
  x: {type: bf16, dims: [rows, width]}
  gate: {type: bf16, dims: [width]}
outputs:
  out: {type: bf16, dims: [rows, width]}
tolerance: {rtol: 0.005, atol: 1.0e-5}
start: [simple.cu]
benchmarks: [16384x4096]
emulated: [8x256]
small: [1x1, 3x37]
tests: [1000x1023]
