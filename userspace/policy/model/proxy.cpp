#include "policy/model/proxy.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "address.h"
#include "base/text.h"
#include "policy/model/host_name.h"

namespace cordon {
namespace {

constexpr uint32_t kFirstStandIn = 198U << 24 | 18U << 16;
constexpr size_t kMaxLoginBytes = 255;
constexpr const char* kForm =
    R"(Write it as "http://HOST:PORT", "https://HOST:PORT" or "socks5://HOST:PORT", or write proxy = "none".)";

// In the order in which they count.
constexpr std::array kProxyVariables = {"https_proxy", "HTTPS_PROXY", "all_proxy",
                                        "ALL_PROXY",   "http_proxy",  "HTTP_PROXY"};
constexpr std::array kHttpProxyVariables = {"http_proxy", "HTTP_PROXY"};
constexpr std::array kNoProxyVariables = {"no_proxy", "NO_PROXY"};

std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); at++) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    const bool is_escape = text[at] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  if (plain.size() > kMaxLoginBytes) throw Error("a proxy's user and password hold at most 255 bytes each");
  return plain;
}

Proxy parse_url(std::string_view url) {
  Proxy proxy;
  if (const size_t end = url.find("://"); end != std::string_view::npos) {
    const std::string scheme = normal_name(url.substr(0, end)).value_or("");
    proxy.speaks_socks = scheme == "socks5" || scheme == "socks5h";
    proxy.speaks_tls = scheme == "https";
    if (!proxy.speaks_socks && !proxy.speaks_tls && scheme != "http")
      throw Error("a proxy must speak http, https or socks5", kForm);
    url.remove_prefix(end + 3);
  }
  if (const size_t end = url.rfind('@'); end != std::string_view::npos) {
    const std::string_view login = url.substr(0, end);
    proxy.user = unescape(login.substr(0, login.find(':')));
    if (login.find(':') != std::string_view::npos)
      proxy.password = unescape(login.substr(login.find(':') + 1));
    url.remove_prefix(end + 1);
  }
  if (url.ends_with('/')) url.remove_suffix(1);
  std::string target(url);
  if (url.ends_with(']') || url.find(':') == std::string_view::npos)
    target += proxy.speaks_socks ? ":1080" : (proxy.speaks_tls ? ":443" : ":80");
  const Destination destination = parse_target("tcp://" + target);
  proxy.port = destination.ports.first;
  proxy.host = destination.name.empty() ? target.substr(0, target.rfind(':')) : destination.name;
  std::erase_if(proxy.host, [](char byte) { return byte == '[' || byte == ']'; });
  if (!normal_name(proxy.host) && !parse_address(proxy.host))
    throw Error("a proxy is one host, not a range", kForm);
  return proxy;
}

std::string hide_login(std::string url) {
  const size_t end = url.rfind('@');
  const size_t scheme = url.find("://");
  const size_t start = scheme < end ? scheme + 3 : 0;
  return end == std::string::npos ? url : url.replace(start, end - start, "***");
}

std::optional<Rule> first_set(std::span<const char* const> names, RuleKind kind,
                              const Environment& variables) {
  for (const char* name : names) {
    const auto found = variables.find(name);
    if (found == variables.end() || found->second.empty()) continue;
    return Rule{kind, hide_login(found->second), fmt::format("${}", name), 0, found->second};
  }
  return std::nullopt;
}

std::vector<std::string> addresses_of(const Rule& rule, const Proxy& proxy) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int result = getaddrinfo(proxy.host.c_str(), nullptr, &hints, &list); result != 0) {
    throw rule.error(fmt::format("cannot find the proxy: {}", gai_strerror(result)),
                     R"(Check its name, or write proxy = "none" under [network].)");
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(list, freeaddrinfo);
  std::vector<std::string> addresses;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    addresses.push_back(split(text.data(), '%').at(0));
  }
  return addresses;
}

}  // namespace

Proxy parse_proxy(const Rule& rule) try { return parse_url(rule.pattern); } catch (const Error& error) {
  throw without_password(rule).error(error.what(), kForm);
}

bool has_tls_proxy(const Policy& policy) {
  return std::ranges::any_of(policy.rules, [](const Rule& rule) {
    return is_proxy_rule(rule.kind) && rule.pattern != kNoProxy && parse_proxy(rule).speaks_tls;
  });
}

bool is_proxy_rule(RuleKind kind) { return kind == RuleKind::kProxy || kind == RuleKind::kHttpProxy; }

Rule without_password(Rule rule) {
  // Its command may hold anything.
  if (rule.kind == RuleKind::kCredential && !rule.pattern.empty()) rule.pattern = rule.text;
  if (!is_proxy_rule(rule.kind)) return rule;
  rule.text = hide_login(rule.text);
  rule.pattern = hide_login(rule.pattern);
  return rule;
}

void add_exemptions(std::vector<Rule>& added, const Rule& variable) {
  for (std::string entry : split(replace_all(variable.pattern, " ", ","), ',')) {
    if (entry.starts_with("*.")) entry.erase(0, 1);
    if (entry.starts_with('.')) entry.erase(0, 1);
    if (std::ranges::count(entry, ':') == 1) entry.erase(entry.find(':'));
    for (const std::string& pattern : {entry, "*." + entry}) {
      Rule rule{RuleKind::kNoProxy, pattern, variable.origin, 0, pattern};
      try {
        parse_destination(rule);
      } catch (const Error&) {
        continue;
      }
      added.push_back(std::move(rule));
    }
  }
}

std::vector<Rule> implied_proxy_rules(const Policy& policy, const Environment& variables) {
  std::optional<Rule> proxy;
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kProxy) proxy = rule;
  }
  std::vector<Rule> added;
  const bool is_written = proxy.has_value();
  if (!is_written) proxy = first_set(kProxyVariables, RuleKind::kProxy, variables);
  if (!is_written && proxy) {
    added.push_back(*proxy);
    if (auto plain = first_set(kHttpProxyVariables, RuleKind::kHttpProxy, variables)) added.push_back(*plain);
    for (const Rule& rule : added) parse_proxy(rule);
    if (auto exempt = first_set(kNoProxyVariables, RuleKind::kNoProxy, variables))
      add_exemptions(added, *exempt);
  }
  if (!proxy || proxy->pattern == kNoProxy) return added;
  // The gateway takes over, and the command need not learn the password.
  for (const char* name : kProxyVariables)
    added.push_back({RuleKind::kEnvDeny, name, proxy->origin, 0, name});
  return added;
}

void add_proxy_addresses(Policy& policy) {
  if (policy.last(RuleKind::kGatewayRead) == nullptr || policy.last(RuleKind::kProxyAddress) != nullptr)
    return;
  std::map<RuleKind, Rule> in_force;
  for (const Rule& rule : policy.rules) {
    if (is_proxy_rule(rule.kind)) in_force[rule.kind] = rule;
  }
  for (const auto& [kind, rule] : in_force) {
    if (rule.pattern == kNoProxy) continue;
    const Proxy proxy = parse_proxy(rule);
    for (const std::string& address : addresses_of(rule, proxy)) {
      policy.rules.push_back(
          {RuleKind::kProxyAddress, proxy.host, rule.origin, 0, fmt::format("[{}]:{}", address, proxy.port)});
    }
  }
}

Address stand_in_address(uint32_t number) {
  return {0, 0, htonl(0xffff), htonl(kFirstStandIn + number % kStandInCount)};
}

bool is_stand_in(const Address& address) {
  return cordon_is_ipv4(address.data()) != 0 && ntohl(address[3]) - kFirstStandIn < kStandInCount;
}

}  // namespace cordon
