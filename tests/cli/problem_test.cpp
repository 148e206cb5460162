#include "problem/folder.h"
#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

class OwnProblem : public SquareTest {
 protected:
  OwnProblem() {
    fs::create_directories(space_.path("kernels/own"));
    fs::copy(problem_folder(), space_.path("kernels/own"));
  }
};

TEST_F(OwnProblem, IsListedBesideTheShippedOnesEvenIfAnotherIsBroken) {
  space_.write("kernels/broken/problem.yaml", "titel: x\n");
  EXPECT_THAT(space_.hone({"problem", "list"}).out,
              testing::AllOf(testing::HasSubstr("the square of each matrix"), testing::HasSubstr("qr_v2"),
                             testing::HasSubstr("titel")));
}

TEST_F(OwnProblem, SharesTheHeadersThatItLacksWithAnotherAndWithThatOnesOwn) {
  const std::string yaml = space_.read("kernels/own/problem.yaml");
  space_.write("kernels/own/problem.yaml", yaml + "shares: middle\n");
  space_.write("kernels/middle/problem.yaml", "shares: qr\n");
  space_.write("kernels/middle/only.cuh", "// the middle's\n");
  space_.write("kernels/middle/reflector.cuh", "// the middle's\n");
  space_.write("kernels/own/reflector.cuh", "// its own\n");
  Headers headers = load_problem(space_.path("kernels/own")).headers;
  EXPECT_EQ(headers["reflector.cuh"], "// its own\n");
  EXPECT_EQ(headers["only.cuh"], "// the middle's\n");
  EXPECT_THAT(headers["pairwise.cuh"], testing::HasSubstr("pairwise_dot"));

  space_.write("kernels/middle/problem.yaml", "shares: own\n");
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "own"}), 2, "problem.yaml:1: `shares` leads back"));
  space_.write("kernels/middle/problem.yaml", "shares: qrr\n");
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "own"}), 2, R"(problem.yaml:1: unknown problem "qrr")"));
}

TEST_F(OwnProblem, PathWinsOverAShippedProblemOfThatName) {
  space_.write("prefixsum/problem.yaml", "titel: x\n");
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "./prefixsum"}), 2, "titel"));
}

TEST_F(OwnProblem, CheckFindsABoundThatIsTooLoose) {
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "own"}), 0, "slightly off"));
  space_.write("kernels/own/problem.cu", replace_all(space_.read("kernels/own/problem.cu"), "2e-5", "0.2"));
  const Result result = space_.hone({"problem", "check", "own", "--json"});
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.json()["checks"].back()["ok"], false);
}

}  // namespace
}  // namespace hone::test
