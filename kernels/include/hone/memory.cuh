// Shared memory, vector accesses and asynchronous copies.
#pragma once

namespace hone {

inline int64_t grid_thread() { return static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x; }
inline int64_t grid_threads() { return static_cast<int64_t>(gridDim.x) * blockDim.x; }

// The launch's `shared` bytes, aligned to 1,024.
template <typename T>
__forceinline__ T* dynamic_shared() {
#ifdef HONE_EMULATOR
  return static_cast<T*>(emulator::runtime.shared);
#else
  extern __shared__ __align__(1024) unsigned char hone_dynamic_shared[];
  return reinterpret_cast<T*>(hone_dynamic_shared);
#endif
}

// kCount values that move in accesses of the largest power of two, up to 16 bytes, that divides their size.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount % 16 == 0 ? 16 : sizeof(T) * kCount & -(sizeof(T) * kCount)) Vector {
  T values[kCount];

  __forceinline__ T& operator[](int i) { return values[i]; }
  __forceinline__ const T& operator[](int i) const { return values[i]; }
};

template <int kCount, typename T>
__forceinline__ Vector<T, kCount> load(const T* from) {
  return *reinterpret_cast<const Vector<T, kCount>*>(from);
}

template <int kCount, typename T>
__forceinline__ void store(T* to, const Vector<T, kCount>& vector) {
  *reinterpret_cast<Vector<T, kCount>*>(to) = vector;
}

// For edges: only the first `valid` values exist, the rest read as zero, and the address may not be `aligned`.
template <int kCount, typename T>
__forceinline__ Vector<T, kCount> load(const T* from, int valid, bool aligned) {
  if (aligned && valid >= kCount) return load<kCount>(from);
  Vector<T, kCount> vector;
#pragma unroll
  for (int i = 0; i < kCount; ++i) vector[i] = i < valid ? from[i] : T();
  return vector;
}

template <int kCount, typename T>
__forceinline__ void store(T* to, const Vector<T, kCount>& vector, int valid, bool aligned) {
  if (aligned && valid >= kCount) return store(to, vector);
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (i < valid) to[i] = vector[i];
  }
}

// 16 bytes of global memory that will not be needed again soon, and so are the first to leave the caches.
template <typename T>
__forceinline__ Vector<T, 16 / sizeof(T)> load_once(const T* from) {
#ifdef HONE_EMULATOR
  return load<16 / sizeof(T)>(from);
#else
  const uint4 words = __ldcs(reinterpret_cast<const uint4*>(from));
  return *reinterpret_cast<const Vector<T, 16 / sizeof(T)>*>(&words);
#endif
}

template <typename T>
__forceinline__ void store_once(T* to, const Vector<T, 16 / sizeof(T)>& vector) {
#ifdef HONE_EMULATOR
  store(to, vector);
#else
  __stcs(reinterpret_cast<uint4*>(to), *reinterpret_cast<const uint4*>(&vector));
#endif
}

// On the emulator, only dynamic shared memory has addresses.
__forceinline__ unsigned shared_address(const void* pointer) {
#ifdef HONE_EMULATOR
  return static_cast<unsigned>(static_cast<const char*>(pointer) - static_cast<char*>(emulator::runtime.shared));
#else
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
#endif
}

// Starts a copy of 16 aligned bytes from global to shared memory. If not `valid`, it reads nothing and writes zeros.
__forceinline__ void copy_async(void* shared, const void* global, bool valid = true) {
#ifdef HONE_EMULATOR
  emulator::runtime.copy_async(static_cast<uint4*>(shared), valid ? *static_cast<const uint4*>(global) : uint4{});
#else
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)), "l"(global),
               "r"(valid ? 16 : 0)
               : "memory");
#endif
}

// Closes the group of copies that this thread has started since the last call.
__forceinline__ void commit_copies() {
#ifdef HONE_EMULATOR
  emulator::runtime.commit_copies();
#else
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most kPending of this thread's groups are unfinished. Other threads also need a barrier.
template <int kPending = 0>
__forceinline__ void wait_for_copies() {
#ifdef HONE_EMULATOR
  emulator::runtime.wait_for_copies(kPending);
#else
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

}  // namespace hone
