#include "policy/model/network_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "address.h"
#include "policy/model/glob.h"
#include "policy/model/request_rules.h"

namespace cordon {
namespace {

static_assert(kMaxNamedPorts * 3 < kAuditedClass);

bool entry_matches(const cordon_address_rule& entry, const cordon_endpoint& endpoint) {
  return cordon_rule_matches(&entry, &endpoint, cordon_scope_of(endpoint.address)) != 0;
}

cordon_endpoint first_endpoint(const cordon_address_rule& entry) {
  return endpoint_at(std::to_array(entry.address), entry.first_port, entry.protocols);
}

}  // namespace

NetworkRules::NetworkRules(const Policy& policy) {
  for (size_t index = 0; index < policy.rules.size(); index++) {
    if (is_network_rule(policy.rules[index].kind)) add(policy.rules[index], index + 1);
    if (diverts_host(policy.rules[index].kind)) divert(policy.rules[index], index + 1);
  }
  std::ranges::stable_sort(addresses_, {}, [](const AddressRule& rule) { return rule.entry.action; });
  add_proxies(policy);
  if (const Rule* guarded = policy.last(RuleKind::kGuardedNames)) {
    denies_names_ = true;
    grants_names_ |= guarded->pattern == kEvenWithoutGrants;
    only_audits_ = guarded->pattern == kEvenWithoutGrants && guarded->origin != kListenerOrigin;
  }
}

void NetworkRules::add(const Rule& rule, uint16_t number) {
  const Destination destination = parse_destination(rule);
  if (!destination.entries.empty() && ++address_rule_count_ > kMaxAddressRules) {
    throw rule.error(fmt::format("a policy holds at most {} rules by address", kMaxAddressRules),
                     "Merge addresses into ranges such as 10.0.0.0/8.");
  }
  for (cordon_address_rule entry : destination.entries) {
    entry.rule = number;
    if (rule.kind == RuleKind::kNoProxy) {
      exempt_addresses_.push_back(entry);
    } else if (rule.kind == RuleKind::kNameServer || rule.kind == RuleKind::kProxyAddress) {
      entry.action = CORDON_ADDRESS_DIVERT;
      if (rule.kind == RuleKind::kNameServer) entry.protocols = CORDON_TCP | CORDON_UDP;
      own_servers_.push_back(entry);
    } else {
      addresses_.push_back({entry, destination.name == "*"});
    }
  }
  if (destination.name.empty() || rule.kind == RuleKind::kNetListen) return;
  NameRule& named = names_.emplace(destination.name, NameRule{rule.kind, destination.ports, number})->second;
  if (destination.name == "*" || rule.kind == RuleKind::kNoProxy) return;
  (rule.kind == RuleKind::kNetAllow ? grants_names_ : denies_names_) = true;
  // A name that is denied altogether gives no address.
  if (rule.kind == RuleKind::kNetDeny && destination.ports == Ports{}) return;
  named.range = range_of(destination.ports, rule);
}

size_t NetworkRules::range_of(const Ports& ports, const Rule& rule) {
  const size_t range = std::ranges::find(named_ports_, ports) - named_ports_.begin();
  if (range == kMaxNamedPorts) {
    throw rule.error(fmt::format("rules by name hold at most {} different ports or ranges", kMaxNamedPorts),
                     "Merge ports into ranges such as 8000-8100.");
  }
  if (range == named_ports_.size()) named_ports_.push_back(ports);
  return range;
}

void NetworkRules::divert(const Rule& rule, uint16_t number) {
  if (++diverting_rule_count_ > kMaxRequestRules) {
    throw rule.error(
        fmt::format("a policy holds at most {} HTTP rules and hosts of secrets", kMaxRequestRules),
        "Merge them with globs.");
  }
  WebHost host = WebHost::of(rule);
  const std::string socket =
      rule.kind == RuleKind::kSocketProxy ? rule.pattern.substr(rule.pattern.find(' ') + 1) : "";
  diverted_.push_back({host, range_of(host.ports, rule), number, rule.kind, socket});
  if (rule.kind == RuleKind::kHttpAllow) {
    names_.emplace(host.name, NameRule{rule.kind, host.ports, number});
    grants_names_ = true;
  } else if (!host.has_port && socket.empty()) {
    host.ports.first = host.ports.last = kHttpPort;
    diverted_.push_back({host, range_of(host.ports, rule), number, rule.kind});
  }
}

void NetworkRules::add_proxies(const Policy& policy) {
  std::map<RuleKind, const Rule*> in_force;
  for (const Rule& rule : policy.rules) {
    if (is_proxy_rule(rule.kind)) in_force[rule.kind] = &rule;
  }
  for (const auto& [kind, rule] : in_force) {
    if (rule->pattern == kNoProxy) continue;
    is_proxy_written_ |= rule->source != 0;
    Upstream& upstream = proxies_.emplace_back(Upstream{parse_proxy(*rule)});
    for (const Rule& found : policy.rules) {
      if (found.kind != RuleKind::kProxyAddress || found.text != upstream.proxy.host) continue;
      const Address address = address_of(parse_endpoint(found.pattern));
      if (std::ranges::count(upstream.addresses, address) == 0) upstream.addresses.push_back(address);
    }
  }
}

bool NetworkRules::needs_gateway() const {
  const bool grants_addresses = std::ranges::any_of(
      addresses_, [](const AddressRule& rule) { return rule.entry.action == CORDON_ADDRESS_ALLOW; });
  return grants_names_ || (grants_addresses && (denies_names_ || is_proxy_written_ || !diverted_.empty()));
}

bool NetworkRules::lacks_names() const {
  return !needs_gateway() && std::ranges::none_of(addresses_, [](const AddressRule& rule) {
    const cordon_address_rule& entry = rule.entry;
    return entry.action == CORDON_ADDRESS_ALLOW &&
           Ports{entry.protocols, entry.first_port, entry.last_port}.covers(
               {CORDON_UDP, CORDON_DNS_PORT, CORDON_DNS_PORT});
  });
}

// The most specific come first.
std::vector<NetworkRules::NameRule> NetworkRules::matches(const std::string& name, RuleKind kind) const {
  std::vector<NameRule> found;
  const auto collect = [&](const std::string& pattern) {
    for (auto [match, end] = names_.equal_range(pattern); match != end; ++match) {
      if (match->second.kind == kind) found.push_back(match->second);
    }
  };
  collect(name);
  for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    collect("*" + name.substr(dot));
  }
  collect("*");
  return found;
}

