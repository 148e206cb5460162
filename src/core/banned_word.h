#pragma once

#include <string>
#include <string_view>

namespace hone {

// GPU MODE's boards allow no work off the default CUDA stream, and so refuse any file that holds "stream", in any case
// and even in a comment. hone never respells the word: comments that hold it are left out, and code that does is
// refused.
bool has_banned_word(std::string_view text);

// Throws a compile_error Fault that names `file`, the line and the name or literal that holds the word.
void refuse_banned_word(std::string_view source, const std::string& file);

std::string without_banned_comments(std::string_view source);

}  // namespace hone
