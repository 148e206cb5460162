// What leaves hone has passed, and replaces nothing that is the user's.
#include <SQLiteCpp/SQLiteCpp.h>

#include <cmath>
#include <limits>

#include "support/npy.h"
#include "support/paths.h"
#include "support/safetensors.h"
#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), 4 * values.size()};
}

// A user's own problem, whose kernel has a header of its own.
class Selection : public testing::Test {
 protected:
  Selection() {
    fs::create_directory(space_.share_cache().path("kernels"));
    fs::copy(data_root() / "tests/ledger/negate", space_.path("kernels/negate"));
    space_.write("config.yaml", "problem: negate\nevaluator: emulator\n");
  }

  void edit(const std::string& file, const std::string& from, const std::string& to) const {
    const std::string text = space_.read("kernels/negate/" + file);
    ASSERT_THAT(text, HasSubstr(from));
    space_.write("kernels/negate/" + file, replace_all(text, from, to));
  }

  // As the only starting kernel, so that it wins unopposed.
  void crown(const std::string& mark, std::vector<std::string> flags = {}) const {
    space_.write("won.cu", space_.read("kernels/negate/simple.cu") + "// " + mark + "\n");
    flags.insert(flags.begin(), {"try", "won.cu", "--set", "start=[won.cu]"});
    ASSERT_TRUE(exited(space_.hone(flags), 0, "promoted"));
  }

  void sql(const std::string& statement) const {
    SQLite::Database(space_.path("runs/hone.db").string(), SQLite::OPEN_READWRITE).exec(statement);
  }

  void relabel(const std::string& device) const {
    sql("UPDATE benches SET emulated = 0, device = '" + device + "' WHERE emulated");
  }

  Workspace space_;
};

TEST_F(Selection, ChampionOfAnEarlierVersionIsCheckedAgainAndKept) {
  crown("at 16", {"--shape", "16"});
  relabel("NVIDIA H100");
  edit("problem.cu", "1e-9", "1e-8");
  space_.write("other.cu", replace_all(space_.read("kernels/negate/simple.cu"), "= threadIdx.x", "= 0 + threadIdx.x"));
  ASSERT_TRUE(exited(space_.hone({"try", "other.cu", "--set", "start=[other.cu]", "--shape", "12"}), 0));
  relabel("NVIDIA H100");
  const Result exported = space_.hone({"export", "-o", "-"});
  EXPECT_THAT(exported.out, AllOf(HasSubstr("Route([16]"), HasSubstr("Route([12]"), HasSubstr("0 + threadIdx.x")));
}

TEST_F(Selection, KernelThatTheChangedProblemFailsIsNeverExported) {
  crown("tuned");
  relabel("NVIDIA H100");
  edit("problem.cu", "+ y[i]", "- y[i]");
  EXPECT_TRUE(exited(space_.hone({"best", "--evaluator", "auto"}), 0, "has changed"));
  EXPECT_TRUE(exited(space_.hone({"export"}), 2, "it is now wrong"));
  EXPECT_FALSE(fs::exists(space_.path("submission.py")));
}

TEST_F(Selection, WrongStartingKernelGivesWayToANamedAttempt) {
  const std::string header = space_.read("kernels/negate/sign.cuh");
  edit("sign.cuh", "-x", "x");
  EXPECT_TRUE(exited(space_.hone({"run", "--attempts", "0"}), 1, "wrong"));
  EXPECT_TRUE(exited(space_.hone({"export"}), 2, "it failed as attempt 1"));
  EXPECT_TRUE(exited(space_.hone({"submit", "--board", "negate_v1", "--dry-run"}), 2, "it failed as attempt 1"));
  EXPECT_TRUE(exited(space_.hone({"export", "1"}), 2, "wrong"));

  space_.write("sign.cuh", header);
  crown("mended");
  const Result exported = space_.hone({"export", "2", "-o", "-"});
  EXPECT_THAT(exported.out, AllOf(HasSubstr("return -x;"), Not(HasSubstr("float x) { return x;"))));
}

