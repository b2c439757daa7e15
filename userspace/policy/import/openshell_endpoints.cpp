#include "policy/import/openshell_endpoints.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "policy/import/foreign_paths.h"
#include "policy/model/addresses.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

// One host and port.
struct Endpoint {
  JsonSetting setting;
  std::string host;
  std::string port;
  std::string protocol;  // empty if requests are not read
  std::string path;      // of the requests that it is for; empty for all

  [[nodiscard]] std::string place() const { return host + ":" + port; }
  [[nodiscard]] bool shares_place_with(const Endpoint& other) const {
    return port == other.port && (glob_matches(host, other.host) || glob_matches(other.host, host));
  }
};

std::string endpoint_host(const JsonSetting& setting) {
  const std::string host = lower_case(setting.text());
  const bool has_any_depth = host.starts_with("**.");
  if (host.find('*', has_any_depth ? 2 : 0) != std::string::npos) {
    throw no_equal(setting, "its wildcard would cover names at any depth, and all of the first label",
                   "List the hosts, or write **.NAME if any depth will do.");
  }
  if (parse_address(host)) return host.find(':') != std::string::npos ? "[" + host + "]" : host;
  if (host.empty() || host.find_first_of(":/$\\[]{}? ") != std::string::npos)
    throw setting.error("is not a host", "Write a name or an address, with no port.");
  return host.substr(has_any_depth ? 1 : 0);
}

std::vector<Endpoint> endpoints_in(const JsonSetting& setting) {
  refuse_unknown_keys(
      setting,
      "host port ports path protocol tls enforcement access rules deny_rules allowed_ips "
      "allow_encoded_slash websocket_credential_rewrite request_body_credential_rewrite "
      "allow_uninspected_credentials credential_signing signing_service signing_region "
      "credential_binding persisted_queries graphql_persisted_queries graphql_max_body_bytes mcp json_rpc");
  std::string protocol = lower_case(setting["protocol"].text());
  if (protocol == "tcp") protocol.clear();
  if (!protocol.empty() && protocol != "rest" && protocol != "graphql")
    throw no_equal(setting["protocol"], fmt::format("it does not read {:.20} messages", protocol),
                   "Remove the endpoint.");
  if (protocol.empty() && (setting["access"] || setting["rules"] || setting["deny_rules"] || setting["path"]))
    throw setting.error("has rules about requests, but no protocol that has them", "Add protocol: rest.");
  if (setting["allowed_ips"].says_something()) {
    throw no_equal(setting["allowed_ips"], "a name cannot be tied to addresses",
                   "Remove it, and deny the ranges that the name must not lead to.");
  }
  const std::string path = has_word("** /**", setting["path"].text()) ? "" : setting["path"].text();
  std::vector<Endpoint> endpoints;
  for (const JsonSetting& port :
       setting["ports"].says_something() ? setting["ports"].items() : std::vector{setting["port"]})
    endpoints.push_back({setting, endpoint_host(setting["host"]), port.port(), protocol, path});
  return endpoints;
}

// OpenShell's manual lets a `*` cross slashes, and its code does not. A grant gets the narrower reading, and
// a denial the wider.
std::vector<std::string> path_globs(const JsonSetting& from, const std::string& written, bool grants) try {
  if (written == kAnyDepth || written == "/**") return {"/**"};
  if (!written.starts_with('/') || written.find_first_of("{}$\\ ") != std::string::npos)
    throw Error("it must start with a slash, and hold no braces, $, backslash or space",
                "Write one rule for each.");
  std::string glob;
  for (std::string name : split(written, '/')) {
    // There, the slash before it must be in the path.
    const bool is_any_depth = name == kAnyDepth;
    while (!is_any_depth && name.find(kAnyDepth) != std::string::npos)
      name = replace_all(name, kAnyDepth, "*");
    glob += is_any_depth && grants ? "/*/**" : "/" + name;
  }
  if (glob.empty()) return {"/"};
  return grants ? std::vector{glob} : with_stars_across_slashes(glob);
} catch (const Error& error) {
  throw from.error(fmt::format("cannot be a rule about requests: {}", error.what()), error.hint());
}

std::string methods_of(const JsonSetting& method) {
  const std::string name = upper_case(method.text());
  if (name != "*" && (name.empty() || name == "WRITE" ||
                      name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != std::string::npos))
    throw method.error("is not a method", "Write one such as GET, or *.");
  return name == "GET" ? "GET,HEAD" : name;
}

std::string literal_start(const std::string& glob) { return glob.substr(0, glob.find_first_of("*?[")); }

class EndpointWriter {
 public:
  EndpointWriter(Translation& policy, const Endpoint& endpoint) : policy_(policy), endpoint_(endpoint) {}

