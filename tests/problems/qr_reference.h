// LAPACK's QR, and the strict tier's errors worked out on the host one reflector at a time.
#pragma once

#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <vector>

namespace hone::test {

using Floats = std::vector<float>;

inline std::string bytes_of(const Floats& values) {
  return {reinterpret_cast<const char*>(values.data()), sizeof(float) * values.size()};
}

inline Floats floats_of(const std::string& bytes) {
  Floats values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

// An entry of a matrix, from its row, its column and a standard normal number.
using EntryFormula = std::function<float(int, int, float)>;

inline Floats make_matrix(int n, int seed, const EntryFormula& entry) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Floats a;
  for (int i = 0; i < n * n; ++i) a.push_back(entry(i / n, i % n, normal(random)));
  return a;
}

inline Floats normal_matrix(int n, int seed) {
  return make_matrix(n, seed, [](int, int, float noise) { return noise; });
}

// Each reflector hands the last column on to the next row.
inline EntryFormula companion_entry(int n) {
  return [n](int row, int column, float noise) {
    if (row > 0) return row == column + 1 ? 1.0F : 0.0F;
    return column == n - 1 ? 1 : 0.01F * noise;
  };
}

struct Factors {
  Floats h, tau;
};

inline Factors lapack_factors(const Floats& a, int n) {
  Factors factors{a, Floats(n)};
  LAPACKE_sgeqrf(LAPACK_ROW_MAJOR, n, n, factors.h.data(), n, factors.tau.data());
  return factors;
}

// Of the worst column.
struct ColumnError {
  double eps = 0;       // over the column's norm
  double gate_use = 0;  // over its bound
};

struct StrictErrors {
  ColumnError factor, orthogonality;

  [[nodiscard]] double gate_use() const { return std::max(factor.gate_use, orthogonality.gate_use); }
};

// Applies reflector k to x, and returns the square of how far that moves x.
inline double apply_reflector(const Factors& factors, size_t k, std::vector<double>& column) {
  const size_t n = column.size();
  const float* h = factors.h.data();
  double* x = column.data();
  double dot = x[k];
  double squares = 1;
  for (size_t i = k + 1; i < n; ++i) {
    dot += h[i * n + k] * x[i];
    squares += static_cast<double>(h[i * n + k]) * h[i * n + k];
  }
  const double weight = factors.tau[k] * dot;
  x[k] -= weight;
  for (size_t i = k + 1; i < n; ++i) x[i] -= weight * h[i * n + k];
  return weight * weight * squares;
}

inline StrictErrors strict_errors(const Floats& a, const Factors& factors) {
  const size_t n = factors.tau.size();
  const auto measure = [&](ColumnError& worst, std::vector<double> x, const std::vector<double>& wanted, bool and_back,
                           double slack) {
    double moves = 0;
    for (size_t k = n; k-- > 0;) moves += apply_reflector(factors, k, x);
    for (size_t k = 0; and_back && k < n; ++k) apply_reflector(factors, k, x);
    double error = 0;
    double norm = 0;
    for (size_t i = 0; i < n; ++i) {
      error = std::hypot(error, x[i] - wanted[i]);
      norm = std::hypot(norm, wanted[i]);
    }
    const double m = norm > 0 ? std::min(std::sqrt(moves) / norm, 2 * std::sqrt(n)) : 0;
    const double bound =
        0x1p-23 * norm * std::max(8.0, std::max(3 * m, 0.75 * m * m) + slack) + 0x1p-149 * std::sqrt(n);
    worst = {std::max(worst.eps, error / std::max(0x1p-23 * norm, 1e-300)), std::max(worst.gate_use, error / bound)};
  };

  StrictErrors errors;
  for (size_t j = 0; j < n; ++j) {
    std::vector<double> r(n);
    std::vector<double> column(n);
    std::vector<double> unit(n);
    for (size_t i = 0; i < n; ++i) {
      r[i] = i <= j ? factors.h[i * n + j] : 0;
      column[i] = a[i * n + j];
    }
    unit[j] = 1;
    measure(errors.factor, r, column, false, 2.5 * std::pow(n, 0.25));
    measure(errors.orthogonality, unit, unit, true, 5);
  }
  return errors;
}

}  // namespace hone::test
