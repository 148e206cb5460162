#include "commands/note.h"

#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kNoteLimit = 8 << 10;

}  // namespace

NoteResult note(Project& project, const NoteRequest& request) {
  std::optional<Note> added = request.note;
  if (added) {
    added->text = without_secrets(std::string(trim(normalize_text(added->text))));
    if (added->text.empty()) throw UsageError("the note is empty; `hone note --clear` withdraws notes");
    if (added->text.size() > kNoteLimit)
      throw UsageError("a note can have {} KiB; longer advice belongs in notes.md", kNoteLimit >> 10);
  }
  const std::string& problem = project.problem().name;
  const std::unique_ptr<Ledger> ledger =
      project.open_ledger(added || request.clear ? Ledger::Access::write : Ledger::Access::read);
  if (request.clear) ledger->add_note(problem, {});
  if (added) ledger->add_note(problem, *added);
  return {ledger->notes(problem)};
}

}  // namespace hone
