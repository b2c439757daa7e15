#pragma once

#include "policy/model/network_rules.h"
#include "policy/resolve/git_config.h"

namespace cordon {

// What a new text for a repository's configuration would change, as lines that start with - or +, with the
// old secrets masked. Empty if the change is harmless: git would run no program, read no other file, and talk
// to no host beyond those that the old text or `submodules`, the text of .gitmodules, names or that these
// rules allow. Throws if such lines cannot tell it all.
std::vector<std::string> harmful_git_difference(std::string_view old_text, std::string_view new_text,
                                                const NetworkRules& network,
                                                std::string_view submodules = {});

// Whether git runs no program because of it, whoever wrote it.
bool is_inert(const GitSetting& setting);

}  // namespace cordon
