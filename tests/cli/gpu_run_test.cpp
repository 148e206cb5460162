#include <regex>

#include "support/paths.h"
#include "support/text.h"
#include "tests/fixture/gpu.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using nlohmann::json;

std::string qr_kernel(const std::string& body) {
  return "#include <hone/plan.cuh>\n__global__ void k(float* h, int n) { " + body +
         " }\nHONE_PLAN(Plan& plan, const Qr& io) { plan.launch(kernel(\"k\"), {.grid = 1, .block = 32}, io.h, io.n); "
         "}\n";
}

// With the large cases, simple.cu and each of the tuner's winners would take minutes to pass the gate.
void copy_qr_up_to_352(const Workspace& space) {
  fs::create_directory(space.path("kernels"));
  fs::copy(data_root() / "kernels/qr", space.path("kernels/qr"), fs::copy_options::recursive);
  fs::remove(space.path("kernels/qr/champions.yaml"));
  const std::regex large(R"(  - \d+x([5-9]\d\d|\d{4}) .*\n)");
  space.write("kernels/qr/problem.yaml", std::regex_replace(space.read("kernels/qr/problem.yaml"), large, ""));
}

TEST(GpuRun, ClimbsQrFromScriptedRepliesToChampionsThatReplayConfirms) {
  REQUIRE_GPU();
  const ModelServer server(
      {chat(whole_file("a typo", qr_kernel("h[0] = undeclared;"))), chat(whole_file("wrong", qr_kernel("h[0] = 1;"))),
       chat(whole_file("endless", qr_kernel("while (n > 0) *(volatile float*)h = 0;"))),
       chat(whole_file("blocked", read_text(data_root() / "kernels/qr/blocked.cu"))), chat("No more ideas.")});
  Workspace space;
  copy_qr_up_to_352(space);
  space.share_cache().write(
      "config.yaml", "start: [simple.cu]\nevaluator: gpu\nmodels: [{model: scripted, url: '" + server.url() + "'}]\n");
  ASSERT_TRUE(exited(space.hone({"run", "--attempts", "4", "--seed", "1"}), 0));
  space.write("config.yaml", "start: [simple.cu]\nevaluator: gpu\n");
  ASSERT_TRUE(exited(space.hone({"run", "--resume", "--attempts", "16"}), 0));

  std::map<std::string, std::vector<std::string>> outcomes;
  for (const json& attempt : space.hone({"history", "--json"}).json())
    outcomes[attempt["proposer"]].push_back(attempt["outcome"]);
  EXPECT_THAT(outcomes["model"], testing::ElementsAre("compile_error", "wrong", "timeout", "promoted"));
  EXPECT_THAT(outcomes["tuner"], testing::Contains("promoted"));

  const json best = space.hone({"best", "--json"}).json()["champions"];
  const json again = space.hone({"replay", "--json"}).json()["replays"];
  ASSERT_EQ(again.size(), 3);
  for (size_t i = 0; i < best.size(); ++i)
    EXPECT_NEAR(again[i]["us"].get<double>() / best[i]["us"].get<double>(), 1, 0.03) << best[i];
}

}  // namespace
}  // namespace hone::test
