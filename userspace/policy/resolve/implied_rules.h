#pragma once

#include <array>
#include <string>
#include <vector>

#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

// Names beneath these are not protected.
inline constexpr std::array kUnprotectedFolders = {"/**/node_modules", "/**/site-packages"};

// Adds the rules that follow from the written ones, and those that hold under every policy.
// `policy_files` are the files that it was read from.
void add_implied_rules(Policy& policy, const std::vector<std::string>& policy_files, const Context& context);

// Those beneath which `protect` does not apply.
void add_unprotected_folders(std::vector<Rule>& added, const Policy& policy);

}  // namespace cordon
