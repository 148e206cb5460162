#include "support/library.h"

#include <dlfcn.h>

#include "support/error.h"

namespace hone {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
  }
  throw Error("{}", dlerror());
}

void* SharedLibrary::find(const std::string& name) const {
  void* address = dlsym(handle_, name.c_str());
  if (address == nullptr) throw Error("a library lacks the symbol {}", name);
  return address;
}

}  // namespace hone
