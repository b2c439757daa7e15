#include "policy/model/web_host.h"

#include "base/text.h"
#include "policy/model/glob.h"
#include "policy/model/host_name.h"

namespace cordon {

WebHost WebHost::parse(std::string_view text, bool restricts) {
  const size_t colon = std::min(text.find(':'), text.size());
  const std::string name(text.substr(0, colon));
  const bool is_glob = restricts && name.find('*') != std::string::npos;
  const std::string plain = is_glob ? replace_all(name, "*", "x") : name;
  if (text.starts_with('[') || parse_address(plain) || (!is_glob && plain.find('.') == std::string::npos)) {
    throw Error("requests are told apart only for a host that is named in full",
                R"(Write a name such as "api.example.com" or "*.example.com:8443".)");
  }
  WebHost host{parse_name_pattern(plain)};
  if (is_glob) host.name = lower_case(name.ends_with('.') ? name.substr(0, name.size() - 1) : name);
  host.has_port = colon < text.size();
  if (host.has_port) {
    const Rule ports{.kind = RuleKind::kNetAllow,
                     .pattern = "host.example" + std::string(text.substr(colon))};
    try {
      host.ports = parse_destination(ports).ports;
    } catch (const Error&) {
      throw Error("its port is not a number from 1 to 65535, a range or *",
                  R"(Write it as "example.com:8443".)");
    }
  }
  return host;
}

std::string host_text_of(const Rule& rule) {
  std::string_view words = rule.pattern;
  if (is_request_rule(rule.kind)) take_piece(words, ' ');
  const std::string_view word = take_piece(words, ' ');
  return std::string(word.substr(0, word.find('/')));
}

WebHost WebHost::of(const Rule& rule) try {
  const bool restricts = rule.kind == RuleKind::kHttpDeny || rule.kind == RuleKind::kHttpAsk ||
                         rule.kind == RuleKind::kGuardedHost;
  WebHost host = parse(host_text_of(rule), restricts);
  if (!host.has_port && (rule.kind == RuleKind::kSocketProxy || rule.kind == RuleKind::kHttpOpaque))
    host.ports = {CORDON_TCP};
  return host;
} catch (const Error& error) {
  throw rule.error(error.what(), error.hint());
}

bool WebHost::covers(const std::string& host, uint16_t port) const {
  return ports.covers({CORDON_TCP, port, port}) && glob_matches(name, host);
}

}  // namespace cordon
