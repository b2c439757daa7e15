// What a client and a token endpoint say to each other to refresh a log-in (RFC 6749, section 6).
#pragma once

#include "gateway/http/http_head.h"
#include "gateway/secrets/scrubber.h"
#include "secrets/vault.h"

namespace cordon {

using Parameters = std::map<std::string, std::string>;

// From a form or a JSON object.
Parameters token_request_in(std::string_view body);

// The body for the endpoint, in the client's format. Of the client's words, only who it is goes into it: a
// narrower scope would hold for the user's log-in outside too.
std::string real_token_request(const Parameters& asked, Parameters grant, HttpHead& request);

std::string stand_in_token_answer(const Credential& login, const Renewal& renewal);
// Only the code of the error, which is all that a client acts on.
std::string token_error_in(std::string_view answer);

}  // namespace cordon
