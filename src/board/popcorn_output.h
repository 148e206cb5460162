#pragma once

#include "core/submission.h"

namespace hone {

// What `popcorn submit` has printed, in either of its generations. `status` is nothing while it runs. The state is
// `accepted` if the board has the file and the output holds no verdict, and `sending` if even that is unknown.
BoardReport read_popcorn_output(std::optional<int> status, const std::string& out, const std::string& err);

// What `popcorn submissions show` has printed. Nothing if that is no submission.
std::optional<BoardReport> read_popcorn_listing(const std::string& out);

// The server's JSON for one submission, which has the exact times. Nothing if that is no submission.
std::optional<BoardReport> read_board_record(const std::string& text);

}  // namespace hone
