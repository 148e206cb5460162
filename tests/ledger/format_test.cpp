#include <SQLiteCpp/SQLiteCpp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ledger/ledger.h"
#include "support/paths.h"
#include "support/text.h"
#include "tests/fixture/square.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// The files tests/ledger/v2*.db were written with format 2, and never change.
class Format : public SquareTest {
 protected:
  void start_from(const std::string& name) const { fs::copy_file(data_root() / "tests/ledger" / name, file()); }
  [[nodiscard]] fs::path file() const { return space_.path("runs/hone.db"); }
  [[nodiscard]] SQLite::Database open() const {
    return {file().string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE};
  }

  [[nodiscard]] std::vector<std::string> column(const std::string& query) const {
    const SQLite::Database db = open();
    std::vector<std::string> values;
    for (SQLite::Statement row(db, query); row.executeStep();) values.push_back(row.getColumn(0));
    return values;
  }
};

TEST_F(Format, ReleasedLedgerOpensWholeAndTakesMore) {
  start_from("v2.db");
  EXPECT_THAT(outcomes(), ElementsAre("promoted", "no_code"));
  const json won = space_.hone({"show", "2", "--json"}).json();
  EXPECT_THAT(won["source"], HasSubstr("kRepeats = 1;"));
  EXPECT_THAT(won["reply"], HasSubstr("Idea: once"));
  EXPECT_GT(won["shapes"].at(0)["speedup"]["estimate"], 2);
  EXPECT_EQ(space_.hone({"best", "--json"}).json()["champions"].at(0)["id"], 2);
  EXPECT_EQ(space_.hone({"note", "--json"}).json().at(0)["text"], "a note");
  EXPECT_TRUE(exited(space_.hone({"report"}), 0));
  EXPECT_TRUE(exited(space_.hone({"run", "--attempts", "0"}), 0));
}

TEST_F(Format, MigrationKeepsEveryRowAndGivesTheTablesOfANewLedger) {
  const std::string layout =
      "SELECT m.name || ' ' || ifnull(c.name || ' ' || c.type || ' ' || c.\"notnull\", '') FROM sqlite_master m "
      "LEFT JOIN pragma_table_info(m.name) c ORDER BY m.name, c.cid";
  {
    const Ledger created(space_.path("runs"), Ledger::Access::write);
  }
  const std::vector<std::string> fresh = column(layout);
  fs::remove(file());

  start_from("v2_runs.db");
  std::map<std::string, std::vector<std::string>> counts;
  for (const std::string& table : column("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'texts'")) {
    counts[table] = column("SELECT count(*) FROM " + table);
  }
  {
    const Ledger migrated(space_.path("runs"), Ledger::Access::read);
  }
  EXPECT_EQ(column(layout), fresh);
  for (const auto& [table, count] : counts) EXPECT_EQ(column("SELECT count(*) FROM " + table), count) << table;
  EXPECT_THAT(column("PRAGMA foreign_key_check"), testing::IsEmpty());
  EXPECT_THAT(space_.hone({"history", "--json"}).out, AllOf(HasSubstr("OPENAI_API_KEY="), Not(HasSubstr("Zm9vYmFy"))));
}

TEST_F(Format, NewerForeignBrokenAndEmptyFilesAreRefusedUntouched) {
  const auto expect_refused = [&](const std::string& words) {
    const std::string before = space_.read("runs/hone.db");
    for (const char* command : {"history", "run"}) {
      EXPECT_THAT(space_.hone({command}).err, AllOf(HasSubstr(words), HasSubstr("runs/hone.db")));
    }
    EXPECT_EQ(space_.read("runs/hone.db"), before);
    fs::remove(file());
  };
  start_from("v2.db");
  open().exec("PRAGMA user_version = 99");
  expect_refused("upgrade hone");
  open().exec("CREATE TABLE recipes (name TEXT)");
  expect_refused("another program's");
  space_.write("runs/hone.db", std::string(5000, 'x'));
  expect_refused("left as it is");
  space_.write("runs/hone.db", "");
  expect_refused("is empty");
}

