// The part of Gatekeeper that decides about HTTP requests.
#include <algorithm>

#include "gateway/gatekeeper.h"

namespace cordon {

bool Gatekeeper::reads(const std::string& host, uint16_t port) const {
  return !host.empty() && (request_rules_.has_rule_for(host, port) || guardrails_.have_rule_for(host, port) ||
                           !request_rules_.secrets_of(host, port).empty());
}

std::optional<std::string> Gatekeeper::host_to_read(const cordon_endpoint& client, const Target& target,
                                                    const std::string& name, bool can_decrypt,
                                                    bool is_tls) const {
  const uint16_t port = target.endpoint.port;
  // A client that gives no name has still got this address by one.
  std::string host = name.empty() ? target.name : full_name(name, target);
  // So has one that gives a name which does not lead here, and a server may go by the Host inside.
  const Address address = address_of(target.endpoint);
  const bool is_disguised = !reads(host, port) && reads(target.name, port) && !is_stand_in(address) &&
                            !target.is_asked_of_proxy && std::ranges::count(addresses_of(host), address) == 0;
  if (is_disguised) host = target.name;
  if (!reads(host, port)) return std::nullopt;
  const bool is_named = !name.empty() && !is_disguised;
  const bool is_opaque = is_tls && (!can_decrypt || request_rules_.must_stay_opaque(host, port));
  if (is_named && !is_opaque) return host;
  const Ruling ruling{is_named ? CORDON_CANNOT_DECRYPT : CORDON_NAMELESS};
  const Refusal refusal{CORDON_OP_CONNECT, ruling, {target.endpoint, host}};
  if (guardrails_.have_rule_for(host, port, true))
    refuse(client, {CORDON_OP_CONNECT, {CORDON_CANNOT_DECRYPT}, refusal.target});
  if (request_rules_.has_rule_for(host, port) && !lets_through(ruling)) refuse(client, refusal);
  return std::nullopt;
}

Ruling Gatekeeper::ruling_on(const WebRequest& request, const cordon_endpoint& endpoint) const {
  Ruling whole_host = rules_.on_whole_host(request.host, request.port);
  if (whole_host.reason == CORDON_NO_GRANT && !is_stand_in(address_of(endpoint)) && !is_proxy(endpoint))
    whole_host = rules_.on_address(endpoint);
  // Where only the host lacks a grant, auditing has told of that already.
  if (whole_host.reason == CORDON_NO_GRANT && lets_through(whole_host) &&
      !rules_.on_name(request.host, request.port).allows())
    whole_host = {CORDON_ALLOWED};
  return request_rules_.judge(request, whole_host);
}

void Gatekeeper::ask_guardrails(const cordon_endpoint& client, const WebRequest& request,
                                Refusal about) const {
  for (const Guardrails::Objection& objection : guardrails_.objections(request)) {
    about.ruling = objection.ruling;
    about.guardrail = objection.guardrail;
    report(client, about);
    if (objection.refuses) throw Refused{about, objection.text};
  }
}

void Gatekeeper::record(const cordon_endpoint& client, Refusal about) const {
  about.ruling = {CORDON_RECORDED, request_rules_.recording_rule()};
  if (const auto recorder = guardrails_.recorder()) std::tie(about.guardrail, about.ruling.rule) = *recorder;
  if (about.ruling.rule != 0) report(client, about);
}

}  // namespace cordon
