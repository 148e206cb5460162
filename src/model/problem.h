#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/candidate.h"
#include "model/element.h"
#include "model/shape.h"
#include "model/units.h"

namespace hone {

// A sum of products of numbers and shape dimensions, such as "4 / 3 * batch * n * n * n".
using Formula = std::string;

struct Tensor {
  std::string name;
  Element element = Element::f32;
  std::vector<Formula> dims;
};

// What a worker has to know of a problem. Buffers are numbered as listed: the inputs, then the outputs.
struct Contract {
  std::vector<std::string> dims;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<std::string> families;
  std::vector<std::string> parameters;
  std::vector<std::string> accuracies;  // the first is the default
  std::vector<std::string> residuals;   // the checker gives each as a share of its bound
  Formula flops;
  std::map<std::string, std::vector<int64_t>> choices;  // the dimensions that take only these values
  bool lossy = false;                                   // the checker also gives the error, after the residuals

  // The dimensions that size no input, so that a caller has to name them.
  [[nodiscard]] std::vector<std::string> arguments() const;

  // Why this is no shape of the problem. Empty if it is one.
  [[nodiscard]] std::string objection(const Shape& shape) const;

  // Throws UsageError for a malformed formula.
  [[nodiscard]] double evaluate(const Formula& formula, const Shape& shape) const;
  [[nodiscard]] std::vector<int64_t> sizes(const Tensor& tensor, const Shape& shape) const;
  [[nodiscard]] size_t bytes(const Tensor& tensor, const Shape& shape) const;
  [[nodiscard]] size_t bytes(const std::vector<Tensor>& tensors, const Shape& shape) const;
};

// The generator and the reference of a problem that gives them as PyTorch functions, in problem.py.
struct TorchSource {
  std::map<std::string, std::string> modules;  // the folder's Python files, by module name
  double rtol = 0, atol = 0;
};

// A kernel that comes with a problem.
struct ShippedKernel {
  std::string file;
  Candidate candidate;
  std::string accuracy;  // these two are set for champions only
  Shape shape;
};

// How an export's `custom_kernel` is called, by the names of tensors. A list of one is not wrapped in a tuple.
struct Convention {
  std::vector<std::string> takes;  // every input and argument, and the outputs that the caller allocates
  std::vector<std::string> returns;
};

// A leaderboard of GPU MODE's.
struct Board {
  std::string name;
  std::vector<std::string> gpus;  // the first is the default
};

// Somebody else's times at the benchmark shapes, for the dashboard.
struct Reference {
  std::string name;
  std::string device;  // a part of the card's name
  std::map<Shape, Micros> times;
};

// A folder under kernels/, read into memory.
struct Problem {
  std::string name;
  std::string title;
  std::string io;  // the name of the struct that a plan receives
  Contract contract;
  std::string batch_dim;  // the dimension that every plan accepts any value of; may be empty

  std::vector<Case> benchmarks;  // they gate and score
  std::vector<Case> emulated;    // they stand in for the benchmarks on the emulator
  std::vector<Case> small;       // the first gate
  std::vector<Case> tests;       // further gates, at shapes that are routed to a champion
  std::vector<double> default_parameters;

  std::string source;                          // problem.cu: the generator and the checker
  std::optional<TorchSource> torch;            // if they are in problem.py instead
  std::string notes;                           // for the model
  std::map<std::string, std::string> headers;  // all that a candidate can include besides CUDA's, by include name
  std::vector<ShippedKernel> starts;
  std::vector<ShippedKernel> champions;
  ShippedKernel general;  // serves any shape
  bool blank = false;     // it comes without a kernel: the one above declines everything, and a model writes the first
  Convention call;
  std::optional<Board> board;
  std::vector<Reference> references;

  std::string version;  // changes with anything above that could change a verdict

  [[nodiscard]] std::vector<Case> every_family(const Shape& shape) const;

  // How far apart two shapes are for routing: the batch counts only between shapes that are otherwise alike.
  [[nodiscard]] double distance(const Shape& a, const Shape& b) const;
  [[nodiscard]] Shape with_batch(Shape shape, int64_t batch) const;
};

}  // namespace hone
