#include "judge/draft_compiler.h"

#include <fmt/core.h>

#include "judge/examination.h"
#include "judge/offline_builder.h"
#include "support/error.h"

namespace hone {
namespace {

class OfflineCompiler : public DraftCompiler {
 public:
  OfflineCompiler(const Problem& problem, const DeviceInfo& device, const Limits& limits, const fs::path& cache_folder)
      : problem_(problem),
        builder_(problem, device, {.architecture = device.architecture(), .runs = !device.emulated}, cache_folder,
                 limits) {}

  Compilation compile(const Candidate& draft, const Shape& shape, bool with_listings) override {
    if (const std::string objection = problem_.contract.objection(shape); !objection.empty()) {
      throw Fault(Outcome::inconclusive,
                  fmt::format("{} has no shape {}: {}", problem_.name, to_string(shape), objection));
    }
    require_fit_for_board(problem_, draft);
    const std::optional<Build> build = builder_.build(draft, shape);
    if (!build) throw declined(to_string(shape));

    Compilation compilation{build->log};
    for (const CompiledKernel& kernel : build->program.kernels) compilation.kernels.push_back(kernel.usage);
    try {
      if (with_listings) compilation.listings = listings(build->program);
    } catch (const Fault& fault) {
      compilation.why_no_listings = fault.what();
    } catch (const Error& error) {
      compilation.why_no_listings = error.what();
    }
    return compilation;
  }

 private:
  [[nodiscard]] std::vector<Compilation::Listing> listings(const Program& program) const {
    std::vector<Compilation::Listing> listings;
    for (const CompiledKernel& kernel : program.kernels) {
      listings.push_back({kernel.usage.name});
      for (Instruction& instruction : builder_.compiler().disassemble(program, kernel))
        listings.back().instructions.push_back(std::move(instruction.text));
    }
    return listings;
  }

  const Problem& problem_;
  OfflineBuilder builder_;
};

}  // namespace

std::unique_ptr<DraftCompiler> open_draft_compiler(const Problem& problem, const DeviceInfo& device,
                                                   const Settings& settings, const fs::path& cache_folder) {
  return std::make_unique<OfflineCompiler>(problem, device, settings.limits, cache_folder);
}

}  // namespace hone
