#include "support/paths.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

TEST(ReleasedKernels, StillPassWithTheirReleasesHeaders) {
  Workspace space;
  space.share_cache();
  fs::copy_file(data_root() / "tests/ledger/kernels.db", space.path("runs/hone.db"));
  const nlohmann::json attempts = space.hone({"history", "--proposer", "user", "--json"}).json();
  ASSERT_EQ(attempts.size(), 5U);
  for (const nlohmann::json& attempt : attempts) {
    const std::string id = attempt.at("id").dump();
    Result result = space.hone({"replay", id, "--evaluator", "emulator", "--json"});
    // That release's strips.cu hides a NaN among zeros, and lacks LAPACK's signs. Its judge checked neither.
    const bool hides_nan = attempt.at("idea") == "strips.cu";
    if (hides_nan && result.json().at("accuracy") == "strict") {
      EXPECT_TRUE(exited(result, 1, "the signs residual"));
      result = space.hone({"replay", id, "--evaluator", "emulator", "--accuracy", "board", "--json"});
    }
    EXPECT_EQ(result.status, hides_nan ? 1 : 0) << result;
    const nlohmann::json cases = result.json().at("replays").at(0).at("cases");
    EXPECT_GE(cases.size(), 5U) << result;
    for (const nlohmann::json& each : cases) {
      const std::string name = each.at("case");
      const bool planted = name.find("+nan") != std::string::npos || name.find("+infinity") != std::string::npos;
      if (planted && hides_nan) continue;
      EXPECT_TRUE(each.at("gate_use").is_number() && each.at("gate_use") <= 1) << "attempt " << id << " on " << name;
    }
  }
}

}  // namespace
}  // namespace hone::test
