#include "support/npy.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "support/error.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// The text between `open` and `close` that follows a key of the header's dictionary.
std::optional<std::string_view> header_value(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(key);
  const size_t colon = header.find(':', at);
  if (at == std::string_view::npos || colon == std::string_view::npos) return std::nullopt;
  const std::string_view value = trim(header.substr(colon + 1));
  const size_t end = value.find(close, 1);
  if (!value.starts_with(open) || end == std::string_view::npos) return std::nullopt;
  return value.substr(1, end - 1);
}

std::string to_c_order(const std::string& data, const std::vector<int64_t>& dims, size_t width) {
  std::string ordered(data.size(), '\0');
  std::vector<int64_t> index(dims.size());
  for (size_t from = 0; from < data.size(); from += width) {
    int64_t to = 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) to = to * dims[axis] + index[axis];
    std::memcpy(&ordered[static_cast<size_t>(to) * width], &data[from], width);
    for (size_t axis = 0; axis < dims.size() && ++index[axis] == dims[axis]; ++axis) index[axis] = 0;
  }
  return ordered;
}

}  // namespace

NpyArray parse_npy(std::string_view bytes, const std::string& name) {
  const auto refuse = [&](const std::string& cause) {
    return UsageError("{}: {}; write it with numpy.save", name, cause);
  };
  if (bytes.starts_with("PK")) throw refuse("this is an archive (.npz or torch.save), not one array");
  if (!bytes.starts_with(kMagic) || bytes.size() < 12) throw refuse("this is not an .npy file");
  const size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], length_bytes);
  bytes.remove_prefix(8 + length_bytes);
  if (length > bytes.size()) throw refuse("the header is cut short");

  const std::string header = replace_all(std::string(bytes.substr(0, length)), "\"", "'");
  const auto type = header_value(header, "'descr'", '\'', '\'');
  const auto shape = header_value(header, "'shape'", '(', ')');
  if (!type || !shape || type->size() < 3) throw refuse("the header does not describe an array of numbers");
  const int64_t item_size = parse_integer(type->substr(2)).value_or(0);
  if (item_size < 1 || item_size > 16) throw refuse("its elements are not numbers");
  const auto width = static_cast<size_t>(item_size);

  NpyArray array{.dtype = std::string(type->substr(1)), .data = std::string(bytes.substr(length))};
  size_t expected = width;
  for (const std::string& field : split(*shape, ',')) {
    if (trim(field).empty()) continue;
    const int64_t size = parse_integer(field).value_or(-1);
    if (size < 0 || __builtin_mul_overflow(expected, size, &expected)) throw refuse("the header's shape is damaged");
    array.dims.push_back(size);
  }
  if (array.data.size() != expected) {
    throw refuse(fmt::format("its shape needs {} bytes of data but it holds {}", expected, array.data.size()));
  }
  if (type->starts_with('>')) {
    for (size_t at = 0; at < expected; at += width) std::reverse(&array.data[at], &array.data[at + width]);
  }
  if (header_value(header, "'fortran_order'", 'T', 'e')) array.data = to_c_order(array.data, array.dims, width);
  return array;
}

std::string format_npy(const NpyArray& array) {
  std::string shape;
  for (const int64_t size : array.dims) shape += fmt::format("{}, ", size);
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}", array.dtype, shape);
  header.append(63 - (10 + header.size()) % 64, ' ').append("\n");
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  return file + header + array.data;
}

bool has_own_npy_header(std::string_view bytes) {
  const std::string_view header = bytes.substr(0, bytes.find('}'));
  return bytes.starts_with(kMagic) && (header.ends_with(", ), ") || header.ends_with("(), "));
}

}  // namespace hone
