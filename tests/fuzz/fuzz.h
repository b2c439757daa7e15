// What the fuzz targets share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon {

// Each target defines this. An exception that leaves it is a finding.
void fuzz(std::string_view input);

// Ends the run with a finding unless the property holds.
void require(bool holds, std::string_view property);

// Cuts one field off the input.
std::string take(std::string_view& input, char separator = '\n');

// Valid UTF-8 with nothing that moves the cursor, starts a sequence or turns the text round.
bool is_inert(std::string_view text);

// Nothing if the action refuses with an Error.
template <typename Action>
auto unless_refused(const Action& action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const Error& error) {
    require(*error.what() != '\0', "a refusal gives its cause");
    return std::nullopt;
  }
}

}  // namespace cordon
