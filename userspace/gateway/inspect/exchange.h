#pragma once

#include "gateway/inspect/inspection.h"
#include "gateway/secrets/credential_fields.h"

namespace cordon {

// One request on its way through the gateway.
class Exchange {
 public:
  Exchange(std::shared_ptr<Inspection> inspection, HttpStreamPtr client, HttpHead head);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  Task<> run();

 private:
  // In exchange_judging.cpp. Each throws Refused or an Objection.
  void check_form();
  void find_origin();
  Task<> judge();
  Task<> judge_reading(WebRequest reading);
  Task<std::string> graphql_condition_met(std::vector<std::string> conditions);
  // True if an answer allows it this once, or the policy has come to allow it.
  Task<bool> await_answer(WebRequest reading);
  [[nodiscard]] Refusal refusal_of(const WebRequest& request, Ruling ruling) const;
  [[nodiscard]] Ruling ruling_on(const WebRequest& request) const;

  // In exchange_credentials.cpp.
  Task<> authorize(HttpHead& head);
  Task<> sign_for_aws(const Credential& signer);
  [[nodiscard]] std::vector<const Credential*> logins_refreshed_here() const;
  Task<> refresh_login(std::vector<const Credential*> logins);

  Task<> serve();
  // Answers `Expect: 100-continue` in the server's place.
  Task<> invite_body();
  Task<> buffer_body(size_t limit);
  Task<HttpHead> send_request();
  Task<HttpHead> await_response();
  Task<> pass_response(HttpHead response);
  void scrub_fields(std::vector<Field>& fields) const;
  Task<> answer(unsigned status, std::string text, std::string type = "text/plain; charset=utf-8");

  std::shared_ptr<Inspection> inspection_;
  Inspector& inspector_;
  Gatekeeper& gatekeeper_;
  HttpStreamPtr client_;
  HttpHead head_;
  WebRequest request_;
  std::shared_ptr<Origin> origin_;
  std::optional<std::string> body_;  // if it had to be read whole
  size_t buffered_bytes_ = 0;

  bool has_secrets_ = false;
  bool is_exclusive_ = false;
  bool keeps_coding_ = false;
  std::vector<const Credential*> usable_;
  std::map<const Credential*, std::string> used_;  // with the values that were sent
  std::vector<Needle> needles_;

  HttpStreamPtr server_;
  bool has_answered_ = false;
};

}  // namespace cordon