  void add_rest() {
    const JsonSetting& setting = endpoint_.setting;
    if (const JsonSetting access = setting["access"]) {
      static const std::map<std::string, std::string> kMethods = {
          {"read-only", "GET,HEAD,OPTIONS"},
          {"read-write", "GET,HEAD,OPTIONS,POST,PUT,PATCH"},
          {"full", "*"}};
      if (!kMethods.contains(access.text()))
        throw access.error("has an unknown value", "Write read-only, read-write or full.");
      add(RuleKind::kHttpAllow, access, kMethods.at(access.text()), whole_path());
    }
    for (const JsonSetting& entry : setting["rules"].items()) {
      refuse_unknown_keys(entry, "allow");
      const JsonSetting rule = entry["allow"];
      if (rule["query"])
        throw no_equal(rule["query"], "rules do not look at the query", "Remove it to allow any.");
      refuse_unknown_keys(rule, "method path");
      if (!is_within_endpoint(rule["path"].text()))
        throw no_equal(rule["path"], "it is not plainly within its endpoint's path",
                       "Remove the endpoint's path.");
      add(RuleKind::kHttpAllow, rule, methods_of(rule["method"]), rule["path"].text());
    }
    for (const JsonSetting& rule : setting["deny_rules"].items()) {
      refuse_unknown_keys(rule, "method path query");
      if (rule["query"]) policy_.note(rule["query"], "is left out, so the request is denied with any query");
      add(RuleKind::kHttpDeny, rule, methods_of(rule["method"]), rule["path"].text());
    }
  }

  void add_graphql() {
    const JsonSetting& setting = endpoint_.setting;
    const auto refusal = [](const JsonSetting& part) {
      return no_equal(part, "a GraphQL rule can only allow every query", "Write access: read-only.");
    };
    if (setting["access"] && setting["access"].text() != "read-only") throw refusal(setting["access"]);
    for (const JsonSetting& entry : setting["rules"].items()) {
      refuse_unknown_keys(entry, "allow");
      if (entry["allow"].keys().size() != 1 || entry["allow"]["operation_type"].text() != "query")
        throw refusal(entry);
    }
    for (const JsonSetting& rule : setting["deny_rules"].items()) {
      if (!has_word("mutation subscription", rule["operation_type"].text())) throw refusal(rule);
    }
    add(RuleKind::kHttpAllow, setting, "POST", whole_path(), " graphql=query");
  }

 private:
  [[nodiscard]] std::string whole_path() const { return endpoint_.path.empty() ? "/**" : endpoint_.path; }

  [[nodiscard]] bool is_within_endpoint(const std::string& path) const {
    const std::string& own = endpoint_.path;
    return own.empty() || path == own ||
           (own == literal_start(own) + "**" && path.starts_with(literal_start(own)));
  }

  void add(RuleKind kind, const JsonSetting& from, const std::string& methods, const std::string& path,
           const char* option = "") {
    for (const std::string& glob : path_globs(from, path, kind == RuleKind::kHttpAllow))
      policy_.add(kind, from, fmt::format("{} {}{}{}", methods, endpoint_.place(), glob, option));
  }

  Translation& policy_;
  const Endpoint& endpoint_;
};

// OpenShell would judge a request by only one of the two, and here their grants add up.
void refuse_rival(const Endpoint& endpoint, const Endpoint& other) {
  const std::string start = literal_start(endpoint.path);
  const std::string others = literal_start(other.path);
  if ((endpoint.protocol != other.protocol || endpoint.path != other.path) &&
      (start.starts_with(others) || others.starts_with(start))) {
    throw no_equal(endpoint.setting, "another endpoint on its host and port may be for the same paths",
                   "Give each a path that the other's does not start with.");
  }
}

void note_differences(Translation& policy, const Endpoint& endpoint) {
  const JsonSetting& setting = endpoint.setting;
  if (!endpoint.protocol.empty() && setting["enforcement"].text() != "enforce")
    policy.note(setting, "only reported what breaks its rules, and now that is refused");
  for (const char* key : {"credential_binding", "credential_signing", "websocket_credential_rewrite",
                          "request_body_credential_rewrite", "graphql_persisted_queries"}) {
    if (setting[key].says_something())
      policy.note(setting[key], "is left out; credentials go under [[secrets]]");
  }
  if (!endpoint.host.starts_with('*')) return;
  policy.note(setting["host"], "may not lead to a private address, so none is reached on its port");
  for (const char* range : {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "[fc00::/7]"})
    policy.add(RuleKind::kNetDeny, setting["host"], fmt::format("{}:{}", range, endpoint.port));
}

}  // namespace

void add_openshell_endpoints(Translation& policy, const std::vector<JsonSetting>& settings) {
  constexpr size_t kMostEndpoints = 1000;
  std::vector<Endpoint> endpoints;
  for (const JsonSetting& setting : settings) {
    std::ranges::move(endpoints_in(setting), std::back_inserter(endpoints));
    if (endpoints.size() > kMostEndpoints) throw setting.error("is past 1,000 endpoints", "Use fewer.");
  }
  for (const Endpoint& endpoint : endpoints) {
    const JsonSetting& setting = endpoint.setting;
    note_differences(policy, endpoint);
    bool is_read_by_another = false;
    for (const Endpoint& other : endpoints) {
      if (other.protocol.empty() || !endpoint.shares_place_with(other)) continue;
      is_read_by_another = true;
      if (!endpoint.protocol.empty()) refuse_rival(endpoint, other);
    }
    if (endpoint.protocol.empty() && is_read_by_another) {
      policy.note(setting, "is left out, since it would pass by another endpoint's rules about requests");
    } else if (endpoint.protocol.empty()) {
      policy.allow_address(setting, endpoint.place());
    } else if (setting["access"].says_something() == setting["rules"].says_something()) {
      throw setting.error("needs either access or rules", "Give one of the two.");
    } else if (endpoint.protocol == "rest") {
      EndpointWriter(policy, endpoint).add_rest();
    } else {
      EndpointWriter(policy, endpoint).add_graphql();
    }
  }
}

}  // namespace cordon
