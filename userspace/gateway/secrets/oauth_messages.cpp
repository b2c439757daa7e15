#include "gateway/secrets/oauth_messages.h"

#include <fmt/core.h>
#include <openssl/pem.h>

#include <nlohmann/json.hpp>

#include "base/encodings.h"
#include "base/text.h"
#include "gateway/tls/openssl.h"

namespace cordon {
namespace {

constexpr int64_t kHourSeconds = 3600;

// RFC 7523, as Google asks of a service account.
std::string assertion_for(const Parameters& account, const std::string& endpoint) {
  const std::string& pem = account.at("private_key");
  const auto text = owned(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), "make a stream");
  const auto key = owned(PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, const_cast<char*>("")),
                         "read the service account's key");
  const int64_t now = std::time(nullptr);
  const nlohmann::json claims = {{"iss", account.at("client_email")},
                                 {"scope", "https://www.googleapis.com/auth/cloud-platform"},
                                 {"aud", endpoint},
                                 {"iat", now},
                                 {"exp", now + kHourSeconds}};
  const std::string token =
      to_base64url(R"({"alg":"RS256","typ":"JWT"})") + "." + to_base64url(claims.dump());
  const auto context = owned(EVP_MD_CTX_new(), "make a context");
  std::string signature(EVP_PKEY_get_size(key.get()), '\0');
  size_t size = signature.size();
  require_openssl(EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
                      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                     bytes_of(token), token.size()) == 1,
                  "sign for the service account");
  return token + "." + to_base64url(signature.substr(0, size));
}

}  // namespace

Parameters token_request_in(std::string_view body) {
  Parameters found;
  const nlohmann::json json = nlohmann::json::parse(body, nullptr, false);
  if (!json.is_object()) {
    for (auto& [name, value] : parameters_of(body)) found[name] = std::move(value);
    return found;
  }
  for (const auto& [name, value] : json.items()) {
    if (value.is_string()) found[name] = value;
  }
  return found;
}

std::string real_token_request(const Parameters& asked, Parameters grant, HttpHead& request) {
  if (grant.contains("private_key")) {
    grant = {
        {"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
        {"assertion", assertion_for(grant, fmt::format("https://{}{}", request.authority, request.path()))}};
  } else {
    grant["grant_type"] = "refresh_token";
    for (const char* name : {"client_id", "client_secret"}) {
      if (asked.contains(name)) grant.emplace(name, asked.at(name));
    }
  }
  const bool is_json = lower_case(request.get("content-type")).starts_with("application/json");
  request.set("content-type", is_json ? "application/json" : "application/x-www-form-urlencoded");
  request.target = std::string(request.path());
  if (is_json) return nlohmann::json(grant).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  std::string form;
  for (const auto& [name, value] : grant)
    form += fmt::format("{}{}={}", form.empty() ? "" : "&", name, percent_encoded(value));
  return form;
}

std::string stand_in_token_answer(const Credential& login, const Renewal& renewal) {
  const int64_t expires = renewal.real.expires_s;
  nlohmann::json answer = {
      {"token_type", "Bearer"},
      {"access_token", login.stand_in.text},
      {"refresh_token", login.refresh_stand_in},
      {"expires_in", expires != 0 ? std::max<int64_t>(expires - std::time(nullptr), 1) : kHourSeconds}};
  if (!login.id_stand_in.empty()) answer["id_token"] = login.id_stand_in;
  if (!renewal.scope.empty()) answer["scope"] = renewal.scope;
  return answer.dump();
}

std::string token_error_in(std::string_view answer) {
  constexpr size_t kLongestCode = 40;
  const nlohmann::json json = nlohmann::json::parse(answer, nullptr, false);
  const nlohmann::json* error = json.contains("error") ? &json["error"] : &json;
  for (const char* key : {"code", "type"}) {
    if (error->contains(key)) error = &(*error)[key];
  }
  const std::string code = error->is_string() ? error->get<std::string>() : "";
  const bool is_code = !code.empty() && code.size() <= kLongestCode &&
                       code.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
  return nlohmann::json{{"error", is_code ? code : "server_error"}}.dump();
}

}  // namespace cordon
