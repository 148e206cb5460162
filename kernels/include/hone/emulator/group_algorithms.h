// The host twins of <cooperative_groups/reduce.h>, scan.h and memcpy_async.h.
#pragma once

#include <hone/emulator/groups.h>

namespace cooperative_groups {

#define HONE_OPERATOR(name, result)                 \
  template <typename T>                             \
  struct name {                                     \
    T operator()(T a, T b) const { return result; } \
  }
HONE_OPERATOR(plus, a + b);
HONE_OPERATOR(less, b < a ? b : a);
HONE_OPERATOR(greater, a < b ? b : a);
HONE_OPERATOR(bit_and, (a & b));
HONE_OPERATOR(bit_or, a | b);
HONE_OPERATOR(bit_xor, a ^ b);
#undef HONE_OPERATOR

// In a tree, as on a GPU, so that rounding errors are as small.
template <typename T, typename Op = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Op op = {}) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    const T before = group.shfl_up(value, distance);
    if (group.thread_rank() >= distance) value = op(value, before);
  }
  return value;
}

template <typename T, typename Op = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Op op = {}) {
  const T before = group.shfl_up(inclusive_scan(group, value, op), 1);
  return group.thread_rank() == 0 ? T{} : before;
}

template <typename T, typename Op>
T reduce(const coalesced_group& group, T value, Op op) {
  return group.shfl(inclusive_scan(group, value, op), group.size() - 1);
}

inline void memcpy_async(const thread_group& group, void* to, const void* from, size_t bytes) {
  for (size_t i = 4 * group.thread_rank(); i < bytes; i += 4 * group.size()) {
    hone_runtime.copy_bytes_async(static_cast<char*>(to) + i, static_cast<const char*>(from) + i, min(bytes - i, 4));
  }
  hone_runtime.commit_copies();
}

template <typename T>
void memcpy_async(const thread_group& group, T* to, size_t room, const T* from, size_t count) {
  memcpy_async(group, to, from, min(room, count) * sizeof(T));
}

template <unsigned kPending>
void wait_prior(const thread_group& group) {
  hone_runtime.wait_for_copies(kPending);
  group.sync();
}

inline void wait(const thread_group& group) { wait_prior<0>(group); }

}  // namespace cooperative_groups
