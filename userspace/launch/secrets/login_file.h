#pragma once

#include <nlohmann/json.hpp>

#include "launch/secrets/issued_secrets.h"

namespace cordon {

// Where an OAuth log-in's file has each of its parts, as JSON pointers.
struct LoginFormat {
  const char* access;  // null if the access token is never stored
  const char* refresh;
  const char* id = nullptr;
  const char* expiry_ms = nullptr;  // without it, the access token says when it expires
  const char* scope = nullptr;
  const char* refreshed_at = nullptr;
  // Beside the file, its own program holds one of these while it refreshes.
  const char* lock_file = nullptr;
  const char* lock_folder = nullptr;
};

// The one true copy of a log-in. Vendors rotate refresh tokens, so every run reads and refreshes this very
// file.
class LoginFile : public SecretSource {
 public:
  // `path` is free of symlinks, and need not exist.
  LoginFile(std::string path, LoginFormat format) : path_(std::move(path)), format_(format) {}

  // Null if there is none. Throws if it is not JSON.
  [[nodiscard]] nlohmann::json read() const;
  [[nodiscard]] Renewal current(const nlohmann::json& login) const;
  Renewal renew(const RenewalRequest& request, const Redeem& redeem) override;

 private:
  [[nodiscard]] std::map<std::string, std::string> grant_in(const nlohmann::json& login) const;
  void store(const nlohmann::json& answer, const std::string& spent);

  std::string path_;
  LoginFormat format_;
  SecretValue unstored_;
};

// Empty unless the pointer is set, and leads to a text.
std::string text_at(const nlohmann::json& json, const char* pointer);

}  // namespace cordon
