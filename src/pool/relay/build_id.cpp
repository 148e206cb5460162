#include "pool/relay/build_id.h"

#include "support/paths.h"

namespace hone {
namespace {

constexpr const char* kSourceHash =
#include "pool/source_hash.inc"
    ;

}  // namespace

std::string build_id() { return std::string(version()) + " (" + kSourceHash + ")"; }

}  // namespace hone
