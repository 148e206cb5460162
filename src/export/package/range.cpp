#include "export/package/range.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <ranges>

#include "measure/rules.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr int64_t kReach = 2, kBatchReach = 16;  // beyond the listed cases
constexpr size_t kLeastGpuBytes = 64 * kMiB;
constexpr size_t kTriesForEach = 200;

std::vector<Shape> listed_shapes(const Problem& problem, bool emulated) {
  std::vector<Case> cases;
  for (const auto* list : {&problem.benchmarks, &problem.tests, &problem.emulated, &problem.small}) {
    const bool is_small = list == &problem.emulated || list == &problem.small;
    if (is_small || !emulated) cases.insert(cases.end(), list->begin(), list->end());
  }
  return shapes_of(cases);
}

class ShapeDrawer {
 public:
  ShapeDrawer(const Problem& problem, const ShapeRange& range, uint64_t seed)
      : contract_(problem.contract),
        range_(range),
        batch_(static_cast<size_t>(std::ranges::find(contract_.dims, problem.batch_dim) - contract_.dims.begin())),
        random_(seed) {}

  // It may lie outside the range, or be no shape of the problem.
  Shape draw() {
    Shape shape = range_.least;
    for (size_t i = 0; i < shape.dims.size(); ++i) {
      if (const auto listed = contract_.choices.find(contract_.dims[i]); listed != contract_.choices.end()) {
        shape.dims[i] = listed->second.at(random_() % listed->second.size());
      } else if (i != batch_) {
        shape.dims[i] = size(range_.least.dims[i], range_.most.dims[i]);
      }
    }
    if (batch_ < shape.dims.size() && !contract_.choices.contains(contract_.dims[batch_]))
      shape.dims[batch_] = size(range_.least.dims[batch_], largest_batch(shape));
    return shape;
  }

 private:
  int64_t size(int64_t least, int64_t most) {
    const uint64_t kind = random_() % 8;
    if (kind < 2) return kind == 0 ? least : most;
    const double fraction = std::ldexp(static_cast<double>(random_() >> 11), -53);
    const double ratio = static_cast<double>(most + 1) / static_cast<double>(least);
    auto value = static_cast<uint64_t>(static_cast<double>(least) * std::pow(ratio, fraction));
    if (kind >= 4) value &= ~(std::max<uint64_t>(std::bit_floor(value) >> random_() % 3, 1) - 1);
    if (kind == 7) value += random_() % 2 == 0 ? 1 : -1;
    return std::clamp(static_cast<int64_t>(value), least, most);
  }

  [[nodiscard]] int64_t largest_batch(Shape shape) const {
    const auto batches = std::views::iota(range_.least.dims[batch_], range_.most.dims[batch_]);
    return *std::ranges::partition_point(batches, [&](int64_t batch) {
      shape.dims[batch_] = batch + 1;
      return range_.holds(contract_, shape);
    });
  }

  const Contract& contract_;
  const ShapeRange& range_;
  size_t batch_;
  std::mt19937_64 random_;
};

}  // namespace

bool ShapeRange::holds(const Contract& contract, const Shape& shape) const {
  for (size_t i = 0; i < shape.dims.size(); ++i) {
    if (shape.dims[i] < least.dims[i] || shape.dims[i] > most.dims[i]) return false;
  }
  return contract.objection(shape).empty() && tensor_bytes(contract, shape) <= most_bytes;
}

bool RangeWish::concerns(const Problem& candidate) const {
  return (problem.empty() || problem == candidate.name) &&
         (dim.empty() || std::ranges::count(candidate.contract.dims, dim) > 0);
}

RangeWish parse_range_wish(const std::string& text) {
  const size_t equals = std::min(text.rfind('='), text.size());
  const std::string name(trim(text.substr(0, equals)));
  const std::vector<std::string> ends = split(text.substr(std::min(equals + 1, text.size())), ':');
  const size_t dot = name.rfind('.');
  RangeWish wish{dot == std::string::npos ? "" : name.substr(0, dot), name.substr(dot + 1)};
  if (ends.size() == 1 || ends.size() == 2) {
    wish.least = ends.size() == 2 ? parse_integer(trim(ends.front())).value_or(0) : 1;
    wish.most = parse_integer(trim(ends.back())).value_or(0);
  }
  if (!is_identifier(wish.dim) || wish.least < 1 || wish.most < wish.least || wish.most > INT32_MAX)
    throw UsageError("--range {}: write it as n=1:4096, qr.n=1:4096 or MiB=500, with numbers from 1 to 2147483647",
                     text);
  if (lowercase(wish.dim) == "mib") wish.dim.clear();
  return wish;
}

ShapeRange range_for(const Problem& problem, bool emulated, const std::vector<RangeWish>& wishes) {
  const Contract& contract = problem.contract;
  const Shape ones{std::vector<int64_t>(contract.dims.size(), 1)};
  ShapeRange range{ones, ones, emulated ? 0 : kLeastGpuBytes};
  for (const Shape& shape : listed_shapes(problem, emulated)) {
    range.most_bytes = std::max(range.most_bytes, kReach * tensor_bytes(contract, shape));
    for (size_t i = 0; i < shape.dims.size(); ++i) {
      const int64_t reach = contract.dims[i] == problem.batch_dim ? kBatchReach : kReach;
      range.most.dims[i] = std::clamp<int64_t>(reach * shape.dims[i], range.most.dims[i], INT32_MAX);
    }
  }
  for (size_t i = 0; i < contract.dims.size(); ++i) {
    range.least.dims[i] = contract.least_of(contract.dims[i]);
    if (const auto listed = contract.choices.find(contract.dims[i]); listed != contract.choices.end()) {
      range.most.dims[i] = std::ranges::max(listed->second);
    }
  }
  for (const RangeWish& wish : wishes) {
    if (!wish.concerns(problem)) continue;
    const auto dim = static_cast<size_t>(std::ranges::find(contract.dims, wish.dim) - contract.dims.begin());
    if (wish.dim.empty()) {
      range.most_bytes = static_cast<size_t>(wish.most) * kMiB;
    } else {
      range.least.dims[dim] = wish.least;
      range.most.dims[dim] = wish.most;
    }
  }
  return range;
}

std::vector<Shape> sweep_shapes(const Problem& problem, const ShapeRange& range, uint64_t seed, size_t count) {
  std::vector<Shape> shapes = listed_shapes(problem, false);
  std::erase_if(shapes, [&](const Shape& shape) { return !range.holds(problem.contract, shape); });
  const size_t wanted = shapes.size() + count;
  ShapeDrawer drawer(problem, range, seed);
  for (size_t misses = 0; shapes.size() < wanted && misses < kTriesForEach; ++misses) {
    const Shape shape = drawer.draw();
    if (!range.holds(problem.contract, shape) || std::ranges::count(shapes, shape) > 0) continue;
    shapes.push_back(shape);
    misses = 0;
  }
  return shapes;
}

}  // namespace hone
