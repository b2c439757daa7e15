#include "gateway/secrets/aws_signature.h"

#include <fmt/ranges.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/encodings.h"
#include "base/text.h"
#include "gateway/tls/openssl.h"

namespace cordon {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";
constexpr const char* kTerminator = "aws4_request";
constexpr const char* kTokenField = "x-amz-security-token";

std::string hmac(std::string_view key, std::string_view text) {
  Digest digest{};
  require_openssl(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(),
                       digest.data(), nullptr) != nullptr,
                  "sign a request");
  return {digest.begin(), digest.end()};
}

std::string in_hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(bytes_of(bytes), bytes_of(bytes) + bytes.size(), ""));
}

std::string canonical_query(std::string_view query) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const auto& [name, value] : parameters_of(replace_all(std::string(query), "+", "%20")))
    pairs.emplace_back(percent_encoded(name), percent_encoded(value));
  std::ranges::sort(pairs);
  std::string text;
  for (const auto& [name, value] : pairs)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, value);
  return text;
}

// S3 signs the path as it is sent. The other services merge slashes, and escape it once more.
std::string canonical_path(std::string path, bool is_for_storage) {
  if (is_for_storage) return path;
  while (path.find("//") != std::string::npos) path = replace_all(std::move(path), "//", "/");
  return percent_encoded(path, "/");
}

// One that the gateway has left out is no longer signed.
std::map<std::string, std::string> canonical_fields(const HttpHead& request,
                                                    const std::vector<std::string>& names) {
  std::map<std::string, std::string> fields = {{"host", request.authority}};
  if (request.length && std::ranges::count(names, "content-length") != 0)
    fields["content-length"] = std::to_string(*request.length);
  for (const Field& field : request.fields) {
    const std::string name = lower_case(field.name);
    if (std::ranges::count(names, name) == 0 && name != kTokenField) continue;
    const std::string value =
        fmt::format("{}", fmt::join(split(replace_all(field.value, "\t", " "), ' '), " "));
    if (const auto [known, is_new] = fields.emplace(name, value); !is_new) known->second += "," + value;
  }
  return fields;
}

}  // namespace

std::string sha256_in_hex(std::string_view bytes) {
  Digest digest{};
  SHA256(bytes_of(bytes), bytes.size(), digest.data());
  return in_hex(std::string(digest.begin(), digest.end()));
}

std::optional<AwsSignature> AwsSignature::parse(std::string_view authorization) {
  if (take_piece(authorization, ' ') != kAlgorithm) return std::nullopt;
  std::map<std::string, std::string> parts;
  for (const std::string& part : split(replace_all(std::string(authorization), " ", ","), ','))
    parts[part.substr(0, part.find('='))] = part.substr(part.find('=') + 1);
  const std::vector<std::string> scope = split(parts["Credential"], '/');
  if (scope.size() != 5 || scope.back() != kTerminator) return std::nullopt;
  return AwsSignature{scope[0], scope[1], scope[2], scope[3], split(parts["SignedHeaders"], ';')};
}

void AwsSignature::sign_again(HttpHead& request, const SecretValue& real,
                              const std::string& body_hash) const {
  request.erase("authorization");
  request.erase(kTokenField);
  if (!real.aws_session_token.empty()) request.add(kTokenField, real.aws_session_token);
  std::string lines;
  std::string names;
  for (const auto& [name, value] : canonical_fields(request, signed_fields)) {
    lines += fmt::format("{}:{}\n", name, value);
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string canonical = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method,
                                            canonical_path(std::string(request.path()), is_for_storage()),
                                            canonical_query(request.query()), lines, names, body_hash);
  const std::string scope = fmt::format("{}/{}/{}/{}", date, region, service, kTerminator);
  const std::string key = hmac(hmac(hmac(hmac("AWS4" + real.text, date), region), service), kTerminator);
  const std::string signature = hmac(key, fmt::format("{}\n{}\n{}\n{}", kAlgorithm, request.get("x-amz-date"),
                                                      scope, sha256_in_hex(canonical)));
  request.add("authorization", fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", kAlgorithm,
                                           real.aws_key_id, scope, names, in_hex(signature)));
}

}  // namespace cordon
