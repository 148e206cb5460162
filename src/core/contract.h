#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/element.h"
#include "core/shape.h"

namespace hone {

// Arithmetic on a shape's dimensions, such as "4 / 3 * batch * n * n * n". core/formula.h has the grammar.
using Formula = std::string;

struct Tensor {
  enum class Role {
    plain,
    scalar,  // an input without dimensions, which a candidate's kernels receive by value
    inout,   // written in place: an input, and an output of the same name that a candidate finds filled with it
  };

  std::string name;
  Element element = Element::f32;
  std::vector<Formula> dims;
  Role role = Role::plain;

  [[nodiscard]] bool is_scalar() const { return role == Role::scalar; }
  [[nodiscard]] bool is_inout() const { return role == Role::inout; }
};

// A dimension, and the size of an input from which it follows.
struct Inference {
  size_t dim = 0, input = 0, axis = 0;
};

// What a worker has to know of a problem. Buffers are numbered as listed: the inputs, then the outputs.
struct Contract {
  std::vector<std::string> dims;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;  // those that are written in place come last, in the order of the inputs
  std::vector<std::string> families;
  std::vector<std::string> parameters;
  std::vector<std::string> accuracies;  // the first is the default
  std::vector<std::string> residuals;   // the checker gives each as a share of its bound
  Formula flops;
  std::map<std::string, std::vector<int64_t>> choices;  // the dimensions that take only these values
  std::map<std::string, int64_t> least;                 // the dimensions that start above 1
  bool lossy = false;                                   // the checker also gives the error, after the residuals

  std::vector<std::string> deterministic;  // the tiers that demand the same bits from the same input

  [[nodiscard]] int64_t least_of(const std::string& dim) const;

  // The number of the buffer that holds an input during a call: its own, or for an `inout` its output's.
  [[nodiscard]] size_t buffer_of(size_t input) const;

  // The dimensions that do not follow exactly from the inputs' sizes, so that a caller has to name them.
  [[nodiscard]] std::vector<std::string> arguments() const;

  // How the others follow. Each needs only the arguments and the dimensions before it.
  [[nodiscard]] std::vector<Inference> inferences() const;

  // The shape that inputs of these sizes imply, with a value for each of arguments(). Throws UsageError if there is
  // none. It reads one size for each dimension, so the caller still compares the rest with sizes().
  [[nodiscard]] Shape shape_of(const std::vector<std::vector<int64_t>>& input_sizes,
                               const std::map<std::string, int64_t>& given = {}) const;

  // Why this is no shape of the problem. Empty if it is one.
  [[nodiscard]] std::string objection(const Shape& shape) const;

  // Throws UsageError for a malformed formula.
  [[nodiscard]] double evaluate(const Formula& formula, const Shape& shape) const;

  // These throw UsageError for a size that is not a whole number, which objection() reports too.
  [[nodiscard]] std::vector<int64_t> sizes(const Tensor& tensor, const Shape& shape) const;
  [[nodiscard]] size_t bytes(const Tensor& tensor, const Shape& shape) const;
  [[nodiscard]] size_t bytes(const std::vector<Tensor>& tensors, const Shape& shape) const;
};

}  // namespace hone
