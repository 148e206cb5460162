#include "support/paths.h"
#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class History : public SquareTest {
 protected:
  History() {
    space_.write("fast.cu", repeating(1));
    space_.hone({"try", "fast.cu", "--note", "=SUM(1,\"2\") 100% \x1b[2J\xc2\x9b"});
    space_.write("broken.cu", "nonsense");
    space_.hone({"try", "broken.cu"});
  }

  [[nodiscard]] std::vector<int> ids(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"history", "--json"});
    std::vector<int> found;
    for (const nlohmann::json& attempt : space_.hone(flags).json()) found.push_back(attempt["id"]);
    return found;
  }
};

TEST_F(History, FiltersCombine) {
  EXPECT_THAT(ids({"--run", "2"}), ElementsAre(3));
  EXPECT_THAT(ids({"--shape", "2x12"}), ElementsAre(1, 2));
  EXPECT_THAT(ids({"--outcome", "promoted", "--proposer", "user"}), ElementsAre(2));
  EXPECT_THAT(ids({"--text", "BROKEN"}), ElementsAre(3));
  EXPECT_THAT(ids({"--text", "%"}), ElementsAre(2));
  EXPECT_THAT(ids({"--last", "2"}), ElementsAre(2, 3));
  EXPECT_TRUE(exited(space_.hone({"history", "--outcome", "promotd"}), 2, "promoted"));
  EXPECT_TRUE(exited(space_.hone({"history", "--run", "9"}), 2, "no run 9"));
}

TEST_F(History, ForeignTextIsNoFormulaAndNoEscapeSequence) {
  EXPECT_THAT(space_.hone({"history", "--csv"}).out, HasSubstr(R"(,"'=SUM(1,""2"") 100% )"));
  for (const auto& command :
       std::vector<std::vector<std::string>>{{"history"}, {"history", "--csv"}, {"history", "--json"}, {"show", "2"}}) {
    EXPECT_THAT(space_.hone(command).out,
                testing::AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b")), Not(HasSubstr("\xc2\x9b"))));
  }
}

TEST_F(History, TerminalGetsColour) {
  const std::string command = (own_executable().parent_path() / "hone").string() + " history";
  space_.environment["TERM"] = "xterm";
  const std::string seen =
      Running({"/usr/bin/script", "-qec", command, "/dev/null"}, space_.path(), space_.environment, "").wait().out;
  EXPECT_THAT(seen, testing::AllOf(HasSubstr("\x1b[32m"), Not(HasSubstr("\x1b[2J"))));
}

}  // namespace
}  // namespace hone::test
