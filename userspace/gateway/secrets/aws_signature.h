#pragma once

#include "gateway/http/http_head.h"
#include "secrets/vault.h"

namespace cordon {

// Version 4, as a client has made it with its stand-ins.
struct AwsSignature {
  std::string key_id;
  std::string date;
  std::string region;
  std::string service;
  std::vector<std::string> signed_fields;

  static std::optional<AwsSignature> parse(std::string_view authorization);

  [[nodiscard]] bool is_for_storage() const { return service.starts_with("s3"); }
  // With the same scope, time and fields. `body_hash` is as in x-amz-content-sha256.
  void sign_again(HttpHead& request, const SecretValue& real, const std::string& body_hash) const;
};

std::string sha256_in_hex(std::string_view bytes);

}  // namespace cordon
