#pragma once

#include <string>

namespace hone {

// The modules under runtime/ as the opening of one Python file. Boards ban what any other file gets.
// A file `for_module` also has what a drop-in needs.
std::string runtime_text(bool for_board, bool for_module);

// The C++ that a board's file compiles where it runs.
std::string launcher_source();

// A file of runtime/, or one of the two for drop-ins in problem/hone_import/, by its name without ".py".
std::string runtime_module(const std::string& name);

}  // namespace hone
