// The part of Gatekeeper that decides about connections.
#include <fmt/core.h>

#include <algorithm>

#include "address.h"
#include "base/text.h"
#include "events/advice.h"
#include "events/reasons.h"
#include "gateway/gatekeeper.h"

namespace cordon {

// A client that found "api" by a search domain still says "api". A name with dots is never completed:
// "evil.test.example.org" may well resolve. A cluster's services are the exception, as in "api.team".
std::string Gatekeeper::full_name(const std::string& name, const Target& target) const {
  if (name.empty()) return name;
  for (const std::string& domain : resolver_.search_domains) {
    std::string full = fmt::format("{}.{}", name, domain);
    if (!resolver_.may_complete(name, full)) continue;
    if (full == target.name || std::ranges::count(addresses_of(full), address_of(target.endpoint)) != 0)
      return full;
  }
  return name;
}

Route Gatekeeper::choose_route(const cordon_endpoint& client, const Target& target, std::string name,
                               std::optional<uint16_t> port) {
  const cordon_endpoint& endpoint = target.endpoint;
  const bool stands_in = rules_.proxies().empty() ? book_.stand_ins().contains(address_of(endpoint))
                                                  : is_stand_in(address_of(endpoint));
  const Ruling by_address = rules_.on_address(endpoint);
  if (name.empty() && stands_in && (by_address.allows() || mode_ != CORDON_ENFORCING)) name = target.name;
  name = full_name(name, target);
  if (const auto refused = ask_guardrails(client, CORDON_OP_CONNECT, {endpoint, name}))
    throw Refused(*refused);

  Ruling by_name = name.empty() ? Ruling{CORDON_NAMELESS} : rules_.on_name(name, endpoint.port);
  // A front end may route by the port in Host.
  if (by_name.allows() && port) by_name = rules_.on_name(name, *port);
  const bool is_denied = by_name.reason == CORDON_DENIED || by_address.reason == CORDON_DENIED;
  const bool is_allowed_by_address = by_address.allows() && !stands_in && !is_proxy(endpoint);
  if (is_denied || !(by_name.allows() || is_allowed_by_address)) {
    const Refusal refusal{
        CORDON_OP_CONNECT, by_address.reason == CORDON_DENIED ? by_address : by_name, {endpoint, name}};
    if (!lets_through(refusal.ruling) || (stands_in && name.empty())) refuse(client, refusal);
    report(client, refusal);
    if (!stands_in) return {"", endpoint, rules_.takes_proxy(endpoint)};
  } else if (is_allowed_by_address && (rules_.proxies().empty() || !by_name.allows())) {
    return {"", endpoint, rules_.takes_proxy(endpoint)};
  }
  return {name, endpoint, rules_.takes_proxy(name)};
}

// Through the proxy to the proxy would be a tunnel that nobody checks, and it may have any number of names.
// On the web's ports, no CONNECT gets past the gateway.
bool Gatekeeper::may_lead_to_proxy(const Route& route) const {
  const uint16_t port = route.endpoint.port;
  const Ruling ruling =
      route.name.empty() ? rules_.on_address(route.endpoint) : rules_.on_name(route.name, port);
  const Rule* grant = ruling.allows() ? policy_.numbered(ruling.rule) : nullptr;
  const Ports granted = grant == nullptr ? Ports{}
                                         : (is_request_rule(grant->kind) ? WebHost::of(*grant).ports
                                                                         : parse_destination(*grant).ports);
  const bool is_meant = granted.first == granted.last || std::ranges::count(kWebPorts, port) != 0;
  return std::ranges::any_of(rules_.proxies(), [&](const NetworkRules::Upstream& upstream) {
    return upstream.proxy.port == port && (!is_meant || route.name == upstream.proxy.host);
  });
}

// Whether it goes elsewhere than the client's own connection would have. A direct one is checked on dialling.
bool Gatekeeper::strays(const Route& route, const Target& target) const {
  if (target.is_asked_of_proxy) return !route.by_proxy;
  const Address chosen = address_of(target.endpoint);
  if (route.name.empty() || !route.by_proxy) return false;
  return route.name != target.name && std::ranges::count(addresses_of(route.name), chosen) == 0;
}

Route Gatekeeper::route(const cordon_endpoint& client, const Target& target, std::string name,
                        std::optional<uint16_t> port) {
  Route route = choose_route(client, target, std::move(name), port);
  route.keeps_address = target.is_nested;
  const Target refused{route.endpoint, route.name};
  if (route.by_proxy) {
    if (const auto objection = ask_guardrails(client, CORDON_OP_CONNECT,
                                              {.endpoint = route.endpoint, .is_asked_of_proxy = true}))
      throw Refused(*objection);
  }
  if (route.by_proxy && may_lead_to_proxy(route))
    refuse(client, {CORDON_OP_CONNECT, {CORDON_PROXY_ITSELF}, refused});
  if (target.is_nested && strays(route, target))
    refuse(client, {CORDON_OP_CONNECT, {CORDON_OTHER_ADDRESS}, refused});
  return route;
}

Target Gatekeeper::target_named(const std::string& name, uint16_t port) {
  return {endpoint_at(book_.stand_in_for(name), port), name};
}

bool Gatekeeper::is_proxy(const cordon_endpoint& endpoint) const {
  return std::ranges::any_of(rules_.proxies(), [&endpoint](const NetworkRules::Upstream& upstream) {
    return upstream.proxy.port == endpoint.port &&
           std::ranges::count(upstream.addresses, address_of(endpoint)) != 0;
  });
}

std::vector<Address> Gatekeeper::usable_addresses(const cordon_endpoint& client, const Route& route) const {
  const Address chosen = address_of(route.endpoint);
  if (route.name.empty()) return {chosen};
  std::vector<Address> addresses = addresses_of(route.name);
  if (route.keeps_address && !addresses.empty()) {
    std::erase_if(addresses, [&chosen](const Address& address) { return address != chosen; });
    if (addresses.empty())
      refuse(client, {CORDON_OP_CONNECT, {CORDON_OTHER_ADDRESS}, {route.endpoint, route.name}});
  }
  // The client's connection has succeeded, so it will not try the other family by itself.
  std::ranges::stable_sort(addresses, {}, [&chosen](const Address& address) {
    return address == chosen ? 0
                             : 1 + (cordon_is_ipv4(address.data()) == cordon_is_ipv4(chosen.data()) ? 1 : 0);
  });
  // The kernel has let the client go to the address that it chose, and judges the gateway's packets too.
  const bool has_others =
      std::ranges::any_of(addresses, [&chosen](const Address& address) { return address != chosen; });
  const std::vector<Address> own = has_others ? own_addresses() : std::vector<Address>();
  std::optional<Refusal> first;
  std::erase_if(addresses, [&](const Address& address) {
    const cordon_endpoint endpoint = endpoint_at(address, route.endpoint.port);
    Ruling ruling = rules_.on_address(endpoint);
    if (ruling.reason == CORDON_NO_GRANT)
      ruling.reason = is_barred(address, own) ? CORDON_BARRED_ADDRESS : CORDON_ALLOWED;
    if (is_proxy(endpoint)) ruling = {CORDON_PROXY_ITSELF};
    if (!ruling.allows() && !first) first = {CORDON_OP_CONNECT, ruling, {endpoint, route.name}};
    return !ruling.allows();
  });
  if (addresses.empty() && first) refuse(client, *first);
  return addresses;
}

void Gatekeeper::refuse(const cordon_endpoint& client, const Refusal& refusal, std::string detail) const {
  report(client, refusal);
  throw Refused{refusal, std::move(detail)};
}

std::string Gatekeeper::explain(const Refused& refused) const {
  const auto& [op, ruling, target, is_routine, guardrail, request] = refused.refusal;
  const std::string subject =
      request.empty() ? "to " + format_endpoint(target.endpoint, target.name) : request;
  const auto line = [&subject](const std::string& cause) {
    return printable(fmt::format("Cordon, the sandbox around this program, refused the request {}: {}",
                                 subject, cause)) +
           "\n";
  };
  if (guardrail != 0) return line(refused.detail) + "Only the machine's administrator can change that.\n";
  const Rule* rule = policy_.numbered(ruling.rule);
  const Event event{
      .op = std::string(kOpNames.at(op)),
      .target = request.empty() ? format_endpoint(target.endpoint) : request.substr(request.find(' ') + 1),
      .name = target.name,
      .argv = {request.substr(0, request.find(' '))},
      .layer = std::string(kOwnLayer),
      .rule = rule != nullptr ? rule->label() : std::string(describe_reason(ruling.reason)),
      .reason = ruling.reason};
  std::string text = line(event.rule);
  if (!refused.detail.empty()) text += printable(refused.detail) + "\n";
  if (ruling.reason < CORDON_FIRST_FIXED_REASON)
    text += fmt::format("For whoever runs the sandbox: {}\n", advise(event));
  return text;
}

}  // namespace cordon
