#include "policy/addresses.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "address.h"

namespace cordon {
namespace {

constexpr unsigned kAddressBits = 128;
constexpr unsigned kIpv4Start = 96;
constexpr uint16_t kAllProtocols = CORDON_TCP | CORDON_UDP | CORDON_ICMP;
constexpr const char* kForms =
    R"(Write it as "10.0.0.0/8:5432", "[::1]:80", "localhost:3000" or "udp://10.0.0.1:123".)";

struct Written {
  uint16_t protocols = 0;
  std::string_view host;
  std::optional<std::string_view> ports;
};

unsigned parse_number(std::string_view text, unsigned lowest, unsigned highest, std::string_view what) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < lowest || value > highest) {
    throw Error(fmt::format("the {} must be a number from {} to {}", what, lowest, highest), kForms);
  }
  return value;
}

Written take_apart(std::string_view text) {
  Written written;
  if (const size_t end = text.find("://"); end != std::string_view::npos) {
    const std::string_view scheme = text.substr(0, end);
    if (scheme != "tcp" && scheme != "udp" && scheme != "icmp") {
      throw Error("the protocol must be tcp://, udp:// or icmp://", kForms);
    }
    written.protocols = scheme == "tcp" ? CORDON_TCP : (scheme == "udp" ? CORDON_UDP : CORDON_ICMP);
    text.remove_prefix(end + 3);
  }
  const size_t colon = text.rfind(':');
  const size_t bracket = text.rfind(']');
  // A bare IPv6 address has several colons and no port.
  const bool has_port = colon != std::string_view::npos &&
                        (bracket == std::string_view::npos ? text.find(':') == colon : bracket < colon);
  written.host = has_port ? text.substr(0, colon) : text;
  if (has_port) written.ports = text.substr(colon + 1);
  return written;
}

void set_ports(cordon_address_rule& entry, std::optional<std::string_view> ports) {
  entry.last_port = UINT16_MAX;
  if (!ports || *ports == "*") return;
  const size_t dash = ports->find('-');
  entry.first_port = parse_number(ports->substr(0, dash), 1, UINT16_MAX, "port");
  entry.last_port = dash == std::string_view::npos
                        ? entry.first_port
                        : parse_number(ports->substr(dash + 1), entry.first_port, UINT16_MAX, "last port");
}

// Gives the prefix length, counted in the mapped form.
unsigned set_network(cordon_address_rule& entry, std::string host) {
  // Brackets go round the address, with or without its prefix.
  if (const size_t close = host.find(']'); host.starts_with('[') && close != std::string::npos &&
                                           (close + 1 == host.size() || host[close + 1] == '/')) {
    host.erase(close, 1).erase(0, 1);
  }
  const size_t slash = host.find('/');
  const std::string address = host.substr(0, slash);
  unsigned start = 0;
  if (inet_pton(AF_INET, address.c_str(), &entry.address[3]) == 1) {
    entry.address[2] = htonl(0xffff);
    start = kIpv4Start;
  } else if (inet_pton(AF_INET6, address.c_str(), static_cast<void*>(entry.address)) != 1) {
    const bool is_name = address.find(':') == std::string::npos &&
                         std::ranges::any_of(address, [](unsigned char byte) { return std::isalpha(byte); });
    if (!is_name) throw Error("this is not an IP address", kForms);
    throw Error("rules by host name cannot be enforced yet", R"(List the host's addresses, or allow "*".)");
  }
  const unsigned bits = slash == std::string::npos
                            ? kAddressBits
                            : start + parse_number(host.substr(slash + 1), 0, kAddressBits - start, "prefix");
  for (unsigned bit = 0; bit < bits; bit++) entry.mask[bit / 32] |= htonl(1U << (31 - bit % 32));
  for (int word = 0; word < 4; word++) {
    if ((entry.address[word] & ~entry.mask[word]) != 0) {
      throw Error("the address has bits set past its prefix",
                  "Give the network's first address, or drop the prefix.");
    }
  }
  return bits;
}

