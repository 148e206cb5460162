#pragma once

#include <string>

#include "board/submitter.h"

namespace hone::cli {

// The verdict, and the board's times beside hone's.
std::string submission_text(const Submission& submission);

}  // namespace hone::cli
