#pragma once

#include <string>

namespace hone {

// The modules under runtime/ as the opening of one Python file. Boards ban what `with_function` adds.
std::string runtime_text(bool with_function);

}  // namespace hone
