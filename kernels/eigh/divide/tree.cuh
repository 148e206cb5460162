// How divide and conquer splits n rows. A level has a power of two of nodes, of nearly equal sizes, and every node
// starts at a multiple of 4.
#pragma once

namespace divide {

constexpr int kLeafRows = 32;  // at most

constexpr int node_start(int node, int nodes, int n) { return std::min(4 * (node * ceil_div(n, 4) / nodes), n); }
constexpr int largest_node(int nodes, int n) { return 4 * ceil_div(ceil_div(n, 4), nodes); }
constexpr int leaves_of(int n) { return ceil_pow2(ceil_div(n, kLeafRows)); }

// A node's rows, and where its second child starts.
struct Node {
  int start, middle, end;

  constexpr Node(int node, int nodes, int n)
      : start(node_start(node, nodes, n)),
        middle(node_start(2 * node + 1, 2 * nodes, n)),
        end(node_start(node + 1, nodes, n)) {}

  constexpr int size() const { return end - start; }
};

// Orders equal keys by their indices.
__forceinline__ bool comes_before(double key, int index, double other_key, int other_index) {
  return index < other_index ? key <= other_key : key < other_key;
}

// How many keys come before key `mine`. The lanes of a warp read the same key.
__forceinline__ int rank_among(const double* keys, int count, int mine) {
  const double key = keys[mine];
  int rank = 0;
#pragma unroll 8
  for (int i = 0; i < mine; ++i) rank += keys[i] <= key;
#pragma unroll 8
  for (int i = count - 1; i > mine; --i) rank += keys[i] < key;
  return rank;
}

}  // namespace divide
