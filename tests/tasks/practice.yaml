# A competition in GPU MODE's format, with one made-up task.
problems:
  - {directory: practice/window_py, name: window_v1, gpus: [H100, MI300, L4]}
