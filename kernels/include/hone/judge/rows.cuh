// For problem.cu: the relative error of a matrix against an FP32 reference, overall and row by row.
#pragma once

#include <hone/judge/elements.cuh>

namespace hone {

// A row's error is relative to its own norm, or to a quarter of the typical row's if that is larger.
struct RowErrors {
  double error_squares, squares;
  double worst_row;
  double stray_rows;  // how many are wrong by more than half

  double overall() const { return share_of(sqrt(error_squares), sqrt(squares)); }

  static const RowErrors& at(const double* values) { return *reinterpret_cast<const RowErrors*>(values); }
};

__global__ void square_rows(const void* found, Element element, const float* wanted, int64_t rows, int width,
                            double* pairs, double* errors) {
  double totals[2] = {};
  for (int64_t row = grid_thread(); row < rows; row += grid_threads()) {
    double sums[2] = {};
    for (int64_t i = row * width; i < (row + 1) * width; ++i) {
      const double value = wanted[i], error = Reals(found, element)[i] - value;
      sums[0] += error * error, sums[1] += value * value;
    }
    for (int j = 0; j < 2; ++j) totals[j] += pairs[2 * row + j] = sums[j];
  }
  for (int j = 0; j < 2; ++j) atomicAdd(errors + j, totals[j]);
}

__global__ void rank_rows(const double* pairs, int64_t rows, double* errors) {
  const double least = RowErrors::at(errors).squares / rows / 16;
  check_elements(rows, errors + 2, [&](int64_t row) {
    const double error = share_of(sqrt(pairs[2 * row]), sqrt(fmax(pairs[2 * row + 1], least)));
    if (error > 0.5) atomicAdd(errors + 3, 1.0);
    return error;
  });
}

// Returns the place of a RowErrors.
template <typename T>
Buffer<double> compare_rows(Plan& plan, Buffer<T> found, Buffer<float> wanted, int64_t rows, int width) {
  const auto errors = clear(plan, plan.scratch<double>(4), 4), pairs = plan.scratch<double>(2 * rows);
  plan.launch(kernel("hone::square_rows"), spread(8 * rows), found, detail::kElement<T>, wanted, rows, width, pairs,
              errors);
  plan.launch(kernel("hone::rank_rows"), spread(rows), pairs, rows, errors);
  return errors;
}

__global__ void grade_rows(const double* errors, double overall, double row, double* residuals) {
  residuals[0] = share_of(RowErrors::at(errors).overall(), overall);
  residuals[1] = share_of(RowErrors::at(errors).worst_row, row);
}

// Writes the residuals [overall, row].
inline void bound_rows(Plan& plan, Buffer<double> errors, double overall, double row, Buffer<double> residuals) {
  plan.launch(kernel("hone::grade_rows"), {}, errors, overall, row, residuals);
}

}  // namespace hone
