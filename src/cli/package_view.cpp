#include "cli/package_view.h"

#include <fmt/core.h>

#include <set>

#include "cli/selection_view.h"
#include "cli/terminal.h"
#include "export/package/about.h"
#include "export/package/module_text.h"
#include "support/text.h"

namespace hone::cli {

void say_package_remarks(const PackageResult& package) {
  std::set<std::string> said;
  for (size_t i = 0; i < package.operators.size(); ++i) {
    const PackagedOperator& each = package.operators[i];
    KernelSelection selection = package.selections[i];
    std::erase_if(selection.remarks, [&](const std::string& remark) { return !said.insert(remark).second; });
    say_selection(selection);
    for (const std::string& finding : each.sweep.dropped)
      say(fmt::format("{} goes without {}", each.problem.name, finding));
  }
  if (package.operators.front().device.emulated)
    say("The emulator judges only small shapes, so the package serves only those. Export where there is a GPU.");
}

Json package_json(const PackageResult& package, const std::string& folder) {
  Json out = Json::parse(about_text(package.name, package.operators));
  out.update({{"folder", folder}, {"name", package.name}});
  for (const PackagedOperator& each : package.operators)
    out["operators"][importable_name(each.problem.name)]["dropped"] = each.sweep.dropped;
  return out;
}

std::string package_text(const PackageResult& package, const std::string& folder) {
  Table table({"operator", "tier", ">shapes judged", ">without a kernel", "range"});
  for (const PackagedOperator& each : package.operators) {
    table.add({call_line(each.problem), each.accuracy, std::to_string(each.sweep.judged),
               std::to_string(each.sweep.unserved), range_text(each.problem.contract, each.request.range)});
  }
  return fmt::format("{}\nWrote {}. Next: pip install {}, and import {}\n", table.text(), folder,
                     shell_word(fs::path(".") / folder), package.name);
}

}  // namespace hone::cli
