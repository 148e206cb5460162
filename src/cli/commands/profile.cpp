#include "commands/profile.h"

#include <fmt/format.h>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/error.h"
#include "support/text.h"

namespace hone::cli {
namespace {

Json program_json(const Profile& profile) {
  Json modules = Json::array();
  for (const auto& [name, class_name, instances, calls, time, saving, problem, remark] : profile.modules) {
    modules.push_back({{"module", name},
                       {"class", class_name},
                       {"instances", instances},
                       {"calls", calls},
                       {"us", time.count()},
                       {"saving_us", saving ? Json(saving->count()) : Json()},
                       {"problem", problem.empty() ? Json() : Json(problem)},
                       {"remark", remark}});
  }
  return {
      {"device", profile.device.empty() ? "cpu" : profile.device}, {"us", profile.time.count()}, {"modules", modules}};
}

std::string program_text(const Context& context, const Profile& profile) {
  Table table({"module", "class", ">alike", ">calls", ">time", ">could save", "problem"});
  std::string refusals;
  Micros saved{};
  for (const ProfiledModule& module : profile.modules) {
    const std::string share = module.saving ? fmt::format("{:.1f}%", 100 * (*module.saving / profile.time)) : "-";
    const std::string remark = module.saving && !module.remark.empty() ? "(" + module.remark + ")" : "";
    table.add({module.name, module.class_name, std::to_string(module.instances), std::to_string(module.calls),
               format_time(module.time, false), share, module.problem + remark});
    if (!module.saving) refusals += fmt::format("{} cannot be a problem: {}\n", module.name, module.remark);
    if (!module.problem.empty()) saved += module.saving.value_or(Micros());
  }
  std::string text = fmt::format("{}\n{}{}The modules' forward passes took {} on the {}.\n", table.text(), refusals,
                                 refusals.empty() ? "" : "\n", format_time(profile.time, false),
                                 profile.device.empty() ? "CPU, which says little about a GPU" : profile.device);
  if (profile.is_cut) text += "hone stopped the program once it had seen enough calls.\n";
  if (profile.has_gradients)
    text +=
        "The program keeps gradients. A module goes back to its own code once a backward pass has gone through it.\n";
  if (std::ranges::all_of(profile.modules, &std::string::empty, &ProfiledModule::problem)) return text;
  return text + fmt::format("Kernels at their floors would save {:.0f}% of that. {} lists the problems.\nNext: {}\n",
                            100 * (saved / profile.time), profile_file(context).string(),
                            context.command_line("run --profiled --model MODEL", false));
}

class ProfileCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Rank a PyTorch program's modules by the time that kernels could save, and make problems of them",
                   "hone profile serve.py -- --batch 8");
    flags.required("script", script_, "A Python program");
    flags.repeated("arguments", request_.arguments, "Its arguments, after --");
    flags.option("--top", top_, "How many modules become problems (default: 5); 0 only ranks them");
    flags.repeated("--module", request_.modules,
                   "Take this module instead, by its name or class; repeat it for several");
  }

  int run(Context& context) override {
    request_.script = script_;
    if (top_) request_.top = parse_integer(*top_).value_or(-1);
    if (request_.top < 0) throw UsageError("--top takes a number from 0");
    const Profile profile = profile_program(context, request_);
    context.json() ? print_json(program_json(profile)) : print(program_text(context, profile));
    return 0;
  }

 private:
  ProfileRequest request_;
  std::string script_;
  std::optional<std::string> top_;
};

}  // namespace

std::unique_ptr<Command> profile_command() { return std::make_unique<ProfileCommand>(); }

}  // namespace hone::cli
