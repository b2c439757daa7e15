#pragma once

#include <sys/ioctl.h>

#include <chrono>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/spawn.h"
#include "policy/load/loader.h"

namespace cordon {

// What the Python or TypeScript package asks for, beside the command line. docs/architecture.md has its form.
struct BridgeRequest {
  static BridgeRequest parse(const nlohmann::json& given);

  // Throws for a wrong policy or rule.
  [[nodiscard]] PolicyChoice choice(const Context& context) const;

  [[nodiscard]] bool is_for_srt() const { return !settings.empty(); }

  struct Named {
    std::string text;
    bool is_document = false;  // in JSON; otherwise a file or a preset
  };
  std::vector<Named> policies;
  std::vector<std::string> rules;
  std::string callers_folder;  // where the policies' files are looked for
  std::optional<Environment> variables;
  std::string name;
  bool audit = false;
  bool asks = false;
  std::optional<winsize> terminal;
  std::optional<std::chrono::milliseconds> timeout;

  // These two are for srt's interface.
  std::string settings;
  std::string command_text;
};

}  // namespace cordon
