#pragma once

#include "drafting/draft.h"
#include "policy/context.h"

namespace cordon {

struct ProjectDraft {
  Draft policy;
  std::map<std::string, std::string> files;  // that it refers to, by path
};

// A first policy for the working directory, on top of `extends`. The project's files only choose among
// presets that give nothing of the user's, since a cloned repository is not trusted.
ProjectDraft draft_for_project(std::vector<std::string> extends, const Context& context);

}  // namespace cordon
