#pragma once

#include <map>

#include "commands/kernel_selection.h"
#include "export/card_check.h"

namespace hone {

struct ExportRequest {
  std::optional<fs::path> file;      // nothing: only return the text
  std::optional<AttemptId> attempt;  // in place of the champions
  bool for_board = true;             // where the problem or the settings name one
  bool check_cards = false;          // also compile for each of the boards' cards
  bool force = false;                // replace the file whatever it holds
};

struct ExportResult {
  std::string text;
  std::string accuracy;
  std::string function;  // what it defines beside custom_kernel; empty in a board's file
  KernelSelection selection;
  std::map<std::string, std::vector<Routing>> cards;
};

// Writes the kernels as one Python file. One that is not for a board gets the tier for a user's own data.
ExportResult export_kernels(Project& project, const ExportRequest& request);

// Compiles what each benchmark shape needs on `card`. Throws Error if a shape is left without a kernel.
std::vector<Routing> compile_for_card(Project& project, const std::vector<Route>& routes, const std::string& card);

}  // namespace hone
