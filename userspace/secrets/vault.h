// What a launcher tells its gateway, and cordond never reads.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

// What may change during a run.
struct SecretValue {
  std::string text;
  std::string aws_key_id;
  std::string aws_session_token;
  int64_t expires_s = 0;  // since 1970; 0 if that is not known

  bool operator==(const SecretValue&) const = default;
};

struct Credential {
  std::string name;  // as in the rules that give its hosts
  SecretValue real;
  SecretValue stand_in;
  std::vector<std::string> headers;  // none stands for the usual ones
  std::string only_host;             // where its file names one
  bool is_renewable = false;         // the launcher may have a newer value

  // Of an OAuth log-in.
  std::string token_endpoint;  // HOST/PATH
  std::string refresh_stand_in;
  std::string id_stand_in;
  std::string barred_name;  // a name in a path at which it would get the sandbox a real key

  [[nodiscard]] bool is_for_aws() const { return !stand_in.aws_key_id.empty(); }
};

// What `cordon-gateway --authority` prints. Both are DER, in base64.
struct AuthorityKeys {
  std::string key;
  std::string certificate;
};

struct Vault {
  AuthorityKeys authority;
  std::vector<std::string> roots;  // likewise
  std::vector<Credential> credentials;
  std::string socket;  // the launcher's abstract one
  std::string socket_key;
};

// On that socket, each message is a line. The launcher answers with a Renewal. If that has a grant, it keeps
// the log-in locked until it is sent the token endpoint's answer, and then answers again.
struct RenewalRequest {
  std::string key;
  size_t credential = 0;
  std::string rejected;  // a value that the server has not accepted
  bool refreshes = false;
};
struct Renewal {
  SecretValue real;
  std::string scope;
  std::map<std::string, std::string> grant;  // for the token endpoint, or a service account's key and address
  std::string problem;
};

// For those four. The text has no line break.
template <typename Kind>
std::string to_line(const Kind& message);
template <typename Kind>
Kind from_line(std::string_view line);

}  // namespace cordon
