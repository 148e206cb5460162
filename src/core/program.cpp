#include "core/program.h"

#include <algorithm>

#include "core/outcome.h"
#include "support/hash.h"

namespace hone {

std::string Program::hash() const { return content_hash({images.begin(), images.end()}); }

const CompiledKernel& Program::kernel(const std::string& name) const {
  const auto found = std::ranges::find_if(kernels, [&](const CompiledKernel& k) { return k.usage.name == name; });
  if (found != kernels.end()) return *found;
  throw Fault(Outcome::bad_plan,
              "the plan named " + name + " only when it ran again; it must depend on the shape alone");
}

}  // namespace hone
