#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon {

std::string to_base64(std::string_view bytes);
// As in a JSON Web Token: with - and _, and no padding.
std::string to_base64url(std::string_view bytes);
// Takes either alphabet, with or without padding.
std::optional<std::string> from_base64(std::string_view text);

// Escapes all but RFC 3986's unreserved characters, and those in `kept`.
std::string percent_encoded(std::string_view bytes, std::string_view kept = "");
// Nothing if a % starts no escape.
std::optional<std::string> percent_decoded(std::string_view text);

}  // namespace cordon
