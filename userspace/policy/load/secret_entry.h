// An entry of [[secrets]]. Its rule holds the entry's own TOML, or VAR@HOSTS as the flag gives it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

struct SecretEntry {
  // One of the three is set.
  struct Origin {
    std::string variable;
    std::string file;
    std::vector<std::string> command;
  };

  // Where the command finds its stand-in: one of these two.
  std::string variable;
  std::string file;
  std::vector<std::string> hosts;
  std::vector<std::string> headers;
  std::vector<Origin> from;  // the first that has a value counts
  bool is_optional = false;
  bool is_exclusive = true;  // its hosts get no other credential
  std::string extract;       // a regular expression, whose first group is the secret
  bool is_whole = false;     // all of the file is
  std::vector<std::string> claims;
  std::string git_user;
  std::string aws_key_id;  // these two name variables
  std::string aws_session_token;

  // Its keys, but for `from`.
  enum class Form { kText, kList, kSwitch };
  static std::vector<std::pair<std::string, Form>> keys();

  // Throws for a wrong one.
  static SecretEntry parse(std::string_view text);

  [[nodiscard]] const std::string& name() const { return variable.empty() ? file : variable; }
  // The lines beneath [[secrets]].
  [[nodiscard]] std::string lines() const;
};

}  // namespace cordon
