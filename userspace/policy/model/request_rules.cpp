#include "policy/model/request_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/encodings.h"
#include "base/text.h"

namespace cordon {
namespace {

constexpr const char* kRequestForm =
    R"(Write it as "GET,HEAD api.example.com/v1/**", or with * for every method.)";
constexpr std::string_view kAnyWrite = "WRITE";

bool is_method(const std::string& word) {
  return word == "*" ||
         std::ranges::all_of(word, [](char byte) { return (byte >= 'A' && byte <= 'Z') || byte == '-'; });
}

}  // namespace

std::string WebRequest::target() const {
  return port == kHttpsPort ? host + raw_path : fmt::format("{}:{}{}", host, port, raw_path);
}

RequestRule::RequestRule(const Rule& rule) try : kind_(rule.kind) {
  const std::vector<std::string> words = split(rule.pattern, ' ');
  if (words.size() < 2 || words[0].ends_with(','))
    throw Error("it needs methods with no space between them, and then a host and a path", kRequestForm);
  methods_ = split(words[0], ',');
  if (methods_.empty() || !std::ranges::all_of(methods_, is_method))
    throw Error("it must start with methods, in capitals", kRequestForm);
  add_place(words[1], kind_ != RuleKind::kHttpAllow);
  for (const std::string& word : std::span(words).subspan(2)) read_option(word);
} catch (const Error& error) {
  throw rule.error(error.what(), error.hint());
}

void RequestRule::add_place(std::string_view text, bool restricts) {
  if (text.find("://") < text.find('/'))
    throw Error("a rule has no scheme",
                "Leave it out. For plain HTTP, write the port, as in example.com:80/**.");
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos)
    throw Error("it names no path", "For the whole host, end it with /**.");
  if (text.find('=', text.find('?')) != std::string_view::npos)
    throw Error("rules do not look at the query", "Leave out all from the ?.");
  places_.push_back({WebHost::parse(text.substr(0, slash), restricts), PathPattern(text.substr(slash))});
}

void RequestRule::read_option(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  const std::string_view value = word.substr(std::min(name.size() + 1, word.size()));
  if (word == "loose") {
    is_loose_ = true;
  } else if (name == "unless") {
    add_place(value, false);
  } else if (name == "graphql" && kind_ == RuleKind::kHttpAllow &&
             (value == kGraphqlQuery ||
              (value.starts_with(kGraphqlPullRequest) && split(value, '/').size() == 2))) {
    graphql_ = value;
  } else {
    throw Error(fmt::format("\"{:.80}\" cannot follow the path", word),
                "Write %20 for a space. The options are loose and unless=HOST/PATH, and in a grant "
                "graphql=query and graphql=createPullRequest:OWNER/NAME.");
  }
}

bool RequestRule::is_about(const std::string& host, uint16_t port) const {
  const WebHost& own = places_[0].host;
  return kind_ == RuleKind::kHttpAllow ? own.covers(host, port) : own.restricts(host, port);
}

bool RequestRule::grants(const Place& place, const WebRequest& request) const {
  return place.host.covers(request.host, request.port) &&
         (is_loose_ ? place.path.grants_loosely(request.path) : place.path.grants(request.path));
}

bool RequestRule::covers(const WebRequest& request) const {
  const bool is_grant = kind_ == RuleKind::kHttpAllow;
  const std::string method = is_grant ? request.method : upper_case(request.method);
  const auto is_meant = [&](const std::string& listed) {
    return listed == "*" || listed == method ||
           (listed == kAnyWrite && request.method != "GET" && request.method != "HEAD");
  };
  const auto is_granted_by = [&](const Place& place) { return grants(place, request); };
  return is_about(request.host, request.port) && std::ranges::any_of(methods_, is_meant) &&
         (is_grant ? is_granted_by(places_[0]) : places_[0].path.catches(request.path)) &&
         std::none_of(places_.begin() + 1, places_.end(), is_granted_by);
}

RequestRules::RequestRules(const Policy& policy) {
  for (size_t index = 0; index < policy.rules.size(); index++) {
    const Rule& rule = policy.rules[index];
    if (is_request_rule(rule.kind)) rules_.emplace_back(RequestRule(rule), index + 1);
    if (rule.kind == RuleKind::kHttpOpaque) opaque_hosts_.push_back(WebHost::of(rule));
    if (rule.kind == RuleKind::kSecretHost)
      secret_hosts_.push_back({rule.text, WebHost::of(rule), rule.pattern.ends_with(kSharedHostMark)});
    if (rule.kind == RuleKind::kRecord && rule.pattern == "http.request") recording_rule_ = index + 1;
  }
}

bool RequestRules::has_rule_for(const std::string& host, uint16_t port) const {
  return std::ranges::any_of(rules_, [&](const auto& entry) { return entry.first.is_about(host, port); });
}

bool RequestRules::must_stay_opaque(const std::string& host, uint16_t port) const {
  return std::ranges::any_of(opaque_hosts_, [&](const WebHost& opaque) { return opaque.covers(host, port); });
}

std::vector<RequestRules::SecretHost> RequestRules::secrets_of(const std::string& host, uint16_t port) const {
  std::vector<SecretHost> found;
  if (must_stay_opaque(host, port)) return found;
  std::ranges::copy_if(secret_hosts_, std::back_inserter(found),
                       [&](const SecretHost& entry) { return entry.host.restricts(host, port); });
  return found;
}

Ruling RequestRules::judge(const WebRequest& request, Ruling whole_host) const {
  Ruling ruling = whole_host;
  uint16_t asking_rule = 0;
  bool is_spelled_out = false;
  for (const auto& [rule, number] : rules_) {
    if (!rule.covers(request)) continue;
    if (rule.kind() == RuleKind::kHttpDeny) return {CORDON_DENIED, number};
    if (rule.kind() == RuleKind::kHttpAsk) {
      asking_rule = number;
    } else if (rule.graphql().empty() || rule.graphql() == request.graphql) {
      if (ruling.reason == CORDON_NO_GRANT) ruling = {CORDON_ALLOWED, number};
      is_spelled_out |= rule.is_spelled_out();
    }
  }
  const bool asks = asking_rule != 0 && !is_spelled_out && ruling.reason != CORDON_DENIED;
  return asks ? Ruling{CORDON_NO_GRANT, asking_rule} : ruling;
}

std::vector<std::string> RequestRules::graphql_conditions(const WebRequest& request) const {
  std::vector<std::string> conditions;
  for (const auto& [rule, number] : rules_) {
    if (!rule.graphql().empty() && rule.covers(request)) conditions.push_back(rule.graphql());
  }
  return conditions;
}

bool is_echo_method(std::string_view method) { return has_word("TRACE TRACK", upper_case(method)); }

bool decrypts(const Policy& policy) {
  return std::ranges::any_of(policy.rules, [](const Rule& rule) {
    return diverts_host(rule.kind) && rule.kind != RuleKind::kSocketProxy;
  });
}

std::vector<WebRequest> readings_of_request(const WebRequest& request, std::string_view query,
                                            std::vector<std::string> overrides) {
  constexpr std::string_view kDiscovery = "/info/refs";
  std::vector<WebRequest> readings = {request};
  for (const std::string& parameter : split(replace_all(std::string(query), ";", "&"), '&')) {
    const std::string plain = percent_decoded(parameter).value_or(parameter);
    if (plain.starts_with("_method=")) overrides.push_back(plain.substr(plain.find('=') + 1));
    if (plain != "service=git-receive-pack" || !request.raw_path.ends_with(kDiscovery)) continue;
    if (readings.size() > kMostReadings) break;
    WebRequest push = request;
    push.method = "POST";
    push.raw_path.replace(push.raw_path.size() - kDiscovery.size(), kDiscovery.size(), "/git-receive-pack");
    push.path = RequestPath::parse(push.raw_path).value();
    readings.push_back(std::move(push));
  }
  for (const std::string& listed : overrides) {
    for (const std::string& method : split(replace_all(listed, " ", ","), ',')) {
      if (readings.size() <= kMostReadings) readings.emplace_back(request).method = upper_case(method);
    }
  }
  return readings;
}

}  // namespace cordon
