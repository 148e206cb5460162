// Each block expects poison in all kinds of shared memory, and then leaves zeros for the next. The second word of the
// output is a byte that the first block has found.
#include <hone/memory.cuh>

#include "expect.cuh"

__shared__ unsigned char outside[64];

template <int kCount>
unsigned char never_written(int i) {
  static __shared__ unsigned char bytes[kCount];
  return *static_cast<volatile unsigned char*>(bytes + i);
}

__global__ void probe(int* failed_line, int one) {
  __shared__ alignas(16) unsigned char first[64], second[64];
  volatile unsigned char* const places[] = {outside, first, second, dynamic_shared<unsigned char>() + 40'000};
  const int poison = never_written<64>(one);
  for (volatile unsigned char* place : places) {
    EXPECT(place[threadIdx.x] == poison && poison != 0);
    place[threadIdx.x] = 0;
  }
  if (blockIdx.x == 0) failed_line[1] = poison;
}

PLAN(.grid = 4, .block = 64, .shared = 40'064)
