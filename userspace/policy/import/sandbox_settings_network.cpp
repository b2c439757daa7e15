// The part of SandboxSettings that reads `network`.
#include <fmt/core.h>

#include "base/text.h"
#include "policy/import/foreign_paths.h"
#include "policy/import/sandbox_settings.h"
#include "policy/model/proxy.h"

namespace cordon {

void SandboxSettings::add_host(RuleKind kind, const JsonSetting& from, const std::string& host,
                               std::string reason) {
  // A rule of ours would read more into these than srt does.
  if (host.find_first_of("/$\\") != std::string::npos) {
    throw from.error(
        fmt::format("\"{:.200}\" is not a host", host),
        R"(Write a name or an address, as in "example.com", "*.example.org" or "example.com:443".)");
  }
  add(kind, from, host, std::move(reason));
}

void SandboxSettings::read_proxies(const JsonSetting& network) {
  const JsonSetting parent = network["parentProxy"];
  parent.note_unknown_keys("http https noProxy", imported_.warnings);
  const JsonSetting own = network["httpProxyPort"] ? network["httpProxyPort"] : network["socksProxyPort"];
  if (own) {
    add(RuleKind::kProxy, own,
        fmt::format("{}://127.0.0.1:{}", network["httpProxyPort"] ? "http" : "socks5", own.port()));
    if (network["httpProxyPort"] && network["socksProxyPort"])
      imported_.notes.push_back(network["socksProxyPort"].place() +
                                " is not used: all goes through httpProxyPort");
    if (!network["allowedDomains"].items().empty()) return;
    add(RuleKind::kNetAllow, own, "*");
    imported_.notes.push_back(own.place() + ": allowedDomains is empty, so that proxy alone decides");
    return;
  }
  const JsonSetting upstream = parent["https"] ? parent["https"] : parent["http"];
  if (!upstream) return;
  add(RuleKind::kProxy, upstream, replace_all(upstream.text(), "$", "%24"));
  if (parent["http"] && parent["http"].text() != upstream.text())
    imported_.notes.push_back(parent["http"].place() + " is not used: all goes through the proxy for https");
  add_exemptions(imported_.rules, {.origin = parent["noProxy"].place(), .pattern = parent["noProxy"].text()});
}

void SandboxSettings::read_network(const JsonSetting& network) {
  network.note_unknown_keys(
      "default allowedDomains deniedDomains deniedDomainReasons deniedResolvedAddresses strictAllowlist "
      "allowUnixSockets "
      "allowAllUnixSockets allowLocalBinding allowLocalPorts allowMachLookup httpProxyPort socksProxyPort "
      "parentProxy "
      "allowPlaintextHeaderSet ambiguousRequestTarget allowManagedDomainsOnly tlsTerminate mitmProxy "
      "allowRead allowWrite "
      "askRead askWrite denyRead denyWrite stripResponseHeaders refuseOpaqueTunnels requireHostMatch",
      imported_.warnings);
  for (const char* key : {"stripResponseHeaders", "refuseOpaqueTunnels", "requireHostMatch"})
    refuse_if_given(network[key]);
  if (network["default"] && network["default"].text() != "deny")
    throw network["default"].error("has an unknown value", R"(Write "deny".)");

  for (const JsonSetting& host : network["allowedDomains"].items())
    add_host(RuleKind::kNetAllow, host, host.text());
  for (const JsonSetting& host : network["deniedDomains"].items())
    add_host(RuleKind::kNetDeny, host, host.text(), network["deniedDomainReasons"][host.text()].text());
  for (const JsonSetting& range : network["deniedResolvedAddresses"].items())
    add(RuleKind::kNetDeny, range, replace_all(range.text(), "$", "\\$"));
  for (const JsonSetting& port : network["allowLocalPorts"].items())
    add(RuleKind::kNetAllow, port, "localhost:" + port.port());
  if (network["allowLocalBinding"].flag()) {
    imported_.notes.push_back(
        network["allowLocalBinding"].place() +
        " needs no rule: the sandbox's own servers work, and the host's need a port listed");
  }
  for (const JsonSetting& socket : network["allowUnixSockets"].items()) {
    if (socket.text().empty()) throw socket.error("names no path", "Remove it.");
    add(RuleKind::kUnixConnect, socket, rule_for_literal(socket.text()));
  }
  // Abstract sockets stay shut, as they are behind srt's network namespace.
  if (network["allowAllUnixSockets"].flag()) add(RuleKind::kUnixConnect, network["allowAllUnixSockets"], "/");
  read_proxies(network);
  read_interception(network);
  read_request_lists(network);
}

}  // namespace cordon
