#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/program.h"

namespace hone {

// The registers, spills and shared memory that ptxas reports for `symbol`.
KernelUsage read_usage(std::string_view log, const std::string& symbol, const std::string& name);

// A warning of ptxas that a kernel runs slower than it is written to, as when it has serialised wgmma instructions.
struct Slowdown {
  std::string code;    // such as "C7515", or empty
  std::string kernel;  // with its template arguments, or empty if ptxas names none
  std::string text;

  bool operator==(const Slowdown&) const = default;
};

// `symbols` are those of `kernels`, in their order.
std::vector<Slowdown> read_slowdowns(std::string_view log, const std::vector<std::string>& symbols,
                                     const std::vector<std::string>& kernels);

std::string to_string(const Slowdown& slowdown);  // one line

std::string without_usage(std::string_view log);  // only the warnings and errors

std::string first_error(std::string_view log);

}  // namespace hone