TEST_F(Format, DamageThatAQueryMeetsNamesTheFile) {
  start_from("v2.db");
  ASSERT_TRUE(exited(space_.hone({"history"}), 0));
  const size_t page = std::stoul(column("SELECT rootpage FROM sqlite_master WHERE name = 'verdicts'").at(0));
  space_.write("runs/hone.db", read_bytes(file(), kMiB).replace((page - 1) * 4096, 4096, 4096, 'x'));
  EXPECT_TRUE(exited(space_.hone({"history"}), 1, "runs/hone.db is damaged"));
}

TEST_F(Format, ReadOnlyFolderIsReadAndLeftAlone) {
  const auto attempts_seen_by_a_stranger = [&] {
    if (const pid_t child = fork(); child != 0) return wait_for_program(child);
    if (getuid() == 0 && setuid(65534) != 0) _exit(100);  // root may write anywhere
    _exit(static_cast<int>(Ledger(space_.path("runs"), Ledger::Access::read).search({}).total));
  };
  fs::permissions(space_.path(), fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
  for (const bool released : {true, false}) {
    if (released) {
      start_from("v2.db");
    } else {
      const Ledger created(space_.path("runs"), Ledger::Access::write);
    }
    const std::string before = read_bytes(file(), kMiB);
    fs::permissions(space_.path("runs"), static_cast<fs::perms>(0555));
    EXPECT_EQ(attempts_seen_by_a_stranger(), released ? 3 : 0);
    fs::permissions(space_.path("runs"), static_cast<fs::perms>(0755));
    EXPECT_EQ(read_bytes(file(), kMiB), before);
    fs::remove(file());
  }
}

// Run 1 tuned tests/ledger/negate, run 2 left prompt 1 open, and run 3 judged the shipped dit_swiglu as attempt 3.
class ReleasedRuns : public Format {
 protected:
  ReleasedRuns() {
    start_from("v2_runs.db");
    fs::create_directory(space_.path("kernels"));
    fs::copy(data_root() / "tests/ledger/negate", space_.path("kernels/negate"));
    space_.write("config.yaml", "problem: negate\nevaluator: emulator\n");
  }
};

TEST_F(ReleasedRuns, ResumeAndTellOnTheirOwnBench) {
  // A bench also depends on the compilers, which are this machine's.
  const json here = space_.hone({"replay", "1", "--json"}).json();
  EXPECT_EQ(here["passed"], true);
  SQLite::Database db = open();
  db.exec("UPDATE benches SET compiler = '" + here["compiler"].get<std::string>() + "'");

  EXPECT_TRUE(exited(space_.hone({"run", "--resume", "1", "--attempts", "2"}), 0, "Run 1 ended"));
  space_.write("reply.md", "<<<<<<< SEARCH\nreturn -x;\n=======\nreturn 0 - x;\n>>>>>>> REPLACE\n");
  EXPECT_TRUE(exited(space_.hone({"tell", "1", "reply.md"}), 0));
  EXPECT_THAT(column("SELECT count(*) FROM benches WHERE problem = 'negate'"), ElementsAre("1"));
  EXPECT_THAT(outcomes("seed"), ElementsAre("promoted", "promoted"));
}

TEST_F(ReleasedRuns, AttemptKeepsTheUsersHeaderOnceItHasMatched) {
  const std::string header = space_.read("kernels/negate/sign.cuh");
  space_.write("kernels/negate/sign.cuh", "inline float negative(float x) { return x; }\n");
  EXPECT_TRUE(exited(space_.hone({"replay", "1"}), 2, "missing sign.cuh"));

  space_.write("kernels/negate/sign.cuh", header);
  EXPECT_EQ(space_.hone({"show", "1", "--file", "sign.cuh"}).out, header);
  fs::remove(space_.path("kernels/negate/sign.cuh"));
  EXPECT_TRUE(exited(space_.hone({"replay", "1"}), 0, "passed"));
}

TEST_F(ReleasedRuns, ShippedProblemKeepsItsBenchAndItsReleasesHeaders) {
  const json best = space_.hone({"best", "--problem", "dit_swiglu", "--json"}).json();
  EXPECT_EQ(best["problem_changed"], false);
  EXPECT_EQ(best["champions"].at(0)["id"], 3);
  EXPECT_TRUE(exited(space_.hone({"replay", "3"}), 0, "passed"));
}

}  // namespace
}  // namespace hone::test
