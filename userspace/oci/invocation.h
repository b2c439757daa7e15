#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cordon {

// A command line for runc or crun.
struct Invocation {
  struct Option {
    std::string name;  // in its long form, without dashes
    std::optional<std::string> value;
  };

  // Takes Cordon's own option out.
  static Invocation parse(const std::vector<std::string>& words);

  [[nodiscard]] std::optional<std::string> global(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> option(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const;
  // Throws if there is none.
  [[nodiscard]] const std::string& id() const;
  // For the real runtime.
  [[nodiscard]] std::vector<std::string> words() const;

  std::vector<Option> globals;
  std::string command;
  std::vector<Option> options;
  std::vector<std::string>
      operands;  // the id first; for a command that is only passed on, all that follows it
  std::optional<std::string> fixed_policy;
};

}  // namespace cordon