// A rule for port 53 of a name server says that any name may be looked up. A wide range says no such thing.
std::optional<cordon_address_rule> NetworkRules::grant_of_all_questions() const {
  for (const auto& [entry, is_any] : addresses_) {
    if (entry.action != CORDON_ADDRESS_ALLOW || entry.first_port != CORDON_DNS_PORT ||
        entry.last_port != CORDON_DNS_PORT) {
      continue;
    }
    for (const cordon_address_rule& server : own_servers_) {
      if (entry_matches(entry, first_endpoint(server))) return entry;
    }
  }
  return std::nullopt;
}

Ruling NetworkRules::on_question(const std::string& name) const {
  const std::vector<NameRule> denials = matches(name, RuleKind::kNetDeny);
  std::vector<NameRule> grants = matches(name, RuleKind::kNetAllow);
  std::ranges::move(matches(name, RuleKind::kHttpAllow), std::back_inserter(grants));
  if (const auto all = grant_of_all_questions()) grants.push_back({RuleKind::kNetAllow, {}, all->rule});
  const auto denial_of = [&denials](const Ports& ports) {
    const auto found =
        std::ranges::find_if(denials, [&](const NameRule& rule) { return rule.ports.covers(ports); });
    return found != denials.end() ? std::optional(Ruling{CORDON_DENIED, found->number}) : std::nullopt;
  };
  Ruling ruling = denial_of({}).value_or(Ruling{});
  for (const NameRule& grant : grants) {
    const std::optional<Ruling> denial = denial_of(grant.ports);
    if (!denial) return {CORDON_ALLOWED, grant.number};
    ruling = *denial;
  }
  return ruling;
}

Ruling NetworkRules::on_name(const std::string& name, uint16_t port, uint16_t protocol) const {
  return first_match({RuleKind::kNetDeny, RuleKind::kNetAllow, RuleKind::kHttpAllow}, name, port, protocol);
}

Ruling NetworkRules::on_whole_host(const std::string& name, uint16_t port) const {
  return first_match({RuleKind::kNetDeny, RuleKind::kNetAllow}, name, port, CORDON_TCP);
}

