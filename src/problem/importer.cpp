#include "problem/importer.h"

#include "core/element.h"
#include "support/python.h"

namespace hone {
namespace {

const std::map<std::string, const char*> kImporterModules{
#include "problem/hone_import.inc"
};

}  // namespace

std::string importer_module(const std::string& name) { return kImporterModules.at(name); }

nlohmann::json ask_importer(const std::string& name, nlohmann::ordered_json request, bool traced,
                            std::map<std::string, std::string> modules) {
  for (const ElementTraits& element : kElements) request["types"][element.torch] = element.name;
  for (const auto& [module, text] : kImporterModules)
    modules[module == "__init__" ? "hone_import" : "hone_import." + module] = text;
  Interpreter interpreter = find_python();
  if (traced) interpreter.environment = whole_environment();  // it may be a program of the user's
  Python python(interpreter, modules, true);
  if (traced) python.call("hone_import.require_tracing", {});
  return nlohmann::json::parse(python.call("hone_import." + name + ".serve", {request.dump()}).at(0));
}

Draft draft_from_reply(const std::string& name, const nlohmann::json& reply) {
  return {name, reply.at("files"), reply.at("choices")};
}

}  // namespace hone
