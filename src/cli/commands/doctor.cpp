#include "commands/doctor.h"

#include <array>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"

namespace hone::cli {
namespace {

class DoctorCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Say what this machine and each --worker can do, and how to fix what they cannot", "hone doctor");
  }

  int run(Context& context) override {
    constexpr std::array kStatuses{"ok", "missing", "warning", "error"};
    const Diagnosis diagnosis = doctor(context);
    Table table({"check", "status", "detail"});
    Json list = Json::array();
    for (const Finding& finding : diagnosis.findings) {
      const std::string status = kStatuses.at(static_cast<size_t>(finding.status));
      table.add({finding.check, status, finding.detail});
      list.push_back({{"check", finding.check}, {"status", status}, {"detail", finding.detail}});
    }
    context.json() ? print_json(list) : print(table.text());
    return diagnosis.healthy() ? 0 : 1;
  }
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace hone::cli
