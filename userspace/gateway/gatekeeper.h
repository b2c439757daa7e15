#pragma once

#include <deque>
#include <map>

#include "gateway/dns/address_book.h"
#include "gateway/dns/dns_message.h"
#include "gateway/dns/watched_file.h"
#include "gateway/guardrails.h"
#include "gateway/hooks.h"
#include "policy/resolve/resolver_files.h"

namespace cordon {

// How the gateway reaches a host that it has allowed.
struct Route {
  std::string name;  // empty if the address alone decides
  cordon_endpoint endpoint{};
  bool by_proxy = false;
  bool keeps_address = false;  // the name's other addresses are not tried
};

// Ends a connection. It has been reported.
struct Refused {
  Refusal refusal;
  std::string detail;
};

// Takes the gateway's decisions, admits addresses and reports refusals. It waits for nothing.
class Gatekeeper {
 public:
  Gatekeeper(const GatewaySetup& setup, int root);

  // Admits all that it knows under a new policy, and decides by that from now on.
  void revise(const GatewaySetup& setup);
  [[nodiscard]] uint32_t revision() const { return revision_; }

  [[nodiscard]] const NetworkRules& rules() const { return rules_; }
  [[nodiscard]] const std::vector<std::string>& name_servers() const { return resolver_.servers; }
  // Takes up changes to resolv.conf and /etc/hosts. A name in the latter causes no question.
  void follow_files();

  // The answer, unless a name server must be asked.
  std::optional<std::string> answer(const cordon_endpoint& client, const DnsQuery& query);
  // Admits the reply's addresses. False if an alias is denied.
  bool accept(const cordon_endpoint& client, const std::string& name, const DnsReply& reply);

  // `name` is what the client gave by Host or SNI, and `port` the port beside it. Throws Refused.
  Route route(const cordon_endpoint& client, const Target& target, std::string name,
              std::optional<uint16_t> port = std::nullopt);
  // What a proxy's client asks for, as if it had connected there itself.
  Target target_named(const std::string& name, uint16_t port);
  [[nodiscard]] bool is_proxy(const cordon_endpoint& endpoint) const;
  [[nodiscard]] std::vector<Address> addresses_of(const std::string& name) const;
  // Those that the route may use, best first. Throws Refused if it has some and may use none.
  [[nodiscard]] std::vector<Address> usable_addresses(const cordon_endpoint& client,
                                                      const Route& route) const;

  [[nodiscard]] const RequestRules& request_rules() const { return request_rules_; }
  // The name by which the rules know a client's host, if its requests are to be read. `can_decrypt` is false
  // where the run has no authority. Throws Refused if they must be read, and cannot be.
  [[nodiscard]] std::optional<std::string> host_to_read(const cordon_endpoint& client, const Target& target,
                                                        const std::string& name, bool can_decrypt,
                                                        bool is_tls) const;
  [[nodiscard]] bool reads(const std::string& host, uint16_t port) const;
  [[nodiscard]] Ruling ruling_on(const WebRequest& request, const cordon_endpoint& endpoint) const;
  // Reports each guardrail that denies it, and throws Refused unless they only audit.
  void ask_guardrails(const cordon_endpoint& client, const WebRequest& request, Refusal about) const;
  // Reports an allowed request, if a layer wants that.
  void record(const cordon_endpoint& client, Refusal about) const;
  // NOLINTNEXTLINE(readability-simplify-boolean-expr): the hooks share these macros.
  [[nodiscard]] bool lets_through(Ruling ruling) const { return CORDON_RELAXES(mode_, ruling.reason); }

  [[nodiscard]] const Hooks& hooks() const { return hooks_; }
  void report(const cordon_endpoint& client, const Refusal& refusal) const { hooks_.report(client, refusal); }
  [[noreturn]] void refuse(const cordon_endpoint& client, const Refusal& refusal,
                           std::string detail = "") const;
  // For the body of a 403.
  [[nodiscard]] std::string explain(const Refused& refused) const;

 private:
  void admit(const std::string& name, const std::vector<Address>& addresses);
  void admit_hosts();
  void shut_denied_ports(const std::string& alias, const std::vector<Address>& addresses);
  // Reports each guardrail that denies the target's name. Gives the refusal, unless they only audit.
  std::optional<Refused> ask_guardrails(const cordon_endpoint& client, cordon_op op,
                                        const Target& target) const;
  // True if auditing lets it through.
  [[nodiscard]] bool report_question(const cordon_endpoint& client, const std::string& name, Ruling ruling);
  [[nodiscard]] bool is_worth_asking(const std::string& name) const;
  [[nodiscard]] bool is_routine_question(const std::string& name) const;
  [[nodiscard]] std::string judged_name(const std::string& name) const;
  Route choose_route(const cordon_endpoint& client, const Target& target, std::string name,
                     std::optional<uint16_t> port);
  [[nodiscard]] bool may_lead_to_proxy(const Route& route) const;
  [[nodiscard]] bool strays(const Route& route, const Target& target) const;
  [[nodiscard]] bool is_needless_search(const std::string& name) const;
  [[nodiscard]] std::string full_name(const std::string& name, const Target& target) const;

  Policy policy_;
  NetworkRules rules_;
  RequestRules request_rules_;
  Guardrails guardrails_;
  uint32_t revision_;
  uint32_t mode_;
  Hooks hooks_;
  WatchedFile resolv_conf_;
  WatchedFile hosts_file_;
  std::string machine_name_;
  ResolverSettings resolver_;
  std::string hosts_text_;
  std::map<std::string, std::vector<Address>> hosts_;
  AddressBook book_;
  std::deque<std::string> last_refused_;
};

}  // namespace cordon
