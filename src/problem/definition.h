#pragma once

#include "core/problem.h"
#include "settings/yaml.h"

namespace hone {

// What a problem.yaml says without naming a file: the tensors, the cases, the calling convention and the board.
void read_definition(const Yaml& yaml, Problem& problem);

// Throws a UsageError at `place` if the text is no shape of the problem.
Shape read_shape(const Yaml& place, const std::string& text, const Contract& contract);

}  // namespace hone
