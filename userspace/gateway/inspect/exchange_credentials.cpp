// The part of Exchange that puts real values in.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "gateway/http/http_message.h"
#include "gateway/inspect/exchange.h"
#include "gateway/secrets/aws_signature.h"
#include "gateway/secrets/oauth_messages.h"

namespace cordon {
namespace {

Unreachable lacking(const Credential& credential, std::string_view cause) {
  return {fmt::format("Cordon's gateway has no value for {}: {}\n", printable(credential.name),
                      printable(cause))};
}

bool is_at(const WebRequest& request, std::string_view path) {
  return PathPattern(path).catches(request.path);
}

}  // namespace

Task<> Exchange::authorize(HttpHead& head) {
  const auto secrets = gatekeeper_.request_rules().secrets_of(request_.host, request_.port);
  if (secrets.empty()) co_return;
  has_secrets_ = true;
  is_exclusive_ = !std::ranges::all_of(secrets, &RequestRules::SecretHost::is_shared);
  usable_ = inspector_.keyring.usable(secrets, request_.host);
  HttpHead trial = head;
  for (const Credential* credential : insert_real_values(trial, usable_, is_exclusive_)) {
    const bool is_its_port = std::ranges::any_of(secrets, [&](const RequestRules::SecretHost& entry) {
      return entry.secret == credential->name && entry.host.covers(request_.host, request_.port);
    });
    if (!inspection_->is_tls || !is_its_port)
      throw Objection{CORDON_WOULD_SHOW_SECRET, "A secret goes only over HTTPS, and only to its own port."};
    if (!credential->barred_name.empty() &&
        is_at(request_, fmt::format("/**/{}*/**", credential->barred_name)))
      throw Objection{CORDON_WOULD_SHOW_SECRET,
                      "Its answer would be a real key. Do this outside the sandbox."};
    try {
      co_await inspector_.keyring.bring_up_to_date(*credential);
    } catch (const std::exception& error) {
      throw lacking(*credential, error.what());
    }
  }
  for (const Credential* credential : insert_real_values(head, usable_, is_exclusive_)) {
    used_[credential] = credential->real.text;
    if (credential->is_for_aws()) continue;
    // An echo could be fetched in parts, none of which holds the whole.
    for (const char* key : {"range", "if-range", "request-range"}) head.erase(key);
  }
  needles_ = inspector_.keyring.needles_of(usable_);
}

Task<> Exchange::sign_for_aws(const Credential& signer) {
  constexpr size_t kLongestBody = 32 << 20;
  const AwsSignature signature = AwsSignature::parse(head_.get("authorization")).value();
  std::string hash = head_.get("x-amz-content-sha256");
  if (hash.starts_with("STREAMING-AWS4")) {
    throw Objection{
        CORDON_UNSUPPORTED,
        "A body that is signed in chunks cannot be signed again. Have the client sign it whole, or not."};
  }
  if (hash.empty()) {
    co_await buffer_body(kLongestBody);
    hash = sha256_in_hex(body_.value());
  }
  signature.sign_again(head_, signer.real, hash);
  needles_ = inspector_.keyring.needles_of(usable_);
  // An object that is stored compressed must arrive so. S3 compresses no answer of its own.
  keeps_coding_ = signature.is_for_storage() && request_.host.ends_with(".amazonaws.com") &&
                  request_.host.find("s3") != std::string::npos && used_.size() == 1;
}

std::vector<const Credential*> Exchange::logins_refreshed_here() const {
  std::vector<const Credential*> logins;
  std::ranges::copy_if(usable_, std::back_inserter(logins), [this](const Credential* credential) {
    return head_.method == "POST" && credential->token_endpoint == request_.host + request_.raw_path;
  });
  return logins;
}

// It goes on whether or not the client stays, since the old refresh token is spent once it has been sent.
Task<> Exchange::refresh_login(std::vector<const Credential*> logins) {
  constexpr size_t kLongestBody = 64 << 10;
  co_await buffer_body(kLongestBody);
  Parameters asked = token_request_in(body_.value());
  const auto found = std::ranges::find(logins, asked["refresh_token"], &Credential::refresh_stand_in);
  if (found == logins.end() || asked["refresh_token"].empty() || !inspection_->is_tls)
    throw Objection{CORDON_FOREIGN_CREDENTIAL, "Log in outside the sandbox, and then start it again."};
  const Credential& login = **found;
  gatekeeper_.record(inspection_->connector.client, refusal_of(request_, {}));
  Renewal renewal;
  Fetched fetched;
  fetched.head.status = kOk;
  try {
    LauncherLink launcher = inspector_.keyring.call_launcher(inspection_->executor);
    renewal = co_await launcher.say(inspector_.keyring.request_for(login, true));
    if (!renewal.grant.empty()) {
      HttpHead request = head_;
      std::string body = real_token_request(asked, renewal.grant, request);
      fetched = co_await origin_->fetch(std::move(request), std::move(body));
      std::ranges::replace(fetched.body, '\n', ' ');
      if (fetched.head.status == kOk) renewal = co_await launcher.say(fetched.body);
    }
  } catch (const std::exception& error) {
    throw lacking(login, error.what());
  }
  const bool has_failed = fetched.head.status != kOk;
  if (!has_failed) inspector_.keyring.take(login, renewal.real);
  std::string text = has_failed ? token_error_in(fetched.body) : stand_in_token_answer(login, renewal);
  const unsigned status = !has_failed || fetched.head.status >= 400 ? fetched.head.status : kBadGateway;
  co_await answer(status, std::move(text), "application/json");
}

}  // namespace cordon
