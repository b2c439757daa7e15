#pragma once

#include "administered.h"

namespace cordon::test {

// Every real value in these tests holds this word.
inline constexpr const char* kCanary = "RealCanary";
inline constexpr const char* kToken = "ghp_RealCanary0123456789abcdefghijklmnop";
inline constexpr const char* kAwsVariables =
    "AWS_ACCESS_KEY_ID=AKIAREALCANARY012345 AWS_SECRET_ACCESS_KEY=RealCanary/aws+secret0123456789abcdefghi ";

// A machine with the servers of sites/start too.
class Sites : public Administered {
 protected:
  void SetUp() override;

  // As confined(), for a caller who trusts their authority and has the real $TOKEN. The script's errors are
  // among its output, and it has `get` for a quiet curl, `as_user` for one with $TOKEN, and `status` for the
  // status alone.
  [[nodiscard]] Result visit(const std::string& flags, const std::string& script,
                             const std::string& variables = "") const;
  // Gives the flag for a policy of this text on top of `workspace`.
  [[nodiscard]] std::string with(const std::string& text) const;
  // Of what the servers have been sent: those that hold `part`.
  static std::vector<std::string> served(const std::string& part = "");
};

}  // namespace cordon::test