TEST_F(Selection, NamedCardsChampionsComeBeforeTheLatest) {
  for (const char* device : {"NVIDIA L4", "NVIDIA A100-SXM4-80GB", "NVIDIA L40S"}) {
    crown(device);
    relabel(device);
  }
  const auto device_for = [&](const std::string& card) {
    return space_.hone({"export", "--gpu", card, "--json"}).json()["device"];
  };
  EXPECT_EQ(device_for("L4"), "NVIDIA L4");
  EXPECT_EQ(device_for("A100"), "NVIDIA A100-SXM4-80GB");
  EXPECT_TRUE(exited(space_.hone({"export", "--gpu", "H100"}), 0, "L40S"));
}

TEST_F(Selection, OwnDataGetsItsTierAndHearsWhatWasPassedOver) {
  edit("problem.yaml", "residuals:", "accuracy: [loose, tight]\nown_data_accuracy: tight\nresiduals:");
  crown("loosely");
  space_.write("x.npy", format_npy({"f4", {2}, bytes_of({1, -2})}));
  const json applied = space_.hone({"replay", "--input", "x.npy", "--json"}).json();
  EXPECT_EQ(applied["accuracy"], "tight");
  EXPECT_EQ(applied["origin"], "simple.cu");
  EXPECT_EQ(applied["passed_over"].at(0)["origin"], "attempt 1");
  EXPECT_TRUE(exited(space_.hone({"replay", "1", "--input", "x.npy"}), 2, "--accuracy loose"));

  relabel("NVIDIA H100");
  const Result exported = space_.hone({"export", "-o", "-"});
  EXPECT_THAT(exported.out, AllOf(HasSubstr("tight accuracy"), Not(HasSubstr("loosely"))));
  EXPECT_THAT(exported.err, HasSubstr("attempt 1 at 12"));
  EXPECT_THAT(space_.hone({"export", "-o", "-", "--accuracy", "loose"}).out, HasSubstr("loosely"));
}

TEST(OwnData, QrIsExportedAtStrictUnlessItIsForTheBoard) {
  const Workspace space;
  EXPECT_EQ(space.hone({"export", "--no-board", "--json"}).json()["accuracy"], "strict");
  EXPECT_EQ(space.hone({"export", "--json"}).json()["accuracy"], "board");
  EXPECT_EQ(space.hone({"export", "--no-board", "--accuracy", "board", "--json"}).json()["accuracy"], "board");
}

TEST_F(Selection, OnlyFilesThatHoneWroteAreReplaced) {
  crown("tuned");
  relabel("NVIDIA H100");
  space_.write("x.npy", format_npy({"f4", {2}, bytes_of({1, -2})}));
  const std::map<std::string, std::vector<std::string>> writers{
      {"submission.py", {"export"}},
      {"report.html", {"report"}},
      {"out/y.npy", {"replay", "--input", "x.npy", "--output", "out"}}};
  for (auto [file, command] : writers) {
    space_.write(file, "mine");
    EXPECT_TRUE(exited(space_.hone(command), 2, "--force"));
    EXPECT_EQ(space_.read(file), "mine");
    command.emplace_back("--force");
    EXPECT_TRUE(exited(space_.hone(command), 0));
    command.pop_back();
    EXPECT_TRUE(exited(space_.hone(command), 0));
    command.insert(command.end(), {"--runs", "rnus"});
    EXPECT_TRUE(exited(space_.hone(command), 2, "no ledger in rnus"));
  }
  const std::string tuned = space_.read("submission.py");
  space_.write("submission.py", tuned + "print(1)\n");
  EXPECT_TRUE(exited(space_.hone({"export"}), 2, "--force"));
  space_.write("submission.py", tuned);
  fs::remove(space_.path("runs/hone.db"));
  EXPECT_TRUE(exited(space_.hone({"export"}), 2, "holds champions"));
  EXPECT_TRUE(exited(space_.hone({"report"}), 2, "no attempts"));
  EXPECT_EQ(space_.read("submission.py"), tuned);
}

