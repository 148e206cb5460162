#include "compile/job.h"

#include <fcntl.h>
#include <nvrtc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "compile/ptx.h"
#include "compile/toolkit.h"
#include "core/outcome.h"
#include "support/error.h"
#include "support/process.h"
#include "support/sandbox.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kLogLimit = 32 << 10;
constexpr int kTries = 3;

// The parts of a request. The names and contents of the headers follow.
enum Part { kTool, kFolder, kMemory, kReadable, kSource, kOptions, kKernels, kHeaders };

struct Nvrtc {
  SharedLibrary library = load_cuda_library("nvrtc");
  HONE_IMPORT(library, nvrtcCreateProgram);
  HONE_IMPORT(library, nvrtcAddNameExpression);
  HONE_IMPORT(library, nvrtcCompileProgram);
  HONE_IMPORT(library, nvrtcGetErrorString);
  HONE_IMPORT(library, nvrtcGetProgramLogSize);
  HONE_IMPORT(library, nvrtcGetProgramLog);
  HONE_IMPORT(library, nvrtcGetCUBINSize);
  HONE_IMPORT(library, nvrtcGetCUBIN);
  HONE_IMPORT(library, nvrtcGetPTXSize);
  HONE_IMPORT(library, nvrtcGetPTX);
  HONE_IMPORT(library, nvrtcGetLoweredName);
};

Product compile_with_nvrtc(const Nvrtc& api, const Message& request) {
  std::vector<const char*> names;
  std::vector<const char*> contents;
  for (size_t i = kHeaders; i < request.size(); ++i)
    ((i - kHeaders) % 2 == 0 ? names : contents).push_back(request[i].c_str());
  nvrtcProgram program = nullptr;  // lives as long as this process
  api.nvrtcCreateProgram(&program, request[kSource].c_str(), "candidate.cu", static_cast<int>(names.size()),
                         contents.data(), names.data());
  const std::vector<std::string> kernels = split_lines(request[kKernels]);
  for (const std::string& kernel : kernels) api.nvrtcAddNameExpression(program, kernel.c_str());

  const std::vector<std::string> options = split_lines(request[kOptions]);
  std::vector<const char*> flags;
  flags.reserve(options.size());
  for (const std::string& option : options) flags.push_back(option.c_str());
  const nvrtcResult result = api.nvrtcCompileProgram(program, static_cast<int>(flags.size()), flags.data());

  Product product;
  size_t size = 0;
  api.nvrtcGetProgramLogSize(program, &size);
  product.log.resize(size);
  api.nvrtcGetProgramLog(program, product.log.data());
  std::erase(product.log, '\0');
  if (result == NVRTC_ERROR_INVALID_OPTION || result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) {
    throw Error("{}: {}", api.nvrtcGetErrorString(result), product.log);
  }
  if (result != NVRTC_SUCCESS) return product;

  api.nvrtcGetCUBINSize(program, &size);
  product.image.resize(size);
  api.nvrtcGetCUBIN(program, product.image.data());
  for (const std::string& kernel : kernels) {
    const char* symbol = "";
    api.nvrtcGetLoweredName(program, kernel.c_str(), &symbol);
    product.symbols.emplace_back(symbol);
  }
  api.nvrtcGetPTXSize(program, &size);
  std::string ptx(size, '\0');
  api.nvrtcGetPTX(program, ptx.data());
  product.waiting = functions_that_reach(ptx, "griddepcontrol.wait");
  return product;
}

// The sandbox refuses a path outside the folder too, where there is one.
void write_below(const fs::path& path, const std::string& content) {
  if (path.is_absolute() || std::ranges::count(path, fs::path("..")) > 0) {
    throw Error(R"(the header "{}" would lie outside the compiler's folder)", path.string());
  }
  std::error_code failed;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), failed);
  if (failed || !(std::ofstream(path) << content << std::flush)) {
    throw Error(R"(cannot write "{}" in {}; is that disk full?)", path.string(), fs::current_path().string());
  }
}

Product compile_for_host(const Message& request) {
  const fs::path source = fs::path(kSourceFolder) / "unit.cpp";
  for (size_t i = kHeaders; i + 1 < request.size(); i += 2) write_below(request[i], request[i + 1]);
  write_below(source, request[kSource]);
  std::vector<std::string> command = split_lines(request[kOptions]);
  // The source stands before the libraries, or the linker would find no use for them.
  command.insert(command.begin() + 1,
                 {source, "-ounit.so", "-fdebug-prefix-map=" + fs::current_path().string() + "=."});
  const Finished finished = run_program(command);
  return {finished.status == 0 ? read_bytes("unit.so", 256 * kMiB) : "", finished.output};
}

