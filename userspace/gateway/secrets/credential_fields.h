// Where a request carries credentials.
#pragma once

#include <set>
#include <span>

#include "gateway/http/http_head.h"
#include "secrets/vault.h"
#include "vocabulary.h"

namespace cordon {

// Why a request is refused although the rules allow it. It never quotes a credential.
struct Objection {
  cordon_reason reason;
  std::string detail;
};

// Puts real values in the place of stand-ins, and gives the credentials that it used. That of an AWS
// signature is only named. If the host `is_exclusive`, cookies are removed, and any other credential throws
// an Objection.
std::set<const Credential*> insert_real_values(HttpHead& request, std::span<const Credential* const> usable,
                                               bool is_exclusive);

// A session's cookie is a credential too.
void remove_new_cookies(HttpHead& response);

}  // namespace cordon
