// The host twin of <cuda_pipeline.h>. A copy lands only when it is waited for.
#pragma once

inline void __pipeline_memcpy_async(void* shared, const void* global, size_t bytes, size_t zeros = 0) {
  assert((bytes == 4 || bytes == 8 || bytes == 16) && zeros <= bytes);
  assert((reinterpret_cast<uintptr_t>(shared) | reinterpret_cast<uintptr_t>(global)) % bytes == 0);
  char value[16] = {};
  memcpy(value, global, bytes - zeros);
  hone_runtime.copy_bytes_async(shared, value, bytes);
}

inline void __pipeline_commit() { hone_runtime.commit_copies(); }
inline void __pipeline_wait_prior(size_t pending) { hone_runtime.wait_for_copies(pending); }
