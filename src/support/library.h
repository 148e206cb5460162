#pragma once

#include <string>
#include <vector>

namespace hone {

// A shared library that stays loaded for the rest of the process.
class SharedLibrary {
 public:
  // Loads the first of `names` that exists. Throws Error if none does.
  explicit SharedLibrary(const std::vector<std::string>& names);

  template <typename Pointer>
  [[nodiscard]] Pointer symbol(const std::string& name) const {
    return reinterpret_cast<Pointer>(find(name));
  }

 private:
  [[nodiscard]] void* find(const std::string& name) const;

  void* handle_ = nullptr;
};

// Declares a member that holds a library's function under its own name, which the header may map to a versioned one.
#define HONE_QUOTE(name) #name
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared
#define HONE_IMPORT(library, name) decltype(&::name) name = (library).symbol<decltype(&::name)>(HONE_QUOTE(name))

}  // namespace hone
