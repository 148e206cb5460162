#include "measure/requests.h"

#include <algorithm>
#include <bit>
#include <set>

namespace hone {
namespace {

int64_t position(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) - names.begin();
}

}  // namespace

PlanRequest generate_request(const Contract& contract, const Case& input, const std::string& accuracy) {
  PlanRequest request{Role::generate, input.shape.dims};
  request.values.push_back(position(contract.families, unstressed(input).family));
  for (const double parameter : input.parameters) request.values.push_back(std::bit_cast<int64_t>(parameter));
  request.values.push_back(position(contract.accuracies, accuracy));
  return request;
}

PlanRequest check_request(const Contract& contract, const Shape& shape, const std::string& accuracy) {
  PlanRequest request{Role::check, shape.dims};
  request.values.push_back(position(contract.accuracies, accuracy));
  return request;
}

PlanRequest inspect_request(Element element, size_t bytes, size_t guard_bytes, bool is_input) {
  return {Role::inspect,
          {static_cast<int64_t>(element), static_cast<int64_t>(traits(element).bytes), static_cast<int64_t>(bytes),
           static_cast<int64_t>(guard_bytes), is_input ? 1 : 0}};
}

std::vector<PlanRequest> problem_requests(const Contract& contract, const std::vector<Case>& cases,
                                          const std::string& accuracy) {
  std::set<PlanRequest> requests{inspect_request(Element::other, 0, 0, false)};  // one kernel inspects every buffer
  for (const Case& input : cases) {
    requests.insert(generate_request(contract, input, accuracy));
    requests.insert(check_request(contract, input.shape, accuracy));
  }
  return {requests.begin(), requests.end()};
}

}  // namespace hone
