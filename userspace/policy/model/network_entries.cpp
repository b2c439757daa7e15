// The part of NetworkRules that lays the rules out for the kernel, where the first match decides.
#include <algorithm>

#include "policy/model/network_rules.h"

namespace cordon {
namespace {

constexpr uint16_t kRemote = CORDON_REMOTE4 | CORDON_REMOTE6;
constexpr uint16_t kAnywhere = kRemote | CORDON_LOCAL4 | CORDON_LOCAL6;

cordon_address_rule any_address(const Ports& ports, uint16_t action, uint16_t scopes, size_t name_class = 0) {
  return {.first_port = ports.first,
          .last_port = ports.last,
          .action = action,
          .protocols = ports.protocols,
          .scopes = scopes,
          .name_class = static_cast<uint32_t>(name_class)};
}

}  // namespace

void NetworkRules::append_addresses(std::vector<cordon_address_rule>& entries,
                                    const AddressRule& rule) const {
  if (is_for_proxy(rule)) {
    entries.push_back(rule.entry);
    entries.back().action = CORDON_ADDRESS_DIVERT;
    entries.back().protocols = CORDON_TCP;
    // The datagrams of `*` would pass a filtering proxy by.
    if (is_proxy_written_) return;
  }
  entries.push_back(rule.entry);
}

// A client that knows a host's address asks no name server, so under a grant by address no class would bring
// it to the gateway. QUIC would pass the gateway by, too.
void NetworkRules::append_restricted_ports(std::vector<cordon_address_rule>& entries,
                                           const AddressRule& rule) const {
  const cordon_address_rule& granted = rule.entry;
  std::map<uint16_t, uint16_t> rules_by_port;
  for (const auto& [host, range, number, kind, socket] : diverted_) {
    if (kind != RuleKind::kHttpDeny && kind != RuleKind::kHttpAsk && kind != RuleKind::kGuardedHost) continue;
    for (const uint16_t port :
         {host.ports.first == host.ports.last ? host.ports.first : kHttpsPort, kHttpPort}) {
      if (host.ports.covers({CORDON_TCP, port, port}) && granted.first_port <= port &&
          port <= granted.last_port)
        rules_by_port.emplace(port, number);
    }
  }
  for (const auto& [port, number] : rules_by_port) {
    for (const uint16_t protocol : {CORDON_TCP, CORDON_UDP}) {
      if (granted.action != CORDON_ADDRESS_ALLOW || (granted.protocols & protocol) == 0) continue;
      cordon_address_rule& entry = entries.emplace_back(granted);
      entry.first_port = entry.last_port = port;
      entry.protocols = protocol;
      entry.action = protocol == CORDON_TCP ? CORDON_ADDRESS_DIVERT : CORDON_ADDRESS_DENY;
      if (protocol == CORDON_UDP) entry.rule = number;
    }
  }
}

void NetworkRules::append_classes(std::vector<cordon_address_rule>& entries, Role role) const {
  // Even a subverted gateway cannot admit a loopback or link-local address.
  const uint16_t scopes = role == kDenied ? kAnywhere : kRemote;
  for (size_t range = 0; range < named_ports_.size(); range++) {
    const Ports& ports = named_ports_[range];
    const size_t name_class = class_of(range, role);
    if (role == kProxied) {
      if (ports.protocols == CORDON_TCP)
        entries.push_back(any_address(ports, CORDON_ADDRESS_DIVERT, scopes, name_class));
      continue;
    }
    for (const uint16_t port : kWebPorts) {
      const Ports web{CORDON_TCP, port, port};
      if (ports.covers(web)) entries.push_back(any_address(web, CORDON_ADDRESS_DIVERT, kRemote, name_class));
    }
    entries.push_back(
        any_address(ports, role == kDenied ? CORDON_ADDRESS_DENY : CORDON_ADDRESS_ALLOW, scopes, name_class));
  }
}

std::vector<cordon_address_rule> NetworkRules::address_entries() const {
  std::vector<cordon_address_rule> entries;
  std::ranges::transform(addresses_, std::back_inserter(entries), &AddressRule::entry);
  return entries;
}

std::vector<cordon_address_rule> NetworkRules::kernel_entries() const {
  if (!needs_gateway()) return address_entries();
  const auto is_early = [](const AddressRule& rule) {
    const bool is_for_dns =
        rule.entry.first_port == CORDON_DNS_PORT && rule.entry.last_port == CORDON_DNS_PORT;
    return rule.entry.action == CORDON_ADDRESS_DENY || (is_for_dns && !rule.is_any);
  };
  std::vector<cordon_address_rule> entries = own_servers_;
  for (const AddressRule& rule : addresses_) {
    if (is_early(rule)) entries.push_back(rule.entry);
  }
  entries.push_back(any_address({CORDON_TCP | CORDON_UDP, CORDON_DNS_PORT, CORDON_DNS_PORT},
                                CORDON_ADDRESS_DIVERT, kAnywhere));
  append_classes(entries, kDenied);
  const bool diverts_names = !proxies_.empty() || !diverted_.empty();
  if (diverts_names) append_classes(entries, kProxied);
  for (const AddressRule& rule : addresses_) {
    if (is_early(rule)) continue;
    append_restricted_ports(entries, rule);
    append_addresses(entries, rule);
  }
  if (only_audits_) append_restricted_ports(entries, {any_address({}, CORDON_ADDRESS_ALLOW, kRemote)});
  append_classes(entries, kGranted);
  // For the stand-ins of names that were asked about.
  if (!diverts_names) append_classes(entries, kProxied);
  if (!proxies_.empty())
    entries.push_back(any_address({CORDON_TCP}, CORDON_ADDRESS_DIVERT, kRemote, kAuditedClass));
  return entries;
}

}  // namespace cordon
