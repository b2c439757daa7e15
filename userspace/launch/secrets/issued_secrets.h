#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "policy/model/model.h"
#include "policy/resolve/context.h"
#include "secrets/stand_ins.h"
#include "secrets/vault.h"

namespace cordon {

// Where the newest value of a credential is found. Its methods throw if there is none.
class SecretSource {
 public:
  // Sends the gateway a grant, and gives the token endpoint's answer.
  using Redeem = std::function<std::string(const Renewal&)>;

  SecretSource() = default;
  SecretSource(const SecretSource&) = delete;
  SecretSource& operator=(const SecretSource&) = delete;
  virtual ~SecretSource() = default;

  virtual Renewal renew(const RenewalRequest& request, const Redeem& redeem) = 0;
};

// What a launcher has made of a run's secrets: real values for the gateway, and stand-ins for the command.
struct IssuedSecrets {
  // With each real value replaced by its stand-in.
  [[nodiscard]] std::string masked(std::string text) const;
  [[nodiscard]] bool holds_stand_in(std::string_view text) const;

  // And the variables that lead to the gateway's roots.
  void give_stand_ins(Environment& given) const;
  void add(Credential credential, std::shared_ptr<SecretSource> source = nullptr);
  // Gives the path that it will have.
  std::string add_file(const std::string& name, std::string text);

  std::string folder;  // in the run's private one; empty if the run has no secret and no rule about requests
  Vault vault;
  std::vector<std::shared_ptr<SecretSource>> sources;  // one for each credential, and null for most

  Environment variables;
  std::set<std::string> withheld_variables;
  std::vector<std::pair<std::string, std::string>> git_settings;
  std::string java_options;
  std::map<std::string, std::string> files;  // by their names in the folder
  std::map<std::string, std::string>
      masks;  // the path of a copy, by that of the file in whose place it is seen
  std::map<std::string, std::string> logins;  // the text of each agent's, by its name
  std::string key_helper;                     // the stand-in for what Claude Code's apiKeyHelper prints
  std::vector<Rule> rules;
  std::vector<std::string> warnings;
};

// What each step of issuing works with.
struct Issuing {
  const Policy& policy;
  const Context& context;  // whose writable places include this policy's
  const StandInMaker& maker;
  IssuedSecrets& issued;
};

// Reads each secret, and adds the rules that follow to the policy. It changes no file that a sandbox uses.
IssuedSecrets issue_secrets(Policy& policy, const Context& context);

}  // namespace cordon
