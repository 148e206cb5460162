#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/candidate.h"
#include "core/contract.h"
#include "core/shape.h"
#include "core/stress.h"
#include "core/units.h"

namespace hone {

constexpr size_t kMostResiduals = 63;

// An element passes if it is within atol + rtol * abs(wanted) + rms * the root mean square of all that is wanted.
struct Tolerance {
  double rtol = 0, atol = 0, rms = 0;
};

// The generator and the reference of a problem that gives them as PyTorch functions, in problem.py.
struct TorchSource {
  std::map<std::string, std::string> modules;   // the folder's Python files, by module name
  Tolerance tolerance;                          // of the outputs that have no tolerance of their own
  std::map<std::string, Tolerance> tolerances;  // of the others, by name
  std::vector<Case> first_cases;  // small ones, on which the functions are tried as soon as they are loaded

  [[nodiscard]] Tolerance tolerance_of(const Tensor& output) const;
  [[nodiscard]] bool has_check() const;  // whether problem.py has a check(), which replaces the tolerances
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
  std::map<std::string, std::string> places;  // for data that nests: the keys that lead to each of `takes`, in JSON
};

// The nn.Module whose forward pass a problem is.
struct TorchModule {
  std::string name;                 // of its class; empty if the problem is no module's
  std::vector<std::string> inputs;  // where a call has each: "x", "pair.0" or "self.norm.weight"
  std::string source;               // of a file that defines the class, if there is one
};

// A leaderboard of GPU MODE's.
struct Board {
  std::string name;
  std::vector<std::string> gpus;     // the first is the default
  std::string closes;                // its last day, as YYYY-MM-DD; may be empty
  std::vector<std::string> returns;  // the outputs that it wants, if not those of the problem's call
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

  std::string own_data_accuracy;  // the tier that a user's own data gets, unless they name another

  std::vector<Case> benchmarks;  // they gate and score
  std::vector<Case> emulated;    // they stand in for the benchmarks on the emulator
  std::vector<Case> small;       // the first gate
  std::vector<Case> tests;       // further gates, at shapes that are routed to a champion
  std::vector<double> default_parameters;

  std::vector<Stress> stresses;  // they gate, and never score
  bool propagates_nan = false;   // a planted NaN or infinity must show, whatever the general kernel does

  Candidate checker;                 // problem.cu: the generator and the checker
  std::optional<TorchSource> torch;  // if they are in problem.py instead
  std::string notes;                 // for the model
  Headers headers;  // the folder's and the library's, from which a new candidate takes those that it includes
  std::vector<ShippedKernel> starts;
  std::vector<ShippedKernel> champions;
  ShippedKernel general;  // serves any shape
  bool blank = false;     // it comes without a kernel: the one above declines everything, and a model writes the first
  Convention call;
  std::string backward;  // the problem that gives its gradients, as problem.yaml names it; may be empty
  TorchModule module;
  std::optional<Board> board;
  std::vector<Reference> references;

  std::string version;  // changes with anything above that could change a verdict

  [[nodiscard]] std::vector<Case> every_family(const Shape& shape) const;

  // How far apart two shapes are for routing: the batch counts only between shapes that are otherwise alike.
  [[nodiscard]] double distance(const Shape& a, const Shape& b) const;
  [[nodiscard]] Shape with_batch(Shape shape, int64_t batch) const;
};

// The shape with a batch of `batch`, or as it is if the problem allows no such shape.
Shape resize_batch(const Problem& problem, const Shape& shape, int64_t batch);

// "640x512 dense 2": a shape, a family and its parameters. A shape alone means every family. Throws UsageError.
std::vector<Case> parse_cases(const Problem& problem, const std::string& text);

// A few sentences for a model or a user. Each is empty where the problem has no such thing.
std::string describe_tolerance(const Problem& problem);
std::string describe_stresses(const Problem& problem);

}  // namespace hone
