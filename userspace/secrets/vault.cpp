#include "secrets/vault.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace cordon {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SecretValue, text, aws_key_id, aws_session_token, expires_s)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Credential, name, real, stand_in, headers, only_host, is_renewable,
                                   token_endpoint, refresh_stand_in, id_stand_in, barred_name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AuthorityKeys, key, certificate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Vault, authority, credentials, socket, socket_key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RenewalRequest, key, credential, rejected, refreshes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Renewal, real, scope, grant, problem)

// The roots follow the JSON, since writing and parsing them as such would be felt in a start.
constexpr char kBeforeRoot = '\t';

template <typename Kind>
std::string to_line(const Kind& message) {
  std::string line = nlohmann::json(message).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  if constexpr (std::is_same_v<Kind, Vault>) {
    for (const std::string& root : message.roots) line.append(1, kBeforeRoot).append(root);
  }
  return line;
}

template <typename Kind>
Kind from_line(std::string_view line) try {
  auto message = nlohmann::json::parse(take_piece(line, kBeforeRoot)).get<Kind>();
  if constexpr (std::is_same_v<Kind, Vault>) message.roots = split(line, kBeforeRoot);
  return message;
} catch (const nlohmann::json::exception&) {
  // The library's own words would quote the text.
  throw Error("the launcher and the gateway do not understand each other", "Start the run again.");
}

template std::string to_line(const AuthorityKeys&);
template std::string to_line(const Vault&);
template std::string to_line(const RenewalRequest&);
template std::string to_line(const Renewal&);
template AuthorityKeys from_line(std::string_view);
template Vault from_line(std::string_view);
template RenewalRequest from_line(std::string_view);
template Renewal from_line(std::string_view);

}  // namespace cordon
