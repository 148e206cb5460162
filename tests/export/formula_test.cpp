#include "core/formula.h"

#include <gmock/gmock.h>

#include "core/contract.h"
#include "problem/io_header.h"
#include "support/error.h"

namespace hone::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

Contract with_input(const std::vector<Formula>& sizes) {
  return {.dims = {"m", "n"}, .inputs = {{"x", Element::f32, sizes}}};
}

int64_t size_of(const Formula& formula, int64_t m, int64_t n) {
  const Contract contract = with_input({formula});
  return contract.sizes(contract.inputs[0], {{m, n}}).at(0);
}

TEST(Formulas, FollowTheUsualRulesOfArithmetic) {
  const std::map<Formula, int64_t> at_3_and_130{
      {"(n + 1) * 2", 262},  {"n - m - 1", 126},         {"n + -1 * m + 1", 128},     {"-(m - n)", 127},
      {"min(m, n)", 3},      {"max(m, n, 200)", 200},    {"floor(n / 128)", 1},       {"ceil(n / 128)", 2},
      {"ceil(n / 65)", 2},   {"n + floor(-m / 2)", 128}, {"n + ceil(m / -2)", 129},   {"floor(1 / 49 * 49)", 1},
      {"ceil(0.1 * n)", 13}, {"n / 5 / 2", 13},          {"1e+2+.5*n", 165},          {"25e-1 * n", 325},
      {" n\t*\n m ", 390},   {"n * (n + 1) / 2", 8515},  {"max(1 / 2, 2 / 3) * m", 2}};
  for (const auto& [formula, size] : at_3_and_130) EXPECT_EQ(size_of(formula, 3, 130), size) << formula;
}

TEST(Formulas, SizeThatIsNotWholeIsRefusedAndNeverRounded) {
  EXPECT_EQ(with_input({"n / 2"}).objection({{1, 4}}), "");
  EXPECT_THAT(with_input({"n / 2"}).objection({{1, 5}}), HasSubstr("floor(n / 2) or ceil(n / 2)"));
  EXPECT_THAT([] { size_of("n / 128", 1, 130); }, ThrowsMessage<UsageError>(HasSubstr("65/64")));
  EXPECT_THAT(with_input({"n / (m - 1)"}).objection({{1, 4}}), HasSubstr("divides by zero"));
  EXPECT_THAT(with_input({"m - n"}).objection({{1, 4}}), HasSubstr("empty"));
  EXPECT_THAT(with_input({"n * n * n * n"}).objection({{1, 1 << 16}}), HasSubstr("too large"));
}

TEST(Formulas, FlopsAreRealAndMayPass64Bits) {
  EXPECT_DOUBLE_EQ(with_input({}).evaluate("4 / 3 * m * n * n * n", {{1, 2}}), 32.0 / 3);
  EXPECT_DOUBLE_EQ(with_input({}).evaluate("1e30 * n - m", {{1, 2}}), 2e30);
}

TEST(Formulas, MistakesAreNamed) {
  const std::map<Formula, std::string> causes{{"2 *\u00a0n", "no-break space"},
                                              {"2 \u00d7 n", "not ASCII"},
                                              {"nn + 1", R"("nn", which is neither a number nor a dimension)"},
                                              {"2n", "needs its *"},
                                              {"m n", R"(needs one of + - * / before "n")"},
                                              {"n ** 2", "n * n"},
                                              {"n ^ 2", "n * n"},
                                              {"n // 2", "floor(n / 2)"},
                                              {"(n + 1", "needs a )"},
                                              {"n + 1)", "closes nothing"},
                                              {"min(m", "put quotes around"},
                                              {"min(m)", "two values or more"},
                                              {"ceil(n, 2)", "one value"},
                                              {"sqrt(n)", "the functions are"},
                                              {"1e999", "not a number"},
                                              {"n +", "ends where"},
                                              {"", "ends where"},
                                              {std::string(40, '(') + "n" + std::string(40, ')'), "32 levels"},
                                              {std::string(900, '-') + "n", "32 levels"},
                                              {std::string(1 << 20, '('), "1000 characters"}};
  for (const auto& cause : causes) {
    EXPECT_THAT([&] { size_of(cause.first, 1, 1); }, ThrowsMessage<UsageError>(HasSubstr(cause.second)));
  }
}

TEST(Formulas, DimensionsAreFoundExactlyFromSizes) {
  for (const char* formula : {"n / 32", "2 * n + 1", "5000 - n", "n * n", "n * (n - 1) / 2", "m * n", "n - m + 1",
                              "ceil(m / 2) * n", "n * n * n / 4"}) {
    const Contract contract = with_input({formula, "m"});
    EXPECT_THAT(contract.arguments(), IsEmpty()) << formula;
    EXPECT_THAT(contract.shape_of({{size_of(formula, 3, 1024), 3}}).dims, ElementsAre(3, 1024)) << formula;
  }
  EXPECT_THROW(static_cast<void>(with_input({"m", "2 * n"}).shape_of({{3, 11}})), UsageError);
  EXPECT_THROW(static_cast<void>(with_input({"m", "m * n"}).shape_of({{0, 0}})), UsageError);
  EXPECT_THROW(static_cast<void>(with_input({"m", "n"}).shape_of({{3}})), UsageError);
}

TEST(Formulas, DimensionThatSizesDoNotTellIsAnArgument) {
  for (const char* formula : {"floor(n / 32)", "ceil(n / 32)", "min(m, n)", "64 / n", "(n - 3) * (n - 3)", "7"}) {
    EXPECT_THAT(with_input({"m", formula}).arguments(), ElementsAre("n")) << formula;
  }
  EXPECT_THAT(with_input({"ceil(n / 32)", "m", "n"}).arguments(), IsEmpty());
  EXPECT_THAT(with_input({"m * n"}).arguments(), ElementsAre("m"));
  EXPECT_THAT(with_input({"m * n"}).shape_of({{12}}, {{"m", 3}}).dims, ElementsAre(3, 4));
  EXPECT_THROW(static_cast<void>(with_input({"m * n"}).shape_of({{12}})), UsageError);
}

TEST(Formulas, StayCommentsInTheGeneratedHeader) {
  EXPECT_THAT(make_io_header("Io", with_input({"ceil(n\n/ 2)"})), HasSubstr("// ceil(n / 2)\n"));
}

}  // namespace
}  // namespace hone::test
