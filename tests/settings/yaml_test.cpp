#include "settings/yaml.h"

#include <gmock/gmock.h>

#include "support/text.h"

namespace hone::test {
namespace {

using testing::HasSubstr;

Yaml load(const std::string& text, const std::vector<std::string>& overrides = {}) {
  const TempDir folder;
  write_file(folder.path() / "a.yaml", text);
  return Yaml::load(folder.path() / "a.yaml", overrides);
}

std::string complaint(const std::string& text) {
  try {
    return "accepted: " + load(text).json();
  } catch (const UsageError& error) {
    return error.what();
  }
}

TEST(Yaml, StrayPunctuationNamesItsLine) {
  EXPECT_THAT(complaint("# mine\n{\"problem\": \"op\"},\n"), HasSubstr("a.yaml:2: "));
  EXPECT_THAT(complaint("a: 1\n,\n"), HasSubstr("a.yaml:2: "));
  EXPECT_THAT(complaint("a: [1,\nb: 2\n"), HasSubstr("from line 1"));
  EXPECT_THAT(complaint("a:\n\tb: 2\n"), HasSubstr("not tabs"));
  EXPECT_THAT(complaint("a: 1\nb: \x01\n"), HasSubstr("a.yaml:2: "));
  EXPECT_THAT(complaint("a: 1\na: 2\n"), HasSubstr(R"(a.yaml:2: "a" is set twice)"));
  EXPECT_THAT(complaint("a: 1\n---\nb: 2\n"), HasSubstr("several YAML documents"));
}

TEST(Yaml, AliasesCanNeitherLoopNorExplode) {
  EXPECT_THAT(complaint("extra: &e {a: *e}\n"), HasSubstr("a.yaml:1: the alias *e"));
  std::string wide = "a0: &a0 [x, x]\n", deep = "a0: &a0 [x]\n";
  for (int i = 1; i < 100; ++i) {
    wide += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", i, i - 1);
    deep += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(complaint(wide), HasSubstr("over the limit"));
  EXPECT_THAT(complaint(deep), HasSubstr("nested over 64 deep"));
  EXPECT_THAT(complaint(std::string(500'000, '[')), HasSubstr("nested over 64 deep"));
  EXPECT_THAT(complaint("a: &a " + std::string(900'000, 'x') + "\nb: [*a, *a, *a, *a, *a]"),
              HasSubstr("over the limit"));
}

TEST(Yaml, MergeKeysGiveWayToOwnKeysAndToEarlierBases) {
  const Yaml yaml = load("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: {<<: *b}\n");
  EXPECT_EQ(yaml["c"].json(), R"({"y":1,"z":2,"x":3})");
  EXPECT_EQ(yaml["d"].json(), R"({"y":2,"z":2})");
  EXPECT_THAT(complaint("a: {<<: 3}"), HasSubstr("`<<` takes"));
}

TEST(Yaml, OverrideLeavesOtherUsesOfAnAnchorAlone) {
  EXPECT_EQ(load("a: &a {x: 1}\nb: *a\n", {"b.x=2", "c.0=a: b"}).json(), R"({"a":{"x":1},"b":{"x":2},"c":["a: b"]})");
}

TEST(Yaml, TextAsPeopleSaveItGivesTheCleanResult) {
  const std::string clean = load("budget:\n  usd: 5\nurl: {a: http://h:80/v1?b=c}\n").json();
  EXPECT_EQ(clean, R"({"budget":{"usd":5},"url":{"a":"http://h:80/v1?b=c"}})");
  EXPECT_EQ(load("budget:\n\u00A0\u00A0usd:\u00A05\nurl: {a: http://h:80/v1?b=c}\n").json(), clean);
  EXPECT_EQ(load("\xEF\xBB\xBF---\r\nbudget: {usd: 5}\r\nurl: {a: 'http://h:80/v1?b=c'}\r\n...\r\n").json(), clean);
  EXPECT_EQ(load("{\n\t\"budget\":{\"usd\":5},\n\t\"url\": {\"a\": \"http://h:80/v1?b=c\"}\n}").json(), clean);
}

}  // namespace
}  // namespace hone::test
