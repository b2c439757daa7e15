#pragma once

#include <fmt/core.h>

#include "policy/import/imported.h"

namespace cordon {

// srt's settings, with the variables and the folder that it gives every command.
inline PolicyChoice srt_choice(const Imported& imported) {
  constexpr const char* kSharedTmpdir = "/tmp/claude";
  PolicyChoice choice = imported.as_choice();
  for (const std::string& variable :
       {std::string("SANDBOX_RUNTIME=1"), fmt::format("TMPDIR={}", kSharedTmpdir),
        std::string("TMPDIR=${CLAUDE_CODE_TMPDIR}")})
    choice.flags.push_back({.kind = RuleKind::kEnvSet, .text = variable, .origin = "srt"});
  // Nothing else makes it, and mktemp would fail without it.
  choice.flags.push_back({.kind = RuleKind::kMkdir, .text = kSharedTmpdir, .origin = "srt"});
  return choice;
}

}  // namespace cordon
