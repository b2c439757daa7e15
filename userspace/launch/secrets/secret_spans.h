// Where the secrets are in a text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

struct SecretSpan {
  size_t start = 0;
  size_t size = 0;
  std::string value;  // as a client would send it
  std::string host;   // if the text says whose it is
};

// The first group of each match. Throws for a wrong expression.
std::vector<SecretSpan> extracted_spans(const std::string& expression, std::string_view text);

// In order: netrc's passwords, those in URLs, values of secrets' names and tokens of known formats; or else a
// text's only word.
std::vector<SecretSpan> recognised_spans(std::string_view text);

}  // namespace cordon
