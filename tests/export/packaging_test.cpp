// `hone export --package`: the range, its sweep, and the folder. package_test.py uses what it writes.
#include <SQLiteCpp/Database.h>

#include <set>

#include "export/package/package.h"
#include "measure/rules.h"
#include "problem/folder.h"
#include "support/error.h"
#include "support/paths.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

TEST(PackageRange, SweepIsSeededStaysInsideAndReachesTheEdges) {
  const Problem qr = load_problem(find_problem("qr"));
  const ShapeRange range = range_for(
      qr, false, {parse_range_wish("qr.n = 3:500"), parse_range_wish("MiB=100"), parse_range_wish("other.batch=2")});
  const std::vector<Shape> shapes = sweep_shapes(qr, range, 7, 64);
  EXPECT_EQ(shapes, sweep_shapes(qr, range, 7, 64));
  EXPECT_NE(shapes, sweep_shapes(qr, range, 8, 64));
  std::set<int64_t> sizes;
  size_t most_bytes = 0;
  for (const Shape& shape : shapes) {
    sizes.insert(shape.dims[1]);
    most_bytes = std::max(most_bytes, tensor_bytes(qr.contract, shape));
  }
  EXPECT_THAT(sizes, testing::IsSupersetOf({3, 176, 500}));
  EXPECT_THAT(sizes, testing::Each(testing::AllOf(testing::Ge(3), testing::Le(500))));
  EXPECT_THAT(most_bytes, testing::AllOf(testing::Gt(98 * kMiB), testing::Le(100 * kMiB)));
  for (const char* text : {"n", "n=", "n=9:3", "n=0:4", "=4", "n=1:2:3", "n=1..4", "n=3000000000"})
    EXPECT_THROW(parse_range_wish(text), UsageError) << text;
}

TEST(PackageBackward, ItsTensorsMustBeTheForwardPassesAndTheirGradients) {
  const Problem forward = load_problem(data_root() / "tests/problems/linear");
  const Problem backward = load_problem(data_root() / "tests/problems/linear_backward");
  EXPECT_NO_THROW(require_backward_of(forward, backward));
  const auto refused = [&](const std::function<void(Contract&)>& change, const std::string& why) {
    Problem changed = backward;
    change(changed.contract);
    EXPECT_THAT([&] { require_backward_of(forward, changed); },
                testing::ThrowsMessage<UsageError>(testing::HasSubstr(why)));
  };
  refused([](Contract& contract) { contract.inputs[0].name = "z"; }, "its input z");
  refused([](Contract& contract) { contract.inputs[2].name = "y"; }, "lacks the input grad_y");
  refused([](Contract& contract) { contract.outputs[0].name = "dx"; }, "its output dx");
  refused([](Contract& contract) { contract.outputs[1].element = Element::f32; }, "grad_w needs the type");
}

class Packaging : public SquareTest {
 protected:
  [[nodiscard]] Result package(std::vector<std::string> flags = {}, const std::string& folder = "fast") const {
    flags.insert(flags.begin(), {"export", "--package", folder});
    return space_.hone(flags);
  }

  // Right at every case that the problem lists, and wrong at n = 17.
  void copy_problem_with_a_flaw(const std::string& file) const {
    fs::copy(problem_folder(), space_.path("square"));
    space_.write("config.yaml", "problem: ./square\nevaluator: emulator\n");
    space_.write("square/" + file, R"(#include "square.cuh"
__global__ void square(const float* a, float* b, int count, int n) { square_entries(a, b, count - (n == 17), n); }
HONE_PLAN(Plan& plan, const Square& io) { launch_square(plan, io); }
)");
  }
};

TEST_F(Packaging, ChampionThatIsWrongWithinTheRangeIsLeftOut) {
  copy_problem_with_a_flaw("flawed.cu");
  space_.write("square/champions.yaml", "fp32: [{shape: 4x64, file: flawed.cu}]\n");
  const auto origins = [&](const std::string& range) {
    std::vector<std::string> found;
    const nlohmann::json about = package({"--range", range, "--json"}).json();
    for (const nlohmann::json& route : about["operators"]["square"]["routes"]) found.push_back(route["origin"]);
    return found;
  };
  EXPECT_THAT(origins("n=16"), testing::ElementsAre("flawed.cu", "honest.cu"));
  EXPECT_THAT(origins("n=16:17"), testing::ElementsAre("honest.cu"));
  EXPECT_FALSE(fs::exists(space_.path("fast/fast/operators/square/1/candidate.cu")));
  EXPECT_TRUE(exited(package({"--range", "n=17:17"}), 0, "goes without flawed.cu at"));
}

TEST_F(Packaging, GeneralKernelThatIsWrongWithinTheRangeWritesNothing) {
  copy_problem_with_a_flaw("honest.cu");
  EXPECT_TRUE(exited(package({"--range", "n=16:17"}), 1, "--range"));
  EXPECT_FALSE(fs::exists(space_.path("fast")));
}

TEST_F(Packaging, UsersFilesAndEditsAreKept) {
  space_.write("fast/README.md", "mine");
  EXPECT_TRUE(exited(package(), 2, "README.md exists"));
  fs::rename(space_.path("fast/README.md"), space_.path("fast/notes.md"));
  ASSERT_TRUE(exited(package({}, "fast/"), 0, "pip install ./fast"));
  ASSERT_TRUE(exited(package({"--sweep", "2"}), 0));
  space_.write("fast/fast/_problems.py", "edited");
  EXPECT_TRUE(exited(package(), 2, "_problems.py exists"));
  EXPECT_EQ(space_.read("fast/fast/_problems.py"), "edited");
  EXPECT_TRUE(exited(package({"--force"}), 0));
  EXPECT_EQ(space_.read("fast/notes.md"), "mine");
}

TEST_F(Packaging, ChampionsAreNotReplacedFromAFolderWithoutTheirLedger) {
  space_.write("quick.cu", repeating(1));
  ASSERT_TRUE(exited(space_.hone({"try", "quick.cu"}), 0, "promoted"));
  SQLite::Database(space_.path("runs/hone.db").string(), SQLite::OPEN_READWRITE)
      .exec("UPDATE benches SET emulated = 0, device = 'a card'");
  ASSERT_TRUE(exited(package({"--sweep", "1"}), 0));
  fs::remove(space_.path("runs/hone.db"));
  EXPECT_TRUE(exited(package({"--sweep", "1"}), 2, "holds champions"));
  EXPECT_THAT(space_.read("fast/README.md"), testing::HasSubstr("attempt 2"));
}

TEST_F(Packaging, MistakesAreNamedBeforeAnythingIsJudged) {
  EXPECT_TRUE(exited(package({}, "my kernels"), 2, "could not import"));
  EXPECT_TRUE(exited(package({}, "slow.cu"), 2, "could not import"));
  EXPECT_TRUE(exited(package({"--range", "m=4"}), 2, "names m"));
  EXPECT_TRUE(exited(package({"--range", "n=9000:9001"}), 2, "holds no shape"));
  EXPECT_TRUE(exited(package({"--sweep", "1000000"}), 2, "1 to 2000"));
  EXPECT_TRUE(exited(package({"--with", "absent"}), 2, "absent"));
  EXPECT_TRUE(exited(space_.hone({"export", "--with", "qr"}), 2, "only for --package"));
  EXPECT_FALSE(fs::exists(space_.path("fast")));
}

}  // namespace
}  // namespace hone::test
