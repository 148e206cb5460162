#include "commands/lazy_compiler.h"

#include "judge/draft_compiler.h"
#include "support/error.h"
#include "support/sandbox.h"

namespace hone {

Compilation LazyCompiler::compile(const Candidate& draft, const Shape& shape, bool with_listings) {
  if (!sandbox_available() && !project_.settings().allow_unsandboxed)
    throw Error("this machine has no sandbox for the draft's plan, so it cannot compile without the device.");
  {
    const std::lock_guard lock(mutex_);
    if (!opened_)
      opened_ = open_draft_compiler(project_.problem(), device_, project_.settings(), project_.runs() / "cache");
  }
  return opened_->compile(draft, shape, with_listings);
}

}  // namespace hone
