#include "secrets/stand_ins.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "base/encodings.h"
#include "base/text.h"
#include "policy/model/secret_shapes.h"

namespace cordon {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::string_view kCapitals = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::string_view kLetters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr size_t kLastingBytes = 48;

bool is_jwt(std::string_view value) {
  return value.starts_with("eyJ") && std::ranges::count(value, '.') == 2;
}

size_t public_prefix(std::string_view value) {
  // As in sk-ant-api03-, by which Claude Code tells a key from a log-in.
  constexpr size_t kAnthropicPrefix = 13;
  if (is_jwt(value)) return value.rfind('.') + 1;
  if (value.starts_with("sk-ant-") && value.find('-', 7) == kAnthropicPrefix - 1) return kAnthropicPrefix;
  return value.starts_with("sk-proj-") ? std::string_view("sk-proj-").size() : match_token(value).prefix;
}

}  // namespace

nlohmann::json claims_of(std::string_view token) {
  constexpr size_t kMostBytes = 16 << 10;
  const std::vector<std::string> parts = split(token, '.');
  if (!is_jwt(token) || parts.size() != 3 || token.size() > kMostBytes) return {};
  nlohmann::json claims = nlohmann::json::parse(from_base64(parts[1]).value_or(""), nullptr, false);
  return claims.is_object() ? claims : nlohmann::json();
}

std::string_view secret_part(std::string_view value) {
  const size_t prefix = public_prefix(value);
  return value.size() >= prefix + kShortestSecret ? value.substr(prefix) : value;
}

std::string StandInMaker::noise(const std::string& label, size_t size, std::string_view alphabet) const {
  const std::string words = seed_ + label;
  std::seed_seq sequence(words.begin(), words.end());
  std::mt19937 numbers(sequence);
  std::string text(size, ' ');
  for (char& byte : text) byte = alphabet[numbers() % alphabet.size()];
  return text;
}

std::string StandInMaker::token_with(nlohmann::json claims, const std::string& label) const {
  constexpr int64_t kYear2100 = 4'102'444'800;
  claims["exp"] = kYear2100;
  return fmt::format("{}.{}.{}", to_base64url(R"({"alg":"RS256","typ":"JWT"})"), to_base64url(claims.dump()),
                     noise(label, kLastingBytes, kLetters));
}

std::string StandInMaker::like(std::string_view value, const std::string& label) const {
  if (is_jwt(value)) return token_with({{"sub", "stand-in"}}, label);
  if (value.size() < kShortestSecret) return noise(label, kLastingBytes, kLetters);
  const std::string_view secret = secret_part(value);
  std::string_view alphabet = kLetters;
  for (const std::string_view narrower : {kCapitals, kHexDigits}) {
    if (secret.size() >= 2 * kShortestSecret && secret.find_first_not_of(narrower) == std::string_view::npos)
      alphabet = narrower;
  }
  return std::string(value.substr(0, value.size() - secret.size())) + noise(label, secret.size(), alphabet);
}

std::string StandInMaker::lasting(std::string_view value, const std::string& label) const {
  if (nlohmann::json claims = claims_of(value); claims.is_object())
    return token_with(std::move(claims), label);
  return std::string(value.substr(0, is_jwt(value) ? 0 : value.size() - secret_part(value).size())) +
         noise(label, kLastingBytes, kLetters);
}

}  // namespace cordon
