#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/model/proxy.h"
#include "policy/model/web_host.h"

namespace cordon {

// Many sites share an address on these, so the gateway checks each connection's name.
inline constexpr std::array<uint16_t, 2> kWebPorts = {kHttpPort, kHttpsPort};
inline constexpr size_t kMaxNamedPorts = 80;

struct Ruling {
  cordon_reason reason = CORDON_NO_GRANT;
  uint16_t rule = 0;  // its number, as in the kernel

  [[nodiscard]] bool allows() const { return reason == CORDON_ALLOWED; }
};

// An address is admitted to a class for each range of ports in the rules that its name matches.
using NameClasses = std::bitset<CORDON_NAME_CLASSES>;
// Behind a proxy, what --audit lets through must reach the gateway too.
inline constexpr size_t kAuditedClass = CORDON_NAME_CLASSES - 1;

// A policy's network rules, as the kernel, the gateway and `why` need them. Names are in normal form.
class NetworkRules {
 public:
  struct Upstream {
    Proxy proxy;
    std::vector<Address> addresses;
  };

  // Throws for a wrong rule, and past a limit.
  explicit NetworkRules(const Policy& policy);

  [[nodiscard]] bool needs_gateway() const;
  // It has no gateway, and reaches no name server by itself.
  [[nodiscard]] bool lacks_names() const;
  // In the order in which the kernel searches them.
  [[nodiscard]] std::vector<cordon_address_rule> kernel_entries() const;
  // The same for a layer that has no gateway.
  [[nodiscard]] std::vector<cordon_address_rule> address_entries() const;

  // Whether a question about the name may leave the machine.
  [[nodiscard]] Ruling on_question(const std::string& name) const;
  [[nodiscard]] Ruling on_name(const std::string& name, uint16_t port, uint16_t protocol = CORDON_TCP) const;
  // As on_name(), but a rule of http.allow is no grant.
  [[nodiscard]] Ruling on_whole_host(const std::string& name, uint16_t port) const;
  [[nodiscard]] Ruling on_address(const cordon_endpoint& endpoint) const;

  // A stand-in for an address leads only to the gateway.
  [[nodiscard]] NameClasses granted_classes(const std::string& name, bool is_stand_in = false) const;
  [[nodiscard]] NameClasses denied_classes(const std::string& name) const;
  // These lead to the gateway, which must read the host's requests or hand them to a socket.
  [[nodiscard]] NameClasses diverted_classes(const std::string& name) const;
  // Whether a rule about requests, or a secret, gives this very port.
  [[nodiscard]] bool reads_port(uint16_t port) const;

  // The first is for all but plain HTTP, and the last for that. None if there is no proxy.
  [[nodiscard]] const std::vector<Upstream>& proxies() const { return proxies_; }
  // The path of the proxy that has this host to itself. Empty if there is none.
  [[nodiscard]] std::string socket_proxy_for(const std::string& name) const;
  [[nodiscard]] bool takes_proxy(const std::string& name) const;
  [[nodiscard]] bool takes_proxy(const cordon_endpoint& endpoint) const;
  // False if only the proxy has to know the name's addresses.
  [[nodiscard]] bool needs_true_addresses(const std::string& name) const;

 private:
  struct NameRule {
    RuleKind kind;
    Ports ports;
    uint16_t number;
    std::optional<size_t> range;  // in named_ports_; `*` has addresses instead
  };
  struct AddressRule {
    cordon_address_rule entry;
    bool is_any = false;  // written as `*`
  };
  struct DivertedHost {
    WebHost host;
    size_t range;
    uint16_t number;
    RuleKind kind;
    std::string socket;  // of a kSocketProxy
  };
  enum Role { kGranted = 1, kProxied, kDenied };

  void add(const Rule& rule, uint16_t number);
  void divert(const Rule& rule, uint16_t number);
  size_t range_of(const Ports& ports, const Rule& rule);
  void add_proxies(const Policy& policy);
  [[nodiscard]] std::vector<NameRule> matches(const std::string& name, RuleKind kind) const;
  [[nodiscard]] Ruling first_match(std::initializer_list<RuleKind> kinds, const std::string& name,
                                   uint16_t port, uint16_t protocol) const;
  [[nodiscard]] std::optional<cordon_address_rule> grant_of_all_questions() const;
  [[nodiscard]] bool is_for_proxy(const AddressRule& rule) const;
  void append_addresses(std::vector<cordon_address_rule>& entries, const AddressRule& rule) const;
  void append_restricted_ports(std::vector<cordon_address_rule>& entries, const AddressRule& rule) const;
  void append_classes(std::vector<cordon_address_rule>& entries, Role role) const;
  static size_t class_of(size_t range, Role role) { return range * kDenied + role; }

  std::multimap<std::string, NameRule> names_;
  std::vector<DivertedHost> diverted_;
  std::vector<Ports> named_ports_;
  std::vector<AddressRule> addresses_;  // denials first
  std::vector<cordon_address_rule> exempt_addresses_;
  std::vector<cordon_address_rule> own_servers_;  // the gateway's: name servers and proxies
  std::vector<Upstream> proxies_;
  size_t address_rule_count_ = 0;
  size_t diverting_rule_count_ = 0;
  bool grants_names_ = false;
  bool denies_names_ = false;
  bool is_proxy_written_ = false;
  bool only_audits_ = false;  // known only under a guardrail, which must hold all the same
};

}  // namespace cordon
