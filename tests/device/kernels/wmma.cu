// A product of small whole numbers through <mma.h>, which is exact.
#include <mma.h>

#include "expect.cuh"

using namespace nvcuda;

template <int kM, int kN, int kK, typename Factor, typename Stored, typename Sum>
void check_product(int* failed_line) {
  __shared__ __align__(32) Stored a[kM][kK], b[kN][kK];
  __shared__ __align__(32) Sum c[kM][kN];
  for (int i = threadIdx.x; i < kM * kK; i += 32) a[i / kK][i % kK] = Stored(float(i % 7));
  for (int i = threadIdx.x; i < kN * kK; i += 32) b[i / kK][i % kK] = Stored(float(i % 5));
  __syncthreads();
  wmma::fragment<wmma::matrix_a, kM, kN, kK, Factor, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, kM, kN, kK, Factor, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, kM, kN, kK, Sum> sums;
  wmma::load_matrix_sync(left, a[0], kK);
  wmma::load_matrix_sync(right, b[0], kK);
  wmma::fill_fragment(sums, Sum(1));
  wmma::mma_sync(sums, left, right, sums);
  for (int i = 0; i < sums.num_elements; ++i) sums.x[i] *= 2;
  wmma::store_matrix_sync(c[0], sums, kN, wmma::mem_row_major);
  __syncthreads();
  for (int i = threadIdx.x; i < kM * kN; i += 32) {
    float wanted = 1;
    for (int k = 0; k < kK; ++k) wanted += float(a[i / kN][k]) * float(b[i % kN][k]);
    EXPECT(c[i / kN][i % kN] == 2 * wanted);
  }
}

__global__ void probe(int* failed_line, int) {
  check_product<16, 16, 16, half, half, float>(failed_line);
  check_product<32, 8, 16, __nv_bfloat16, __nv_bfloat16, float>(failed_line);
  check_product<16, 16, 8, wmma::precision::tf32, float, float>(failed_line);
  check_product<8, 8, 4, double, double, double>(failed_line);
}

PLAN(.block = 32)
