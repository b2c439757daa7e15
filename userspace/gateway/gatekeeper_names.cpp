// The part of Gatekeeper that decides about names and their addresses.
#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/ip/host_name.hpp>
#include <sstream>

#include "gateway/gatekeeper.h"
#include "policy/model/host_name.h"

namespace cordon {

Gatekeeper::Gatekeeper(const GatewaySetup& setup, int root)
    : policy_{setup.rules.unpack()},
      rules_(policy_),
      request_rules_(policy_),
      guardrails_(setup.guardrails),
      revision_(setup.revision),
      mode_(setup.mode),
      resolv_conf_(root, kResolvConf),
      hosts_file_(root, kHostsFile),
      machine_name_(normal_name(boost::asio::ip::host_name()).value_or("")) {
  follow_files();
}

void Gatekeeper::follow_files() {
  if (const auto text = resolv_conf_.read_if_changed())
    resolver_ = read_resolver_settings(std::istringstream(*text));
  // As in the C library.
  if (resolver_.servers.empty()) resolver_.servers = {"127.0.0.1"};
  if (std::optional<std::string> text = hosts_file_.read_if_changed()) {
    hosts_text_ = std::move(*text);
    admit_hosts();
  }
}

void Gatekeeper::revise(const GatewaySetup& setup) {
  policy_ = {setup.rules.unpack()};
  rules_ = NetworkRules(policy_);
  request_rules_ = RequestRules(policy_);
  guardrails_ = Guardrails(setup.guardrails);
  revision_ = setup.revision;
  mode_ = setup.mode;
  admit_hosts();
  const auto is_denied = [this](const std::string& alias) {
    const Ruling ruling = rules_.on_question(alias);
    return (ruling.reason == CORDON_DENIED && !lets_through(ruling)) || guardrails_.refuse(alias);
  };
  for (const auto& [name, entry] : std::map(book_.entries())) {
    if (std::ranges::any_of(entry.aliases, is_denied)) {
      book_.forget(name);
      continue;
    }
    for (const std::string& alias : entry.aliases) shut_denied_ports(alias, entry.addresses);
    admit(name, entry.addresses);
  }
  for (const auto& [address, name] : book_.stand_ins()) {
    const Ruling ruling = rules_.on_question(name);
    if (ruling.allows() || (rules_.takes_proxy(name) && lets_through(ruling))) admit(name, {address});
  }
}

void Gatekeeper::admit_hosts() {
  hosts_.clear();
  for (const auto& [name, address] : read_hosts(std::istringstream(hosts_text_))) {
    if (rules_.on_question(name).allows()) hosts_[name].push_back(address);
  }
  // Under `*`, a list of blocked hosts would push every other admission out.
  for (const auto& [name, addresses] : hosts_) {
    if ((rules_.granted_classes(name) | rules_.denied_classes(name) | rules_.diverted_classes(name)).any())
      admit(name, addresses);
  }
}

void Gatekeeper::admit(const std::string& name, const std::vector<Address>& addresses) {
  if (addresses.empty() || guardrails_.refuse(name)) return;
  const std::vector<Address> own = own_addresses();
  const auto stand_in = book_.stand_ins().find(addresses.front());
  NameClasses granted =
      rules_.granted_classes(name, stand_in != book_.stand_ins().end() && stand_in->second == name);
  // A name that is only asked about must be refused by the kernel, which asks.
  if (mode_ != CORDON_ENFORCING || rules_.on_question(name).allows())
    granted |= rules_.diverted_classes(name);
  granted[kAuditedClass] = mode_ != CORDON_ENFORCING;
  const NameClasses denied = rules_.denied_classes(name);
  for (const Address& address : addresses) {
    hooks_.admit(address, name,
                 denied | (is_barred(address, own) ? NameClasses().set(CORDON_CLASS_BARRED) : granted),
                 revision_);
  }
}

void Gatekeeper::shut_denied_ports(const std::string& alias, const std::vector<Address>& addresses) {
  const NameClasses denied = rules_.denied_classes(alias);
  if (denied.none()) return;
  for (const Address& address : addresses) hooks_.admit(address, alias, denied, revision_);
}

std::vector<Address> Gatekeeper::addresses_of(const std::string& name) const {
  std::vector<Address> addresses = book_.addresses_of(name);
  if (const auto listed = hosts_.find(name); listed != hosts_.end()) {
    addresses.insert(addresses.begin(), listed->second.begin(), listed->second.end());
  }
  return addresses;
}

// A client may follow a CNAME by itself, and that question counts as one about the name that led there.
std::string Gatekeeper::judged_name(const std::string& name) const {
  return rules_.on_question(name).reason == CORDON_NO_GRANT ? book_.name_behind(name).value_or(name) : name;
}

// A resolver tries a name under each search domain, and programs look up addresses and their own machine.
bool Gatekeeper::is_routine_question(const std::string& name) const {
  if (name == machine_name_ || name.ends_with(".in-addr.arpa") || name.ends_with(".ip6.arpa")) return true;
  const auto is_allowed = [this](const std::string& other) { return rules_.on_question(other).allows(); };
  return std::ranges::any_of(resolver_.search_domains, [&](const std::string& domain) {
    if (!name.ends_with("." + domain)) return false;
    const std::string typed = name.substr(0, name.size() - domain.size() - 1);
    return is_allowed(typed) || std::ranges::count(last_refused_, typed) != 0 ||
           std::ranges::any_of(resolver_.search_domains, [&](const std::string& other) {
             const std::string full = fmt::format("{}.{}", typed, other);
             return resolver_.may_complete(typed, full) && is_allowed(full);
           });
  });
}

// A resolver would stop at "example.com.corp.example", if that had an address.
bool Gatekeeper::is_worth_asking(const std::string& name) const {
  const auto is_searched = [&name](const std::string& domain) {
    return name.ends_with("." + domain) && name.find('.') < name.size() - domain.size() - 1;
  };
  return !is_routine_question(name) && std::ranges::none_of(resolver_.search_domains, is_searched) &&
         hooks_.has_listener();
}

// Behind a proxy every question succeeds, so a resolver would stop at "example.com.corp.example".
bool Gatekeeper::is_needless_search(const std::string& name) const {
  return std::ranges::any_of(resolver_.search_domains, [&](const std::string& domain) {
    const std::string typed =
        name.ends_with("." + domain) ? name.substr(0, name.size() - domain.size() - 1) : "";
    const auto dots = std::ranges::count(typed, '.');
    return dots > 0 && dots < resolver_.ndots && rules_.on_question(typed).allows() &&
           rules_.granted_classes(name).none();
  });
}

std::optional<Refused> Gatekeeper::ask_guardrails(const cordon_endpoint& client, cordon_op op,
                                                  const Target& target) const {
  for (const Guardrails::Objection& objection : guardrails_.objections(target)) {
    const Refusal refusal{op, objection.ruling, target, false, objection.guardrail};
    report(client, refusal);
    if (objection.refuses) return Refused{refusal, objection.text};
  }
  return std::nullopt;
}

bool Gatekeeper::report_question(const cordon_endpoint& client, const std::string& name, Ruling ruling) {
  constexpr size_t kRemembered = 32;
  report(client, {CORDON_OP_RESOLVE,
                  ruling,
                  {.name = name},
                  ruling.reason == CORDON_NO_GRANT && is_routine_question(name)});
  last_refused_.push_back(name);
  if (last_refused_.size() > kRemembered) last_refused_.pop_front();
  return lets_through(ruling);
}

std::optional<std::string> Gatekeeper::answer(const cordon_endpoint& client, const DnsQuery& query) {
  const std::string& name = query.name();
  if (!query.is_look_up() || normal_name(name) != name) {
    report(client, {CORDON_OP_RESOLVE, {CORDON_UNSUPPORTED}, {.name = name}});
    return query.answer(query.is_look_up() ? DnsCode::kNoSuchName : DnsCode::kNotImplemented);
  }
  if (ask_guardrails(client, CORDON_OP_RESOLVE, {.name = name})) return query.answer(DnsCode::kNoSuchName);
  for (const NetworkRules::Upstream& upstream : rules_.proxies()) {
    if (name != upstream.proxy.host) continue;
    admit(name, upstream.addresses);
    return query.answer(DnsCode::kNoError, upstream.addresses);
  }
  // Only this code makes a resolver go on to its next search domain, and not to its next server.
  const Ruling ruling = rules_.on_question(judged_name(name));
  // The user is asked when the client connects to the stand-in. By then the port is known, and no resolver
  // is counting the seconds.
  if (ruling.reason == CORDON_NO_GRANT && is_worth_asking(name)) {
    report(client, {CORDON_OP_RESOLVE, ruling, {.name = name}, true});
    const std::vector<Address> stand_in = {book_.stand_in_for(name)};
    admit(name, stand_in);
    return query.answer(DnsCode::kNoError, stand_in);
  }
  if (!ruling.allows() && !report_question(client, name, ruling)) return query.answer(DnsCode::kNoSuchName);
  if (query.asks_for_service_binding()) return query.answer(DnsCode::kNoError);
  if (rules_.needs_true_addresses(judged_name(name))) return std::nullopt;
  if (is_needless_search(name)) return query.answer(DnsCode::kNoSuchName);
  const std::vector<Address> stand_in = {book_.stand_in_for(name)};
  admit(name, stand_in);
  return query.answer(DnsCode::kNoError, stand_in);
}

bool Gatekeeper::accept(const cordon_endpoint& client, const std::string& name, const DnsReply& reply) {
  // A guardrail may have come while the answer was awaited.
  if (guardrails_.refuse(name)) return false;
  for (const std::string& alias : reply.aliases) {
    if (ask_guardrails(client, CORDON_OP_RESOLVE, {.name = alias})) return false;
    const Ruling ruling = rules_.on_question(alias);
    if (ruling.reason == CORDON_DENIED && !report_question(client, alias, ruling)) return false;
  }
  const std::string judged = judged_name(name);
  for (const std::string& alias : reply.aliases) {
    if (rules_.on_question(judged).allows()) book_.learn_alias(alias, judged);
    shut_denied_ports(alias, reply.addresses);
  }
  book_.learn(judged, reply.addresses, reply.aliases);
  admit(judged, reply.addresses);
  return true;
}

}  // namespace cordon