Ruling NetworkRules::first_match(std::initializer_list<RuleKind> kinds, const std::string& name,
                                 uint16_t port, uint16_t protocol) const {
  for (const RuleKind kind : kinds) {
    for (const NameRule& rule : matches(name, kind)) {
      const bool passes_by_proxy = is_proxy_written_ && kind == RuleKind::kNetAllow && !rule.range &&
                                   rule.ports.protocols == kAllProtocols && protocol != CORDON_TCP;
      if (!rule.ports.covers({protocol, port, port}) || passes_by_proxy) continue;
      return {kind == RuleKind::kNetDeny ? CORDON_DENIED : CORDON_ALLOWED, rule.number};
    }
  }
  return {};
}

Ruling NetworkRules::on_address(const cordon_endpoint& endpoint) const {
  for (const auto& [entry, is_any] : addresses_) {
    if (entry.action == CORDON_ADDRESS_LISTEN || !entry_matches(entry, endpoint)) continue;
    return {entry.action == CORDON_ADDRESS_DENY ? CORDON_DENIED : CORDON_ALLOWED, entry.rule};
  }
  return {};
}

NameClasses NetworkRules::granted_classes(const std::string& name, bool is_stand_in) const {
  NameClasses classes;
  const bool is_proxied = is_stand_in || takes_proxy(name);
  for (const NameRule& rule : matches(name, RuleKind::kNetAllow)) {
    const bool by_proxy = is_proxied && rule.ports.protocols == CORDON_TCP;
    if (rule.range) classes.set(class_of(*rule.range, by_proxy ? kProxied : kGranted));
  }
  return classes;
}

NameClasses NetworkRules::denied_classes(const std::string& name) const {
  NameClasses classes;
  for (const NameRule& rule : matches(name, RuleKind::kNetDeny)) {
    if (rule.range) classes.set(class_of(*rule.range, kDenied));
  }
  return classes;
}

NameClasses NetworkRules::diverted_classes(const std::string& name) const {
  NameClasses classes;
  for (const DivertedHost& diverted : diverted_) {
    if (glob_matches(diverted.host.name, name)) classes.set(class_of(diverted.range, kProxied));
  }
  return classes;
}

bool NetworkRules::reads_port(uint16_t port) const {
  return std::ranges::any_of(diverted_, [port](const DivertedHost& diverted) {
    return diverted.socket.empty() && diverted.host.ports == Ports{CORDON_TCP, port, port};
  });
}

std::string NetworkRules::socket_proxy_for(const std::string& name) const {
  const auto found = std::ranges::find_if(diverted_, [&name](const DivertedHost& diverted) {
    return !diverted.socket.empty() && glob_matches(diverted.host.name, name);
  });
  return found != diverted_.end() ? found->socket : "";
}

bool NetworkRules::takes_proxy(const std::string& name) const {
  if (!socket_proxy_for(name).empty()) return true;
  const bool is_loopback = name == "localhost" || name.ends_with(".localhost");
  return !proxies_.empty() && !is_loopback && matches(name, RuleKind::kNoProxy).empty();
}

bool NetworkRules::takes_proxy(const cordon_endpoint& endpoint) const {
  const auto covers = [&endpoint](const cordon_address_rule& entry) {
    return entry_matches(entry, endpoint);
  };
  const auto is_covered_for = [&](bool proxy) {
    return std::ranges::any_of(addresses_, [&](const AddressRule& rule) {
      return rule.entry.action == CORDON_ADDRESS_ALLOW && covers(rule.entry) && is_for_proxy(rule) == proxy;
    });
  };
  return is_covered_for(true) && !is_covered_for(false) && std::ranges::none_of(exempt_addresses_, covers);
}

bool NetworkRules::needs_true_addresses(const std::string& name) const {
  return !takes_proxy(name) ||
         std::ranges::any_of(matches(name, RuleKind::kNetAllow), [](const NameRule& rule) {
           return rule.range && rule.ports.protocols != CORDON_TCP;
         });
}

// The caller's variables never applied to a listed address, but a policy's own proxy takes those too.
bool NetworkRules::is_for_proxy(const AddressRule& rule) const {
  const cordon_address_rule& entry = rule.entry;
  const bool covers_stand_ins = entry_matches(entry, endpoint_at(stand_in_address(0), entry.first_port));
  return !proxies_.empty() && entry.action == CORDON_ADDRESS_ALLOW && (entry.protocols & CORDON_TCP) != 0 &&
         (entry.scopes & (CORDON_LOCAL4 | CORDON_LOCAL6)) == 0 &&
         (is_proxy_written_ || rule.is_any || covers_stand_ins);
}

}  // namespace cordon
