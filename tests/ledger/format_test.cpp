#include <SQLiteCpp/SQLiteCpp.h>

#include "support/paths.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

class Format : public SquareTest {
 protected:
  // tests/ledger/vN.db was written by the release that had format N, and never changes.
  void start_from(int version) const {
    fs::copy_file(data_root() / ("tests/ledger/v" + std::to_string(version) + ".db"), file());
  }
  [[nodiscard]] fs::path file() const { return space_.path("runs/hone.db"); }
  [[nodiscard]] SQLite::Database open() const {
    return {file().string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE};
  }
};

TEST_F(Format, EveryVersionHasAFixtureThatOpensWholeAndTakesMore) {
  space_.hone({"note", "makes a ledger"});
  const int current = open().execAndGet("PRAGMA user_version").getInt();
  ASSERT_GE(current, 1);
  for (int version = 1; version <= current; ++version) {
    fs::remove(file());
    start_from(version);
    EXPECT_THAT(outcomes(), testing::ElementsAre("promoted", "no_code"));
    const nlohmann::json won = space_.hone({"show", "2", "--json"}).json();
    EXPECT_THAT(won["source"], testing::HasSubstr("kRepeats = 1;"));
    EXPECT_THAT(won["reply"], testing::HasSubstr("Idea: once"));
    EXPECT_GT(won["shapes"].at(0)["speedup"]["estimate"], 2);
    EXPECT_EQ(space_.hone({"best", "--json"}).json()["champions"].at(0)["id"], 2);
    EXPECT_EQ(space_.hone({"note", "--json"}).json().at(0)["text"], "a note");
    EXPECT_TRUE(exited(space_.hone({"report"}), 0));
    EXPECT_TRUE(exited(space_.hone({"run", "--attempts", "0"}), 0));
  }
}

TEST_F(Format, NewerForeignAndBrokenFilesAreRefusedUntouched) {
  const auto expect_refused = [&](const std::string& words) {
    const std::string before = space_.read("runs/hone.db");
    for (const char* command : {"history", "run"}) EXPECT_THAT(space_.hone({command}).err, testing::HasSubstr(words));
    EXPECT_EQ(space_.read("runs/hone.db"), before);
    fs::remove(file());
  };
  start_from(1);
  open().exec("PRAGMA user_version = 99");
  expect_refused("upgrade hone");
  open().exec("CREATE TABLE recipes (name TEXT)");
  expect_refused("another program's");
  space_.write("runs/hone.db", std::string(5000, 'x'));
  expect_refused("left as it is");
}

}  // namespace
}  // namespace hone::test
