#include "commands/history.h"

#include <algorithm>

namespace hone {

HistoryResult history(const Project& project, const Search& wanted) {
  std::unique_ptr<Ledger> ledger = project.read_ledger();
  if (wanted.run) static_cast<void>(ledger->run(*wanted.run));
  Found found = ledger->search(wanted);
  std::ranges::reverse(found.ids);
  return {std::move(found.ids), found.total, ledger->bench_ids().empty(), std::move(ledger)};
}

}  // namespace hone
