#include "commands/lessons.h"

namespace hone {

std::vector<Lesson> lessons(const Project& project, const LessonsRequest& request) {
  const std::unique_ptr<Ledger> ledger = project.read_ledger();
  if (request.forget) ledger->forget_lesson(*request.forget);
  return ledger->lessons();
}

}  // namespace hone
