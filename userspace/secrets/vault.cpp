#include "secrets/vault.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace cordon {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SecretValue, text, aws_key_id, aws_session_token, expires_s)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Credential, name, real, stand_in, headers, only_host, is_renewable,
                                   token_endpoint, refresh_stand_in, id_stand_in, barred_name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AuthorityKeys, key, certificate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Vault, authority, roots, credentials, socket, socket_key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RenewalRequest, key, credential, rejected, refreshes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Renewal, real, scope, grant, problem)

template <typename Kind>
std::string to_line(const Kind& message) {
  return nlohmann::json(message).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename Kind>
Kind from_line(std::string_view line) try {
  return nlohmann::json::parse(line).get<Kind>();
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
