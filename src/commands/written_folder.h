#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/files.h"

namespace hone {

// A folder that hone writes again and again. A list in it has the hashes of what hone wrote, so that the user's own
// files stay, and so do those that they have edited.
class WrittenFolder {
 public:
  // With `force`, any file may be replaced.
  WrittenFolder(fs::path folder, bool force);

  // Throws UsageError if one of these files, or of those that hone wrote, has content that hone did not give it.
  void require_replaceable(std::vector<std::string> names) const;

  [[nodiscard]] bool mentions(const std::string& name, std::string_view text) const;

  // Writes these files, and removes the others that hone wrote. Throws as above, before it has changed anything.
  void replace(const std::map<std::string, std::string>& files) const;

 private:
  fs::path folder_;
  bool force_;
  std::multimap<std::string, std::string> hashes_;  // by name
};

}  // namespace hone
