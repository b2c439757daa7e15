#include "launch/users_settings.h"

#include "base/io.h"
#include "base/text.h"
#include "base/user_files.h"
#include "policy/model/coverage.h"
#include "policy/resolve/links.h"

namespace cordon {

std::optional<std::string> read_users_settings(const std::string& path, const Policy& policy,
                                               const Context& context, size_t limit) {
  const std::optional<std::string> real = find_unplanted(path, context);
  if (!real || is_denied_by_user(policy, *real) || leads_into_denial(policy, path, *real))
    return std::nullopt;
  return read_without_links(*real, limit);
}

std::optional<std::pair<std::string, std::string>> assignment_in(std::string_view line) {
  const size_t equals = line.find('=');
  const std::vector<std::string> words = split(trimmed(line.substr(0, equals)), ' ');
  if (equals == std::string_view::npos || words.empty() || words[0].starts_with('#')) return std::nullopt;
  std::string_view value = trimmed(line.substr(equals + 1));
  const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
  value =
      is_quoted ? value.substr(1, value.find(value[0], 1) - 1) : trimmed(value.substr(0, value.find(" #")));
  return std::pair(words.back(), std::string(value));
}

}  // namespace cordon
