#pragma once

#include <string>
#include <vector>

#include "policy/model/network_rules.h"
#include "policy/model/request_path.h"
#include "policy/model/web_host.h"

namespace cordon {

inline constexpr size_t kMaxRequestRules = 2000;
// Values of a rule's `graphql=`. The second is followed by OWNER/NAME.
inline constexpr std::string_view kGraphqlQuery = "query";
inline constexpr std::string_view kGraphqlPullRequest = "createPullRequest:";

// What the rules are asked about.
struct WebRequest {
  std::string method;
  std::string host;
  uint16_t port = kHttpsPort;
  std::string raw_path;
  RequestPath path;
  std::string graphql;  // the value of `graphql=` that its body has been found to meet

  // As in an event: HOST[:PORT]/PATH.
  [[nodiscard]] std::string target() const;
};

// METHODS HOST[:PORT]/PATH, and then any of: loose, unless=HOST[:PORT]/PATH, graphql=WHAT.
class RequestRule {
 public:
  // Throws for a wrong rule.
  explicit RequestRule(const Rule& rule);

  // Whatever its body holds.
  [[nodiscard]] bool covers(const WebRequest& request) const;
  [[nodiscard]] bool is_about(const std::string& host, uint16_t port) const;
  [[nodiscard]] RuleKind kind() const { return kind_; }
  [[nodiscard]] const std::string& graphql() const { return graphql_; }
  [[nodiscard]] bool is_spelled_out() const { return places_[0].path.is_spelled_out(); }

 private:
  struct Place {
    WebHost host;
    PathPattern path;
  };

  void read_option(std::string_view word);
  void add_place(std::string_view text, bool restricts);
  [[nodiscard]] bool grants(const Place& place, const WebRequest& request) const;

  RuleKind kind_;
  std::vector<std::string> methods_;
  std::vector<Place> places_;  // its own, and then its exceptions
  bool is_loose_ = false;
  std::string graphql_;
};

// A policy's [http] section and the hosts of its secrets, as the gateway and `why` need them.
class RequestRules {
 public:
  struct SecretHost {
    std::string secret;
    WebHost host;
    bool is_shared = false;  // other credentials may go there too
  };

  explicit RequestRules(const Policy& policy);

  [[nodiscard]] bool has_rule_for(const std::string& host, uint16_t port) const;
  // Those that plain HTTP reaches count too, though nothing real is sent there.
  [[nodiscard]] std::vector<SecretHost> secrets_of(const std::string& host, uint16_t port) const;
  [[nodiscard]] bool must_stay_opaque(const std::string& host, uint16_t port) const;
  // The number of the rule that asks for allowed requests to be reported, or 0.
  [[nodiscard]] uint16_t recording_rule() const { return recording_rule_; }

  // `whole_host` is what the network rules say. A rule of http.ask refuses as if no grant were there.
  [[nodiscard]] Ruling judge(const WebRequest& request, Ruling whole_host) const;
  // What would have to be found in its body for a grant to apply.
  [[nodiscard]] std::vector<std::string> graphql_conditions(const WebRequest& request) const;

 private:
  std::vector<std::pair<RequestRule, uint16_t>> rules_;
  std::vector<SecretHost> secret_hosts_;
  std::vector<WebHost> opaque_hosts_;
  uint16_t recording_rule_ = 0;
};

// Follows the host in the pattern of a kSecretHost.
inline constexpr std::string_view kSharedHostMark = " shared";

// Its answer is the request itself.
bool is_echo_method(std::string_view method);

// Whether a run needs a certificate authority of its own.
bool decrypts(const Policy& policy);

inline constexpr size_t kMostReadings = 8;

// The requests that one may be taken for, itself first: by a server that lets a header or the query name
// another method, or because it opens a git push. `overrides` are the methods that it names so.
// It stops at one more than kMostReadings.
std::vector<WebRequest> readings_of_request(const WebRequest& request, std::string_view query,
                                            std::vector<std::string> overrides);

}  // namespace cordon
