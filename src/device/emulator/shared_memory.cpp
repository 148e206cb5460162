#include "device/emulator/shared_memory.h"

#include <elf.h>

#include <bit>
#include <cstring>
#include <new>

namespace hone::emulator {
namespace {

constexpr std::string_view kTag = "B11hone_shared";  // how the ABI writes the tag that hone/emulator/shim.h gives them

template <typename T>
T read_at(std::string_view image, size_t offset) {
  T value{};
  image.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

size_t distance(const void* from, const void* to) { return std::bit_cast<size_t>(to) - std::bit_cast<size_t>(from); }

}  // namespace

SharedVariables find_shared_variables(std::string_view image, void* runtime) {
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  const auto section = [&](size_t i) { return read_at<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr)); };
  std::vector<Elf64_Sym> tagged;
  char* base = nullptr;
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr table = section(i);
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::string_view names = image.substr(section(table.sh_link).sh_offset);
    for (size_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(image, table.sh_offset + offset);
      const std::string_view name = names.substr(symbol.st_name, names.find('\0', symbol.st_name) - symbol.st_name);
      if (name == "hone_runtime") base = static_cast<char*>(runtime) - symbol.st_value;
      const bool is_guard = name.starts_with("_ZGV");  // says whether a variable's constructor has run
      if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && name.find(kTag) != std::string_view::npos && !is_guard) {
        tagged.push_back(symbol);
      }
    }
  }
  SharedVariables variables;
  for (const Elf64_Sym& symbol : tagged) variables.emplace_back(base + symbol.st_value, symbol.st_size);
  return variables;
}

SharedMemory::SharedMemory(const SharedVariables& variables, size_t dynamic_bytes, bool takes_turns)
    : variables_(&variables), dynamic_bytes_(dynamic_bytes), dynamic_(allocate(dynamic_bytes)) {
  if (!takes_turns) return;
  for (const std::span<char> variable : variables) copies_.push_back(allocate(variable.size()));
}

// Of its exact size, so that the sanitizer sees an overflow.
SharedMemory::Bytes SharedMemory::allocate(size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, 1024, bytes) != 0) throw std::bad_alloc();
  return {static_cast<char*>(memory), std::free};
}

void SharedMemory::poison(uint8_t byte) {
  std::memset(dynamic_.get(), byte, dynamic_bytes_);
  for (size_t i = 0; i < variables_->size(); ++i) {
    const std::span<char> variable = (*variables_)[i];
    std::memset(copies_.empty() ? variable.data() : copies_[i].get(), byte, variable.size());
  }
}

void SharedMemory::enter() {
  for (size_t i = 0; i < copies_.size(); ++i)
    std::memcpy((*variables_)[i].data(), copies_[i].get(), (*variables_)[i].size());
}

void SharedMemory::leave() {
  for (size_t i = 0; i < copies_.size(); ++i)
    std::memcpy(copies_[i].get(), (*variables_)[i].data(), (*variables_)[i].size());
}

void* SharedMemory::translate(const void* place, const SharedMemory& running) const {
  if (const size_t offset = distance(running.dynamic(), place); offset <= dynamic_bytes_)
    return dynamic_.get() + offset;
  for (size_t i = 0; i < variables_->size(); ++i) {
    const std::span<char> variable = (*variables_)[i];
    const size_t offset = distance(variable.data(), place);
    if (offset < variable.size()) return (this == &running ? variable.data() : copies_[i].get()) + offset;
  }
  return nullptr;
}

}  // namespace hone::emulator
