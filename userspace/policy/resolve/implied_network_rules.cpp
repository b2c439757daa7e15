#include "policy/resolve/implied_network_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "policy/model/glob.h"
#include "policy/model/host_name.h"
#include "policy/model/network_rules.h"

namespace cordon {
namespace {

std::vector<std::string> ports_of(const std::string& server) {
  const std::string address = fmt::format("[{}]", server.substr(0, server.find('%')));
  std::vector<std::string> ports = {fmt::format("{}:{}", address, +CORDON_DNS_PORT)};
  // Docker's listens on a port of its own choice, and the hooks see datagrams after NAT has sent them there.
  if (server == "127.0.0.11") ports.push_back(address);
  return ports;
}

// "*" leaves loopback out, where systemd-resolved listens. An open network that resolves no name is no use.
void allow_name_servers(std::vector<Rule>& added, const Rule& rule, const Context& context) {
  for (const std::string& server : context.resolver.servers) {
    for (const std::string& port : ports_of(server)) {
      for (const char* protocol : {"udp://", "tcp://"}) added.emplace_back(rule).pattern = protocol + port;
    }
  }
}

// A program that is given "db" asks for "db.corp.example".
void add_searched_names(std::vector<Rule>& added, const Rule& rule, const Context& context) {
  const std::string name = parse_destination(rule).name;
  if (name.empty() || name.find_first_of(".*") != std::string::npos) return;
  const size_t start = rule.pattern.find("://") == std::string::npos ? 0 : rule.pattern.find("://") + 3;
  const size_t end = std::min(rule.pattern.find(':', start), rule.pattern.size());
  for (const std::string& domain : context.resolver.search_domains) {
    if (const auto full = normal_name(fmt::format("{}.{}", name, domain))) {
      added.emplace_back(rule).pattern.replace(start, end - start, *full);
    }
  }
}

}  // namespace

std::vector<Rule> rules_for_resolver(const Context& context) {
  std::vector<Rule> rules;
  for (const std::string& server : context.resolver.servers) {
    for (const std::string& port : ports_of(server))
      rules.push_back({RuleKind::kNameServer, server, kResolvConf, 0, port});
  }
  const ResolverPaths paths =
      context.resolver_paths.empty() ? find_resolver_files(context.root) : context.resolver_paths;
  for (const char* file : {kResolvConf, kHostsFile}) {
    const std::vector<std::string>& readings = paths.at(file);
    rules.push_back({RuleKind::kGatewayRead, file, kBuiltIn, 0, escape_glob(readings.back())});
    // Whoever writes them chooses what a name admits.
    for (const std::string& reading : readings)
      rules.push_back({RuleKind::kSealed, file, kBuiltIn, 0, escape_glob(reading)});
  }
  return rules;
}

void add_name_server_rules(Policy& policy, const Context& context) {
  std::vector<Rule> added;
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kNetAllow && rule.pattern == "*") allow_name_servers(added, rule, context);
  }
  std::ranges::move(added, std::back_inserter(policy.rules));
}

void add_implied_network_rules(Policy& policy, const Context& context, size_t first_new) {
  std::vector<Rule> added;
  for (const Rule& rule : std::span(policy.rules).subspan(first_new)) {
    if (rule.kind == RuleKind::kNetAllow && rule.pattern == "*") allow_name_servers(added, rule, context);
    if (is_network_rule(rule.kind)) add_searched_names(added, rule, context);
  }
  const bool gets_gateway =
      policy.last(RuleKind::kGatewayRead) == nullptr && NetworkRules(policy).needs_gateway();
  if (gets_gateway) std::ranges::move(rules_for_resolver(context), std::back_inserter(added));
  // cordond knew nothing of the caller's proxy when it started a gateway for a listener.
  const Rule* mark = policy.last(RuleKind::kGuardedNames);
  if (gets_gateway ||
      (mark != nullptr && mark->origin == kListenerOrigin && policy.last(RuleKind::kProxy) == nullptr))
    std::ranges::move(implied_proxy_rules(policy, context.variables), std::back_inserter(added));
  std::ranges::move(added, std::back_inserter(policy.rules));
}

}  // namespace cordon