// Through a file, since a listing can take megabytes.
Product run_disassembler(const Message& request) {
  write_below("unit.cubin", request[kSource]);
  std::vector<std::string> command = split_lines(request[kOptions]);
  command.emplace_back("unit.cubin");
  const Descriptor listing(open("listing", O_RDWR | O_CREAT, 0600));
  const int status = wait_for_program(start_program(command, {STDIN_FILENO, listing.get(), listing.get()}));
  std::string text = read_bytes("listing", 256 * kMiB);
  return status == 0 ? Product{std::move(text)} : Product{"", std::move(text)};
}

Product compile_confined(const Message& request) {
  const fs::path folder = request[kFolder];
  fs::current_path(folder);
  setpriority(PRIO_PROCESS, 0, 10);  // the worker that is timing comes first
  cap_resources(std::stoull(request[kMemory]));
  Sandbox sandbox{.readable = cuda_include_folders(), .writable = {folder}, .may_start_programs = true};
  if (const auto tool = static_cast<CompileTool>(std::stoi(request[kTool])); tool != CompileTool::nvrtc) {
    for (const std::string& path : split_lines(request[kReadable])) sandbox.readable.emplace_back(path);
    enter_sandbox(sandbox);
    return tool == CompileTool::host ? compile_for_host(request) : run_disassembler(request);
  }
  const Nvrtc api;
  for (const fs::path& libraries : cuda_library_folders()) sandbox.readable.push_back(libraries);
  enter_sandbox(sandbox);
  return compile_with_nvrtc(api, request);
}

// Nothing if the child was killed from outside.
std::optional<Product> run_child(const Job& job, const Limits& limits) {
  const TempDir folder;
  std::string readable = job.tool == CompileTool::disassembler ? job.options.front() : "";
  if (job.tool == CompileTool::host) {
    for (const fs::path& path : host_compiler_paths()) readable += path.string() + "\n";
  }
  Message request{std::to_string(static_cast<int>(job.tool)),
                  folder.path(),
                  std::to_string(limits.memory_bytes),
                  readable,
                  job.source,
                  join(job.options, "\n"),
                  join(job.kernels, "\n")};
  for (const auto& [name, content] : job.headers) request.insert(request.end(), {name, content});

  Environment environment = scrubbed_environment();
  environment["TMPDIR"] = folder.path();
  std::string& search_path = environment["LD_LIBRARY_PATH"];  // NVRTC loads its builtins by name
  for (const fs::path& libraries : cuda_library_folders())
    search_path += (search_path.empty() ? "" : ":") + libraries.string();

  Child child(internal_command("compile"), environment);
  try {
    child.channel().send(request, limits.compile);
    std::optional<Message> reply = child.channel().receive(limits.compile);
    if (!reply) {
      const ChildExit ending = child.end();
      if (ending.was_killed) return std::nullopt;
      throw Fault(Outcome::compile_error, fmt::format("the compiler died ({})", ending.description),
                  child.take_output(), Cause::compile_limit);
    }
    if (reply->size() == 1) throw Error("cannot compile: {}", reply->front());
    return Product{std::move(reply->at(0)), clip(normalize_text(reply->at(1)), kLogLimit), split_lines(reply->at(2)),
                   split_lines(reply->at(3))};
  } catch (const TimedOut&) {
    throw Fault(Outcome::timeout,
                fmt::format("compiling took over {:g} s (limits.compile_seconds); unroll less", limits.compile.count()),
                "", Cause::compile_limit);
  }
}

}  // namespace

Product run_job(const Job& job, const Limits& limits) {
  for (int tries = 0; tries < kTries; ++tries) {
    if (std::optional<Product> product = run_child(job, limits)) return std::move(*product);
  }
  throw Fault(Outcome::inconclusive, "the compiler was killed again and again; is the machine short of memory?");
}

int serve_compile() {
  Channel parent = parent_channel();
  const std::optional<Message> request = parent.receive();
  if (!request) return 1;
  die_with_parent();
  try {
    const Product product = compile_confined(*request);
    parent.send({product.image, product.log, join(product.symbols, "\n"), join(product.waiting, "\n")});
  } catch (const Error& error) {
    parent.send({error.what()});
  }
  return 0;
}

}  // namespace hone
