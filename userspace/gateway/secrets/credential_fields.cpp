#include "gateway/secrets/credential_fields.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/encodings.h"
#include "base/text.h"
#include "gateway/secrets/aws_signature.h"
#include "policy/model/secret_shapes.h"
#include "secrets/stand_ins.h"

namespace cordon {
namespace {

using Credentials = std::span<const Credential* const>;

constexpr std::string_view kUsualFields =
    "authorization x-api-key api-key apikey x-goog-api-key x-auth-token x-access-token private-token "
    "job-token "
    "x-goog-iam-authorization-token x-amz-security-token";
constexpr std::string_view kCredentialParameters =
    "access-token api-key apikey private-token oauth-token bearer-token client-secret x-amz-signature "
    "x-amz-credential awsaccesskeyid x-goog-signature httpheaders";
constexpr std::string_view kBasic = "basic ";

bool lists(const Credential& credential, const std::string& key) {
  return std::ranges::any_of(credential.headers,
                             [&key](const std::string& name) { return Field{name}.key() == key; });
}

bool may_go_in(const Credential& credential, const std::string& key) {
  return !credential.is_for_aws() && !credential.stand_in.text.empty() &&
         (credential.headers.empty() ? has_word(kUsualFields, key)
                                     : lists(credential, key) || lists(credential, "*"));
}

struct Swapped {
  std::string text;
  std::string rest;  // all that is not a stand-in
  std::set<const Credential*> used;
};

// Where its stand-in is. A JSON Web Token's claims may be those that another run has written, so its end
// tells.
std::optional<std::pair<size_t, size_t>> find_stand_in(std::string_view text, const std::string& stand_in) {
  const bool is_token = stand_in.starts_with("eyJ");
  const std::string_view mark = is_token ? secret_part(stand_in) : stand_in;
  const size_t found = text.find(mark);
  if (found == std::string_view::npos) return std::nullopt;
  const size_t start = is_token ? text.find_last_of(" ,;:=\"", found) + 1 : found;
  return std::pair(start, found + mark.size() - start);
}

Swapped swap_in(const std::string& text, const std::string& key, Credentials usable) {
  Swapped swapped{text, text};
  for (const Credential* credential : usable) {
    if (!may_go_in(*credential, key)) continue;
    const auto in_rest = find_stand_in(swapped.rest, credential->stand_in.text);
    const auto in_text = find_stand_in(swapped.text, credential->stand_in.text);
    if (!in_rest || !in_text) continue;
    swapped.rest.erase(in_rest->first, in_rest->second);
    swapped.text.replace(in_text->first, in_text->second, credential->real.text);
    swapped.used.insert(credential);
  }
  return swapped;
}

// A server may take either half for the token, so the other must not be one.
Swapped swap_in_basic(const std::string& value, const std::string& key, Credentials usable,
                      bool& is_foreign) {
  constexpr size_t kLongestFiller = 16;  // as in TOKEN:x-oauth-basic
  const std::string login = from_base64(trimmed(value.substr(kBasic.size()))).value_or("");
  const size_t colon = std::min(login.find(':'), login.size());
  Swapped user = swap_in(login.substr(0, colon), key, usable);
  Swapped password = swap_in(login.substr(std::min(colon + 1, login.size())), key, usable);
  is_foreign = password.used.empty() ? user.used.empty() || password.rest.size() > kLongestFiller
                                     : !password.rest.empty() || match_token(user.rest).length != 0;
  user.used.merge(password.used);
  return {user.used.empty() ? value : "Basic " + to_base64(user.text + ":" + password.text), "", user.used};
}

Swapped swap_in_field(const Field& field, Credentials usable, bool& is_foreign) {
  constexpr size_t kLongestScheme = 24;  // as in Token token="..."
  const std::string key = field.key();
  Swapped swapped = swap_in(field.value, key, usable);
  if (swapped.used.empty() && lower_case(field.value.substr(0, kBasic.size())) == kBasic)
    return swap_in_basic(field.value, key, usable, is_foreign);
  const std::string rest = lower_case(trimmed(swapped.rest));
  is_foreign = swapped.used.empty() ? !rest.empty() && rest != "bearer" && rest != "token"
                                    : rest.size() > kLongestScheme;
  return swapped;
}

const Credential* signer_of(const HttpHead& request, Credentials usable) {
  const std::optional<AwsSignature> signature = AwsSignature::parse(request.get("authorization"));
  const auto found = std::ranges::find_if(usable, [&signature](const Credential* credential) {
    return signature && credential->is_for_aws() && credential->stand_in.aws_key_id == signature->key_id;
  });
  return found != usable.end() ? *found : nullptr;
}

// Cloudflare's tell a client from a robot, and name no account.
bool is_harmless_cookie(std::string_view cookie) {
  cookie = trimmed(cookie);
  // Some servers take a blank for the start of another cookie.
  return cookie.substr(0, cookie.find(';')).find_first_of(" \t") == std::string_view::npos &&
         has_word("__cf_bm _cfuvid __cflb __cfruid cf_clearance", cookie.substr(0, cookie.find('=')));
}

void remove_cookies(HttpHead& request) {
  std::vector<std::string> cookies = split(replace_all(request.get("cookie"), ",", ";"), ';');
  std::erase_if(cookies, [](const std::string& cookie) { return !is_harmless_cookie(cookie); });
  request.erase("cookie");
  if (!cookies.empty()) request.add("cookie", trimmed(fmt::format("{}", fmt::join(cookies, ";"))));
}

void refuse_credentials_in_query(std::string_view query) {
  for (const Field& parameter : parameters_of(replace_all(std::string(query), ";", "&"))) {
    const std::string key = replace_all(parameter.key(), "$", "");
    // To GitHub a `key` is a cache's name, and to Google a credential.
    const bool is_token = has_word("key token", key) &&
                          (match_token(parameter.value).length != 0 || parameter.value.starts_with("AQ."));
    if (!parameter.value.empty() && (is_token || has_word(kCredentialParameters, key))) {
      throw Objection{
          CORDON_FOREIGN_CREDENTIAL,
          fmt::format("It is in the query, as {}. A stand-in works only in a header.", parameter.name)};
    }
  }
}

// A browser's WebSocket can set no other header, so some servers take a key in this one.
void refuse_credentials_in_subprotocols(const std::string& protocols) {
  const std::string text = lower_case(protocols);
  if (holds_secret(protocols) ||
      std::ranges::any_of(std::array{"api-key", "apikey", "token", "bearer"},
                          [&text](const char* word) { return text.find(word) != std::string::npos; }))
    throw Objection{CORDON_FOREIGN_CREDENTIAL, "It is in the header Sec-WebSocket-Protocol."};
}

}  // namespace

std::set<const Credential*> insert_real_values(HttpHead& request, Credentials usable, bool is_exclusive) {
  std::set<const Credential*> used;
  const Credential* signer = signer_of(request, usable);
  if (signer != nullptr) used.insert(signer);
  const auto is_listed = [usable](const std::string& key) {
    return std::ranges::any_of(usable,
                               [&key](const Credential* credential) { return lists(*credential, key); });
  };
  if (is_exclusive) refuse_credentials_in_query(request.query());
  if (is_exclusive && !is_listed("sec-websocket-protocol"))
    refuse_credentials_in_subprotocols(request.get("sec-websocket-protocol"));
  if (is_exclusive && !is_listed("cookie")) remove_cookies(request);
  for (Field& field : request.fields) {
    const std::string key = field.key();
    if (signer != nullptr && has_word("authorization x-amz-security-token", key)) continue;
    bool is_foreign = false;
    Swapped swapped = swap_in_field(field, usable, is_foreign);
    if (is_exclusive && is_foreign && (has_word(kUsualFields, key) || is_listed(key)))
      throw Objection{CORDON_FOREIGN_CREDENTIAL, fmt::format("It is in the header {}.", field.name)};
    field.value = std::move(swapped.text);
    used.merge(swapped.used);
  }
  return used;
}

void remove_new_cookies(HttpHead& response) {
  std::erase_if(response.fields, [](const Field& field) {
    return field.key() == "set-cookie" && !is_harmless_cookie(field.value);
  });
}

}  // namespace cordon
