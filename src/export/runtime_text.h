#pragma once

#include <string>

namespace hone {

// The modules under runtime/ as the opening of one Python file. Boards ban what any other file gets.
std::string runtime_text(bool for_board, bool for_module);

// The C++ that a board's file compiles where it runs.
std::string launcher_source();

// A file of runtime/, by its name without ".py".
std::string runtime_module(const std::string& name);

}  // namespace hone
