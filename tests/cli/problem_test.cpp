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

TEST_F(OwnProblem, CheckFindsABoundThatIsTooLoose) {
  EXPECT_TRUE(exited(space_.hone({"problem", "check", "own"}), 0, "slightly off"));
  space_.write("kernels/own/problem.cu", replace_all(space_.read("kernels/own/problem.cu"), "2e-5", "0.2"));
  const Result result = space_.hone({"problem", "check", "own", "--json"});
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.json()["checks"].back()["ok"], false);
}

}  // namespace
}  // namespace hone::test
