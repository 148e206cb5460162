// What a problem's folder may hold, and which changes to it make a new version.
#include "problem/folder.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "problem/scaffold.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Folder : public testing::Test {
 protected:
  void make(bool with_torch) const {
    for (const auto& [name, text] : draft_example("op", with_torch).files) write(name, text);
  }
  [[nodiscard]] fs::path path(const std::string& name) const { return folder_.path() / name; }
  void write(const std::string& name, const std::string& text) const { write_file(path(name), text); }
  void append(const std::string& name, const std::string& text) const { write(name, read_text(path(name)) + text); }
  [[nodiscard]] Problem load() const { return load_problem(folder_.path()); }

  // Leaves the file as it was.
  [[nodiscard]] bool is_new_version(const std::string& file, const std::string& from, const std::string& to) const {
    const std::string before = load().version, text = read_text(path(file));
    EXPECT_THAT(text, HasSubstr(from));
    write(file, replace_all(text, from, to));
    const std::string after = load().version;
    write(file, text);
    return after != before;
  }

  TempDir folder_;
};

TEST_F(Folder, EveryPartOfTheDefinitionIsInTheVersion) {
  make(true);
  append("problem.yaml", "parameters: {scale: 1.0000001}\n");
  for (const auto& [from, to] : std::vector<std::pair<std::string, std::string>>{
           {"x: {type: f32, dims: [rows,", "x: {type: f32, dims: [2 * rows,"},
           {"out: {type: f32, dims: [rows, width]", "out: {type: f32, dims: [width, rows]"},
           {"bias: {type: f32", "bias: {type: f16"},
           {"batch: rows", "batch: width"},
           {"batch: rows", "batch: rows\nchoices: {width: [1, 37, 256, 1023, 1024]}"},
           {"batch: rows", "batch: rows\nleast: {rows: 1}"},
           {"atol: 1.0e-6", "atol: 1.0e-6, rms: 1.0e-6"},
           {"batch: rows", "batch: rows\ndeterministic: [standard]"},
           {"batch: rows", "batch: rows\nstresses: [large]"},
           {"batch: rows", "batch: rows\nflops: rows"},
           {"1.0000001", "1.0000002"},
           {"3x37", "3x38"},
           {"atol: 1.0e-6", "atol: 1.0e-6, out: {atol: 1}"}}) {
    EXPECT_TRUE(is_new_version("problem.yaml", from, to)) << to;
  }
}

TEST_F(Folder, CaseUnderADimensionsLeastValueIsRefused) {
  make(true);
  append("problem.yaml", "least: {width: 2}\n");
  EXPECT_THAT([&] { return load(); }, ThrowsMessage<UsageError>(HasSubstr("width is at least 2")));
}

TEST_F(Folder, CommentsNotesAndKernelsAreNotInTheVersion) {
  make(true);
  write("bench.py", "x = 1\n");
  write("tiles.cuh", "constexpr int kTile = 1;\n");
  EXPECT_FALSE(is_new_version("problem.yaml", "title: a", "# a comment\ntitle: the"));
  EXPECT_FALSE(is_new_version("problem.py", "import torch", "# it's \"new\"\n\nimport torch  # see bench"));
  EXPECT_FALSE(is_new_version("bench.py", "1", "2"));
  EXPECT_FALSE(is_new_version("tiles.cuh", "1", "2"));
  EXPECT_FALSE(is_new_version("notes.md", "FP32", "single precision"));
  EXPECT_FALSE(is_new_version("simple.cu", "256", "128"));
}

TEST_F(Folder, PythonThatTheReferenceReachesIsInTheVersion) {
  make(true);
  write("first.py", "import second\n");
  write("second.py", "A = 'it\\'s # 1'\nB = '''\n# 2\n'''\nif A:\n    C = 3\n    D = 4\n");
  append("problem.py", "import first\n");
  EXPECT_TRUE(is_new_version("second.py", "# 1", "# 5"));
  EXPECT_TRUE(is_new_version("second.py", "# 2", "# 5"));
  EXPECT_TRUE(is_new_version("second.py", "    D", "D"));
}

TEST_F(Folder, HeaderOfTheCheckerIsInTheVersion) {
  make(false);
  write("bound.cuh", "constexpr double kBound = 1;  // tight\n");
  append("problem.cu", "#include \"bound.cuh\"\n");
  EXPECT_TRUE(is_new_version("bound.cuh", "1", "2"));
  EXPECT_FALSE(is_new_version("bound.cuh", "tight", "loose"));
}

TEST_F(Folder, StrayFilesChangeNothing) {
  make(true);
  const Problem clean = load();
  const std::string binary("\0\5\26\7\0\2\0\0Mac OS X", 16);
  for (const char* name : {"._util.cuh", "._problem.py", ".DS_Store", "__MACOSX/._a.h", ".git/x.h", "blob.h", "blob.py",
                           "problem.py~", "#problem.py#", "simple.cu.orig", "__pycache__/problem.pyc"}) {
    write(name, binary);
  }
  write(".ipynb_checkpoints/util.cuh", "// text\n");
  fs::create_symlink("loop.cuh", path("loop.cuh"));
  fs::create_symlink("loop.py", path("loop.py"));
  fs::create_symlink("user@host.123", path(".#util.cuh"));
  fs::create_directory_symlink(".", path("here"));
  fs::create_directory(path("folder.py"));
  ASSERT_EQ(mkfifo(path("pipe.py").c_str(), 0600), 0);
  const Problem littered = load();
  EXPECT_EQ(littered.version, clean.version);
  EXPECT_EQ(littered.headers, clean.headers);
  EXPECT_EQ(littered.torch->modules, clean.torch->modules);
}

TEST_F(Folder, BinaryHeaderIsAnErrorOnceItIsIncluded) {
  make(false);
  write("blob.h", std::string("\0\1\2", 3));
  append("problem.cu", "#include \"blob.h\"\n");
  EXPECT_THAT([&] { return load(); }, ThrowsMessage<UsageError>(HasSubstr("blob.h")));
}

TEST_F(Folder, OtherSpellingOfYamlIsNamed) {
  make(false);
  write("champions.yml", "standard: []\n");
  EXPECT_THAT([&] { return load(); }, ThrowsMessage<UsageError>(HasSubstr("rename it to champions.yaml")));
  fs::rename(path("problem.yaml"), path("problem.yml"));
  EXPECT_THAT([&] { return load_problem(find_problem(folder_.path())); },
              ThrowsMessage<UsageError>(HasSubstr("rename it to problem.yaml")));
}

TEST_F(Folder, OutputTakesItsOwnToleranceAndElseTheSharedOne) {
  make(true);
  const std::string yaml =
      replace_all(read_text(path("problem.yaml")), "outputs:", "outputs:\n  loss: {type: f32, dims: []}");
  write("problem.yaml", replace_all(yaml, "atol: 1.0e-6", "atol: 1.0e-6, loss: {rtol: 0.5}"));
  EXPECT_THAT(describe_tolerance(load()), testing::AllOf(HasSubstr("loss must be within 1e-06 + 0.5 *"),
                                                         HasSubstr("out must be within 1e-06 + 1e-05 *")));
  write("problem.yaml", replace_all(yaml, "atol: 1.0e-6", "los: {rtol: 0.5}"));
  EXPECT_THAT([&] { return load(); }, ThrowsMessage<UsageError>(HasSubstr("\"loss\"")));
}

}  // namespace
}  // namespace hone::test
