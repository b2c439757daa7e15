#pragma once

#include <string>
#include <vector>

#include "policy/load/loader.h"
#include "protocol/messages.h"

namespace cordon {

// NAME is a running sandbox's name or id.
Description describe_sandbox(const std::string& name);

// This process's variables, with the sandbox's working directory, home and private folder.
Context context_of(const Description& sandbox);

// Both change the policy in one step, or throw and leave it. They give warnings about the new rules.
std::vector<std::string> add_rules(const std::string& name, const std::vector<Rule>& flags);
std::vector<std::string> replace_policy(const std::string& name, const PolicyChoice& choice);

// For rules that are only to be saved: throws and warns as if a sandbox were running under the default
// policy.
std::vector<std::string> check_rules(const std::vector<Rule>& flags, Context context);

// Whether this flag cannot be added to that sandbox, but only to a later run.
bool needs_new_start(const Rule& rule, const Description& sandbox);

}  // namespace cordon
