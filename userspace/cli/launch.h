#pragma once

#include <exception>

#include "cli/arguments.h"

namespace cordon {

// What the subcommands that run a command have in common. Starting cordond needs root, and a policy must be
// read without it, but a wrong policy is told first.
class Launch {
 public:
  explicit Launch(bool dry_run, const std::string& folder = ".");

  Context& context() { return context_; }
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] Policy load(const PolicyChoice& choice) const;
  [[nodiscard]] Exited run(Policy policy, const RunOptions& options) const;

 private:
  bool dry_run_;
  std::exception_ptr cannot_enforce_;
  Context context_;
};

void print_warnings(const std::vector<std::string>& warnings, std::string_view label = "warning");

}  // namespace cordon
