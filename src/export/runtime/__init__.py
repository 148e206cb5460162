"""CUDA kernels, and the small runtime that compiles and launches them.

On the first call for a shape, NVRTC compiles the plan of the nearest route. The plan runs once, as a one-thread kernel,
and lists its steps; NVRTC then compiles the kernels that it named. Every call issues those steps in order on the GPU
and computes its outputs anew. No result is kept between calls.
Compiled code is also kept in ~/.cache/hone, which is safe to delete.
"""
