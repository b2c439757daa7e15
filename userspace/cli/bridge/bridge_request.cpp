#include "cli/bridge/bridge_request.h"

#include <nlohmann/json.hpp>

#include "base/encodings.h"
#include "base/text.h"
#include "policy/import/json_policy.h"

namespace cordon {
namespace {

constexpr int kBridgeVersion = 1;

}  // namespace

BridgeRequest BridgeRequest::parse(const nlohmann::json& given) {
  if (given.value("version", 0) != kBridgeVersion)
    throw Error("this cordon and the package that calls it do not match", "Upgrade them together.");
  BridgeRequest request{.rules = given.value("rules", std::vector<std::string>()),
                        .callers_folder = given.value("folder", "/"),
                        .name = given.value("name", ""),
                        .audit = given.value("audit", false),
                        .asks = given.value("asks", false),
                        .command_text = given.value("command_text", "")};
  for (const nlohmann::json& policy : given.value("policies", nlohmann::json::array()))
    request.policies.push_back(
        {policy.is_string() ? policy.get<std::string>() : policy.dump(), !policy.is_string()});
  // In base64, since a value may be any bytes.
  if (given.contains("variables"))
    request.variables =
        environment_of(split(from_base64(given["variables"].get<std::string>()).value(), '\0'));
  if (given.contains("terminal"))
    request.terminal = winsize{.ws_row = given["terminal"].at(0), .ws_col = given["terminal"].at(1)};
  if (given.contains("timeout_ms")) request.timeout.emplace(given["timeout_ms"].get<int64_t>());
  if (given.contains("settings")) request.settings = given["settings"].dump();
  return request;
}

PolicyChoice BridgeRequest::choice(const Context& context) const {
  // The command's folder is not trusted to hold its policy.
  const Context callers{.folder = callers_folder, .homes = context.homes};
  const auto in_full = [&callers](const std::string& named) { return full_names({{named}}, callers)[0]; };
  PolicyChoice chosen{.flags = parse_rule_flags(rules)};
  for (const auto& [text, is_document] : policies) {
    if (!is_document && chosen.imported.empty()) {
      chosen.names.push_back(in_full(text));
      continue;
    }
    Source& source = chosen.imported.emplace_back(is_document ? read_json_policy(text) : Source{{{text}}});
    for (Source::Reference& base : source.extends) base.name = in_full(base.name);
  }
  return chosen;
}

}  // namespace cordon
