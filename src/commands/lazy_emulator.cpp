#include "commands/lazy_emulator.h"

#include "support/error.h"
#include "support/sandbox.h"

namespace hone {

DraftTester& LazyEmulator::operator()() {
  const std::lock_guard lock(mutex_);
  if (!opened_) {
    Settings settings = project_.settings();
    if (!sandbox_available() && !settings.allow_unsandboxed) throw Error("this machine has no sandbox for it");
    settings.evaluator = "emulator";
    settings.workers.clear();
    settings.accuracy = project_.accuracy();
    opened_ = open_worker_evaluator(project_.problem(), settings, project_.runs() / "cache");
  }
  return opened_->tester();
}

}  // namespace hone
