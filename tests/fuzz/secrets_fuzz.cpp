// Arguments that a confined program chose, parted by commas, through the masking of secrets.
#include "events/secrets.h"
#include "fuzz.h"

namespace cordon {

void fuzz(std::string_view input) {
  if (input.find('\0') != std::string_view::npos) return;
  std::vector<std::string> arguments;
  while (!input.empty()) arguments.push_back(take(input, ','));
  arguments.emplace_back("-last");
  const std::vector<std::string> masked = mask_secrets(arguments);
  require(masked.size() == arguments.size(), "no argument comes or goes");
  for (size_t index = 0; index < masked.size(); index++)
    require(masked[index] == arguments[index] || masked[index].find("***") != std::string::npos,
            "a change shows");
}

}  // namespace cordon