cordon_address_rule make_entry(const Written& written, const std::string& host, uint16_t action) {
  cordon_address_rule entry{};
  entry.action = action;
  if (written.protocols == CORDON_ICMP && written.ports) throw Error("ICMP has no ports", "Remove the port.");
  set_ports(entry, written.ports);
  const bool every_protocol =
      action == CORDON_ADDRESS_DENY || (action == CORDON_ADDRESS_ALLOW && written.host == "*");
  entry.protocols =
      written.protocols != 0 ? written.protocols : (every_protocol ? kAllProtocols : +CORDON_TCP);
  const unsigned bits = set_network(entry, host);
  if (bits == kAddressBits) cordon_resolve_unspecified(entry.address);
  const bool is_ipv4 = bits >= kIpv4Start && cordon_is_ipv4(entry.address) != 0;
  entry.scopes = is_ipv4 ? CORDON_REMOTE4 | CORDON_LOCAL4 : CORDON_REMOTE6 | CORDON_LOCAL6;
  // A wide range does not open loopback or link-local addresses; only one that lies within them does.
  if (action == CORDON_ADDRESS_ALLOW) {
    std::array<__be32, 4> last{};
    for (int word = 0; word < 4; word++) last.at(word) = entry.address[word] | ~entry.mask[word];
    const bool local = (cordon_scope_of(entry.address) & cordon_scope_of(last.data()) &
                        (CORDON_LOCAL4 | CORDON_LOCAL6)) != 0;
    if (!local) entry.scopes &= CORDON_REMOTE4 | CORDON_REMOTE6;
  }
  return entry;
}

std::vector<cordon_address_rule> parse_entries(std::string_view text, uint16_t action) {
  // inet_pton would stop there, and pass over the rest.
  if (text.find('\0') != std::string_view::npos) throw Error("it holds a NUL character", "Remove that.");
  Written written = take_apart(text);
  const bool listening = action == CORDON_ADDRESS_LISTEN;
  if (listening && !written.ports && !written.host.empty() &&
      written.host.find_first_not_of("0123456789-") == std::string_view::npos) {
    written = {written.protocols, "*", written.host};
  }
  std::vector<std::string> hosts = {std::string(written.host)};
  if (written.host == "localhost") hosts = {"127.0.0.1", "::1"};
  if (written.host == "*" || (listening && (written.host == "[::]" || written.host == "::"))) {
    hosts = {"0.0.0.0/0", "::/0"};
  }
  if (listening && written.host == "0.0.0.0") hosts = {"0.0.0.0/0"};
  std::vector<cordon_address_rule> entries;
  entries.reserve(hosts.size());
  for (const std::string& host : hosts) entries.push_back(make_entry(written, host, action));
  return entries;
}

}  // namespace

std::vector<cordon_address_rule> parse_address_rule(const Rule& rule) {
  uint16_t action = CORDON_ADDRESS_ALLOW;
  if (rule.kind == RuleKind::kNetDeny) action = CORDON_ADDRESS_DENY;
  if (rule.kind == RuleKind::kNetListen) action = CORDON_ADDRESS_LISTEN;
  try {
    return parse_entries(rule.pattern, action);
  } catch (const Error& error) {
    throw rule.error(error.what(), error.mend());
  }
}

std::vector<cordon_address_rule> compile_addresses(const Policy& policy) {
  std::vector<cordon_address_rule> entries;
  size_t count = 0;
  for (size_t index = 0; index < policy.rules.size(); index++) {
    const Rule& rule = policy.rules[index];
    if (!is_address_rule(rule.kind)) continue;
    if (++count > kMaxAddressRules) {
      throw rule.error(fmt::format("a policy holds at most {} network rules", kMaxAddressRules),
                       "Merge addresses into ranges such as 10.0.0.0/8.");
    }
    for (cordon_address_rule entry : parse_address_rule(rule)) {
      entry.rule = index + 1;
      entries.push_back(entry);
    }
  }
  std::ranges::stable_sort(entries, {}, &cordon_address_rule::action);
  return entries;
}

cordon_endpoint parse_endpoint(std::string_view text) {
  const cordon_address_rule entry = parse_entries(text, CORDON_ADDRESS_ALLOW).front();
  if (entry.mask[3] != UINT32_MAX ||
      (entry.first_port != entry.last_port && entry.protocols != CORDON_ICMP)) {
    throw Error(fmt::format("\"{}\" is not one address and one port", text), "Write it as 10.0.0.1:443.");
  }
  cordon_endpoint endpoint{{}, entry.first_port, entry.protocols};
  std::ranges::copy(entry.address, std::begin(endpoint.address));
  return endpoint;
}

std::string format_endpoint(const cordon_endpoint& endpoint) {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const bool is_ipv4 = cordon_is_ipv4(endpoint.address) != 0;
  inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &endpoint.address[is_ipv4 ? 3 : 0], buffer.data(), buffer.size());
  const std::string host = is_ipv4 ? std::string(buffer.data()) : fmt::format("[{}]", buffer.data());
  if (endpoint.protocol == CORDON_ICMP) return "icmp://" + host;
  return fmt::format("{}{}:{}", endpoint.protocol == CORDON_UDP ? "udp://" : "", host, endpoint.port);
}

}  // namespace cordon
