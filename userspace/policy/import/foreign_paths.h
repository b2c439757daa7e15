#pragma once

#include <string>
#include <vector>

namespace cordon {

// The rule for exactly this path, which may be relative or start with ~/.
std::string rule_for_literal(const std::string& path);

// The rules that together match what a glob of srt's does. That has no escapes, variables or negation, and
// its `**` crosses slashes even within a name. Throws if it cannot be put in a few rules.
std::vector<std::string> rules_for_srt_glob(const std::string& glob);

// For a denial of requests: the globs that match what this one would if each `*` crossed slashes.
std::vector<std::string> with_stars_across_slashes(const std::string& glob);

}  // namespace cordon
