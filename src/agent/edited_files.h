#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/problem.h"

namespace hone {

// A candidate's files while a reply changes them. It guards the names: a reply changes only the candidate's own files,
// and never what the checker includes. Whatever it refuses throws a bad_edit Fault.
class EditedFiles {
 public:
  EditedFiles(const Candidate& parent, const Problem& problem, const std::vector<std::string>& shown);

  // The file that a reply means by `name`, which may lack its folder or have more in front of it.
  [[nodiscard]] std::optional<std::string> find(const std::string& name) const;

  // The main file, the headers that the prompt showed, and those that the reply has written.
  [[nodiscard]] const std::vector<std::string>& shown() const { return shown_; }

  [[nodiscard]] const std::string& text(const std::string& file) const { return files_.at(file); }

  // Replaces a file, or adds a header.
  void write(const std::string& file, std::string text);

  // With every header, also one that nothing includes yet.
  [[nodiscard]] Candidate all() const;

  // With `source` as its main file, and exactly the headers that it includes.
  [[nodiscard]] Candidate with_source(const std::string& source) const;

 private:
  [[nodiscard]] std::string objection(const std::string& file) const;

  const Problem& problem_;
  Headers files_;  // the main file too
  std::vector<std::string> shown_;
};

// Whether the name leads out of the candidate's folder.
bool leaves_folder(const std::string& name);

}  // namespace hone