TEST_F(Selection, NanInTheUsersArrayShowsInTheResult) {
  space_.write("x.npy", format_npy({"f4", {2}, bytes_of({std::numeric_limits<float>::quiet_NaN(), 2})}));
  space_.hone({"replay", "--input", "x.npy", "--output", "out"});
  const std::string data = parse_npy(read_bytes(space_.path("out/y.npy"), kMiB), "y").data;
  const auto* y = reinterpret_cast<const float*>(data.data());
  EXPECT_TRUE(std::isnan(y[0]));
  EXPECT_EQ(y[1], -2);
}

TEST_F(Selection, SafetensorsGoInAndComeOut) {
  space_.write("x.safetensors", format_safetensors("any", {"F32", {2}, bytes_of({1, -2})}));
  ASSERT_TRUE(exited(space_.hone({"replay", "--input", "x.safetensors", "--output", "out"}), 0));
  EXPECT_EQ(parse_safetensors(read_bytes(space_.path("out/y.safetensors"), kMiB), "y").at("y").data, bytes_of({-1, 2}));
  space_.write("x.safetensors", format_safetensors("x", {"BF16", {2}, "abcd"}));
  EXPECT_TRUE(exited(space_.hone({"replay", "--input", "x.safetensors"}), 2, "torch.float32"));
  space_.write("x.safetensors", format_safetensors("x", {"F32", {3}, bytes_of({1, -2})}));
  EXPECT_TRUE(exited(space_.hone({"replay", "--input", "x.safetensors"}), 2, "does not fill"));
}

TEST_F(Selection, SavedWinnerKeepsItsHeaderAndKnobsAndChangesNoOtherKernel) {
  const std::string header = space_.read("kernels/negate/sign.cuh");
  space_.write("sign.cuh", replace_all(header, "-x", "0 - x"));
  space_.write("won.cu", space_.read("kernels/negate/simple.cu"));
  edit("simple.cu", "  plan.launch",
       "  if (io.n > 0) return plan.decline();\n  plan.launch");  // so that nothing opposes it
  ASSERT_TRUE(exited(space_.hone({"try", "won.cu", "--knob", "kThreads=64"}), 0, "promoted"));
  relabel("NVIDIA H100");
  const json saved = space_.hone({"save", "--name", "fast", "--evaluator", "auto", "--json"}).json();
  EXPECT_THAT(saved["files"], ElementsAre("kernels/negate/fast/fast.cu", "kernels/negate/fast/sign.cuh"));
  EXPECT_THAT(space_.read("kernels/negate/fast/fast.cu"), HasSubstr("HONE_KNOB(kThreads, 64, {32, 64, 128})"));
  EXPECT_EQ(space_.read("kernels/negate/sign.cuh"), header);
  EXPECT_TRUE(exited(space_.hone({"save", "2", "--name", "fast"}), 2, "exists"));
  EXPECT_TRUE(exited(space_.hone({"save", "2", "--name", "../fast"}), 2, "cannot name"));
  EXPECT_TRUE(exited(space_.hone({"diff", "1", "2"}), 0, "+++ attempt-2/sign.cuh"));

  fs::remove(space_.path("runs/hone.db"));
  EXPECT_THAT(space_.hone({"export", "-o", "-"}).out, AllOf(HasSubstr("return 0 - x;"), HasSubstr("fast/fast.cu")));
}

TEST(Settings, NearMissOfTheFilesNameIsAnError) {
  const Workspace space;
  space.write("config.yml", "budget: {usd: 1}\n");
  EXPECT_TRUE(exited(space.hone({"history"}), 2, "config.yml"));
  EXPECT_TRUE(exited(space.hone({"history", "--config", "config.yml"}), 0));
}

}  // namespace
}  // namespace hone::test
