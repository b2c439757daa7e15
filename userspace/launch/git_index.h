#pragma once

#include <string>
#include <string_view>

#include "policy/model/model.h"

namespace cordon {

// The id that git gives a file with this text, where hashes have this many bytes.
std::string hash_of_blob(size_t bytes, std::string_view text);

// Whether the index of the repository around `path` has this very content for it. A sandbox can write an
// index, but not the hash of what it cannot read. Only a repository that the policy lets it read counts.
bool git_holds(const std::string& path, std::string_view text, const Policy& policy);

}  // namespace cordon
