#pragma once

#include <string>
#include <vector>

#include "launch/screener.h"
#include "launch/secrets/issued_secrets.h"
#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

// What a launcher gives its command: an environment, private folders, and copies of settings.
class Provisions {
 public:
  // It changes no file, since the run may yet be refused.
  Provisions(const Policy& policy, const Context& context, const IssuedSecrets& secrets,
             const std::optional<Environment>& given = std::nullopt);

  [[nodiscard]] const Environment& variables() const { return variables_; }
  [[nodiscard]] const std::vector<std::string>& removed_variables() const { return removed_; }
  // Empty unless the policy grants the private one, or the gateway's files go there.
  [[nodiscard]] const std::string& tmpdir() const { return tmpdir_; }
  // Where the command is looked for, whatever PATH the policy sets. Empty if it has been removed.
  [[nodiscard]] const std::string& search_path() const { return search_path_; }
  [[nodiscard]] Screener screener() const;

  // For when the sandbox and its TMPDIR exist, and the command is about to start.
  void make_files() const;

 private:
  const Policy& policy_;
  const Context& context_;
  const IssuedSecrets& secrets_;
  Environment variables_;
  std::vector<std::string> removed_;
  std::string search_path_;
  std::string tmpdir_;
  std::string cache_;
  bool keeps_cache_ = false;  // in the project's private state, and not in TMPDIR
  SettingsCopies copies_;
};

}  // namespace cordon
