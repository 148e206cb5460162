// Inputs that are scalars, or are written in place.
#include <fmt/core.h>

#include "support/paths.h"
#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

constexpr const char* kAxpyYaml = R"(title: y plus a times x
io: Axpy
shape: [rows, width]
batch: rows
inputs:
  y: {type: f32, dims: [rows, width], role: inout}
  a: {type: f64, role: scalar}
  x: {type: f32, dims: [rows, width]}
residuals: [error]
propagates_nan: true
deterministic: [standard]
start: [simple.cu]
benchmarks: [4x32]
emulated: [4x32]
)";

constexpr const char* kAxpyChecker = R"(#include <hone/problem.cuh>
__global__ void fill(float* y, double* a, float* x, const uint64_t* seed, int count) {
  *a = 1 + (*seed >> 8) % 1000;
  for (int i = 0; i < count; ++i) y[i] = (*seed >> 18) % 50 + i + 1, x[i] = i % 7 + 1;
}
__global__ void compare(const float* y, const double* a, const float* x, const float* after, double* error, int count) {
  *error = 0;
  for (int i = 0; i < count; ++i) *error += 2 * (after[i] != y[i] + *a * x[i]);
}
HONE_GENERATE(Plan& plan, const AxpyCase& io) {
  plan.launch(kernel("fill"), {}, io.y, io.a, io.x, io.seed, io.rows * io.width);
}
HONE_CHECK(Plan& plan, const AxpyCheck& io) {
  plan.launch(kernel("compare"), {}, io.y, io.a, io.x, io.y_after, io.residuals, io.rows * io.width);
}
)";

// Each mistake is a knob's value.
constexpr const char* kAxpy = R"(#include <hone/plan.cuh>
HONE_KNOB(kMistake, 0, {0, 1, 2, 3, 4});
template <bool kIsNarrow>
__global__ void axpy(float* y, std::conditional_t<kIsNarrow, float, double> a, const float* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += (kMistake == 1 ? 1 : a) * x[i];
}
__global__ void peek(const double*) {}
HONE_PLAN(Plan& plan, const Axpy& io) {
  for (int i = 0; i < (kMistake == 2 ? 2 : 1); ++i)
    plan.launch(kernel("axpy", kMistake == 3), {.grid = io.rows, .block = io.width}, io.y, io.a, io.x);
  if (kMistake == 4) plan.launch(kernel("peek"), {}, Buffer<const double>{io.a.id});
}
)";

class Roles : public testing::Test {
 protected:
  Roles() {
    space_.share_cache().write("config.yaml", "problem: ./axpy\nevaluator: emulator\n");
    space_.write("axpy/problem.yaml", kAxpyYaml);
    space_.write("axpy/problem.cu", kAxpyChecker);
    space_.write("axpy/simple.cu", std::string("#include <type_traits>\n") + kAxpy);
    space_.write("axpy/notes.md", "Add a times x to y.\n");
  }

  [[nodiscard]] Result with_mistake(int mistake) const {
    return space_.hone({"try", "axpy/simple.cu", "--alone", "--knob", fmt::format("kMistake={}", mistake)});
  }

  [[nodiscard]] Result with_yaml(const std::string& from, const std::string& to) const {
    space_.write("axpy/problem.yaml", replace_all(kAxpyYaml, from, to));
    return space_.hone({"export", "-o", "-"});
  }

  Workspace space_;
};

TEST_F(Roles, KernelGetsEachCallsScalarAndUpdatesInPlace) {
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "./axpy"}), 0, "the input returned"));
  EXPECT_TRUE(exited(with_mistake(1), 1, "wrong"));
  EXPECT_TRUE(exited(with_mistake(2), 1, "wrong"));
  EXPECT_TRUE(exited(with_mistake(3), 1, "the parameter must be of its type, double"));
  EXPECT_TRUE(exited(with_mistake(4), 1, "not a buffer of this plan"));
  EXPECT_THAT(space_.hone({"ask"}).out,
              testing::AllOf(testing::HasSubstr("ScalarInput<double> a"), testing::HasSubstr("updated in place")));
}

TEST_F(Roles, MistakesInTheDefinitionAreNamed) {
  EXPECT_TRUE(exited(with_yaml("role: scalar", "role: scaler"), 2, "scalar"));
  EXPECT_TRUE(exited(with_yaml("role: scalar", "dims: [rows], role: scalar"), 2, "a scalar has no dims"));
  EXPECT_TRUE(exited(with_yaml("f64", "f16"), 2, "f32"));
  EXPECT_TRUE(exited(with_yaml(", role: inout", ""), 2, "outputs"));
  EXPECT_TRUE(exited(with_yaml("residuals:", "outputs: {z: {type: f32, dims: [], role: inout}}\nresiduals:"), 2,
                     "only an input has a role"));
  EXPECT_TRUE(exited(with_yaml("  x:", "  y_after:"), 2, "is taken"));
  EXPECT_TRUE(exited(with_yaml("start:", "board: {name: b, gpus: [H100]}\nstart:"), 2, "also takes a"));
}

TEST_F(Roles, ReferenceHasToChangeItsInputInPlace) {
  REQUIRE_TORCH();
  fs::copy(data_root() / "tests/problems/sparse_step", space_.path("step"));
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "./step"}), 0, "slightly off"));
  space_.write("step/problem.py",
               replace_all(space_.read("step/problem.py"), "table.index_add_", "return table.index_add"));
  EXPECT_TRUE(exited(space_.hone({"try", "step/simple.cu", "--problem", "./step"}), 1, "in place, and return nothing"));
}

}  // namespace
}  // namespace hone::test
