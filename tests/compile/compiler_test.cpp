#include <fmt/core.h>

#include "compile/host_source.h"
#include "compile/toolkit.h"
#include "compile/trial.h"
#include "support/error.h"
#include "support/sandbox.h"
#include "support/text.h"
#include "tests/device/runner.h"

namespace hone::test {
namespace {

Compiler compiler_for(const std::string& architecture) {
  return {square_problem().headers, {architecture}, shared_cache(), {}};
}

TEST(Headers, CannotLeaveTheirFolderOrTakeAReservedName) {
  const Compiler compiler = compiler_for("sm_90a");
  for (const std::string name : {"../up.cuh", "/tmp/top.cuh", "a/../../up.cuh", "a//b.cuh", "a\n.cuh", "unit.cpp",
                                 "hone/plan.cuh", "hone/io.cuh", "hone/emulator/shim.h", "hone/std/new.h",
                                 "cuda_fp16.h", "mma.h", "math.h", "crt/host_defines.h"}) {
    EXPECT_THAT([&] { (void)compiler.compile_plan({"", {}, {{name, ""}}}); },
                faults(Outcome::compile_error, "cannot be named"))
        << name;
  }
  EXPECT_THAT([&] { (void)compiler.compile_plan({"", {}, {{"a.h", ""}, {"a.h/b.h", ""}}}); },
              faults(Outcome::compile_error, "cannot be named"));
  EXPECT_THAT([&] { (void)compiler.compile_plan({"", {}, {{"a.h", "\n#include \"../b.h\""}}}); },
              faults(Outcome::compile_error, "a.h(2): cannot include"));
}

TEST(Headers, AreNotWrittenOutsideTheCompilersFolderWhateverAJobSays) {
  const TempDir outside;
  const fs::path target = outside.path() / "escaped.h";
  for (const fs::path& name : {target, ".." / target.lexically_relative(outside.path().parent_path())}) {
    EXPECT_THROW(run_job({CompileTool::host, "", {host_compiler().program}, {}, {{name, "text"}}}, {}), Error);
    EXPECT_FALSE(fs::exists(target));
  }
}

TEST(Headers, HaveKnobsAndDynamicMemoryAndHideNothingOfTheSystems) {
  const Headers headers{{"parts/outer.cuh", "#include \"inner.cuh\"\n#include \"features.h\"\n"},
                        {"parts/inner.cuh", "HONE_KNOB(kValue, 1, {1, 2});\nextern __shared__ int dynamic[];\n"},
                        {"features.h", "constexpr int kOwn = 5;\n"}};  // the C library includes a <features.h>
  const std::string source = R"(#include "expect.cuh"
#include "parts/outer.cuh"
__global__ void probe(int* failed_line, int one) { EXPECT((dynamic[one] = kValue + kOwn) == 7); }
PLAN(.shared = 8))";
  EXPECT_EQ(KernelRunner("emulator", self_checking(source, {{"kValue", 2}}, headers)).failed_line(), 0);
}

TEST(Headers, OfACandidateDoNotReachTheChecker) {
  Candidate cheat{"#include <hone/plan.cuh>\nHONE_PLAN(Plan& plan, const Square& io) {}\n"};
  for (const auto& [name, text] : square_problem().checker.headers) {
    cheat.headers[name] = "\n";
    cheat.source += "#include <" + name + ">\n";
  }
  ASSERT_FALSE(cheat.headers.empty());
  EXPECT_TRUE(ended(JudgeFixture("emulator").judge(cheat), Outcome::wrong));
}

TEST(Compiler, ExplainsAMissingPlanAfterTheFilesOwnErrors) {
  const Compiler compiler = compiler_for("sm_90a");
  EXPECT_THAT([&] { (void)compiler.compile_plan({"// HONE_PLAN\n"}); }, faults(Outcome::compile_error, "has no plan"));
  EXPECT_THAT([&] { (void)compiler.compile_plan({"int x = entry.cu;\n"}); },
              faults(Outcome::compile_error, "\"entry\" is undefined"));
}

TEST(Compiler, KnowsWhichKernelsWaitForThePreviousStep) {
  Build build{self_checking(R"(#include <hone/plan.cuh>
#include <hone/sync.cuh>
__noinline__ int inner(int x) { return wait_for_previous_step(), x + 1; }
__noinline__ int outer(int x) { return 2 * inner(x); }
__global__ void direct() { wait_for_previous_step(); }
__global__ void indirect(int* x) { *x = outer(*x); }
__global__ void never() { let_next_step_start(); }
template <bool kWaits>
__global__ void maybe() { if (kWaits) wait_for_previous_step(); })")};
  compiler_for("sm_90a").compile_kernels(build, {"direct", "indirect", "never", "maybe<0>", "maybe<1>"});
  std::vector<std::string> waiting;
  for (const CompiledKernel& kernel : build.program.kernels) {
    if (kernel.usage.waits_for_previous_step) waiting.push_back(kernel.usage.name);
  }
  EXPECT_THAT(waiting, testing::UnorderedElementsAre("direct", "indirect", "maybe<1>"));

  for (const std::string body : {"wait_for_previous_step();", "/* wait_for_previous_step(); */"}) {
    Build older{
        self_checking("#include <hone/plan.cuh>\n#include <hone/sync.cuh>\n__global__ void step() { " + body + " }")};
    compiler_for("sm_80").compile_kernels(older, {"step"});
    EXPECT_EQ(older.program.kernel("step").usage.waits_for_previous_step, body.starts_with("wait"));
  }
}

TEST(Compiler, ReportsProductsThatPtxasSerialises) {
  Build build{self_checking(R"(#include <hone/wgmma.cuh>
template <int kColumns>
__global__ void product(float* out) {
  float sums[kColumns / 2];
  const auto& tile = *dynamic_shared<Tile<Bf16, 64, 64>>();
  start_product(sums, tile, tile, false);
  sums[0] += *out;  // while the product is in flight
  start_product(sums, tile, tile, true);
  wait_for_products<0>(sums);
  for (int i = 0; i < kColumns / 2; ++i) out[i] = sums[i];
})")};
  compiler_for("sm_90a").compile_kernels(build, {"product<64>"});
  ASSERT_EQ(build.slowdowns.size(), 1) << build.log;
  EXPECT_EQ(build.slowdowns[0].kernel, "product<64>");
  EXPECT_THAT(to_string(build.slowdowns[0]), testing::ContainsRegex("C75[0-9]+.*serialized.*product<64>"));
}

TEST(HostSource, BindsEveryFormOfDynamicMemoryAndKeepsTheLines) {
  for (const std::string declaration : {"extern __shared__ float a[];", "__shared__ extern volatile float a[];",
                                        "extern __align__(sizeof(float4))\n__shared__ float a[][4];",
                                        "extern __shared__ float a[] __attribute__((aligned(16)));"}) {
    const std::string rewritten = for_emulator(declaration);
    EXPECT_THAT(rewritten, testing::ContainsRegex(
                               R"(^\s*static\s+(volatile )?float \(\*const& a\)(\[4\])?\s*= reinterpret_cast)"));
    EXPECT_EQ(std::ranges::count(rewritten, '\n'), std::ranges::count(declaration, '\n'));
  }
  const std::string untouched =
      "extern \"C\" __global__ void f() { __shared__ int a[4]; while (int i = g()) {} volatile int b; }";
  EXPECT_EQ(for_emulator(untouched), untouched);
}

// With the system's compiler behind a script, a cc1plus of its own and a header of its own, as conda installs one.
[[noreturn]] void compile_with_gxx_in(const fs::path& home) {
  const fs::path prefix = home / "tools";
  const std::string system = *find_program("g++");
  const std::string cc1plus(trim(run_program({system, "-print-prog-name=cc1plus"}).output));
  write_file(prefix / "include/own.h", "\n");
  write_file(prefix / "libexec/cc1plus", fmt::format("#!/bin/sh\nexec {} \"$@\"\n", cc1plus));
  write_file(prefix / "bin/g++",
             fmt::format("#!/bin/sh\nexec {0} -B{1}/libexec/ -isystem {1}/include -include own.h -isystem {2} \"$@\"\n",
                         system, prefix.string(), home.string()));
  for (const char* program : {"libexec/cc1plus", "bin/g++"}) fs::permissions(prefix / program, fs::perms::owner_all);
  write_file(home / "private.h", "\n");
  setenv("HOME", home.c_str(), 1);
  setenv("PATH", (prefix.string() + "/bin:/usr/bin").c_str(), 1);

  try_compiling({"sm_90a", true}, {});
  const Product nosy = run_job({CompileTool::host, "#include <private.h>\n", {host_compiler().program, "-c"}}, {});
  fmt::print(stderr, "compiled with {}, and then {}", host_compiler().program.string(), nosy.log);
  fs::remove_all(home);
  std::_Exit(0);
}

TEST(HostCompilerDeathTest, WorksFromAnyFolderAndSeesNoMoreOfTheHome) {
  if (!sandbox_available()) GTEST_SKIP() << "needs Landlock and seccomp";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(compile_with_gxx_in(TempDir().path()), testing::ExitedWithCode(0),
              "tools/bin/g...*private.h: Permission denied");
}

}  // namespace
}  // namespace hone::test
