#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace cordon {

// A shorter value could not be taken out of answers without spoiling ordinary text.
inline constexpr size_t kShortestSecret = 8;

// Null unless it is a JSON Web Token.
nlohmann::json claims_of(std::string_view token);

// What nobody could guess: all after a known prefix such as ghp_, or a JSON Web Token's signature.
std::string_view secret_part(std::string_view value);

// The same seed and label give the same stand-in. Nothing of a value's secret part goes into it but its
// length.
class StandInMaker {
 public:
  explicit StandInMaker(std::string seed) : seed_(std::move(seed)) {}

  // With the value's prefix and length. A JSON Web Token's has no claims, and never expires.
  [[nodiscard]] std::string like(std::string_view value, const std::string& label) const;
  // For a value that changes: of one length, and a JSON Web Token's keeps its claims.
  [[nodiscard]] std::string lasting(std::string_view value, const std::string& label) const;
  [[nodiscard]] std::string token_with(nlohmann::json claims, const std::string& label) const;

 private:
  [[nodiscard]] std::string noise(const std::string& label, size_t size, std::string_view alphabet) const;

  std::string seed_;
};

}  // namespace cordon
