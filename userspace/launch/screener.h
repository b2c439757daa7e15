#pragma once

#include <string>

#include "launch/lookups.h"
#include "launch/settings_copies.h"
#include "protocol/messages.h"

namespace cordon {

inline constexpr size_t kMaxScreenedBytes = 16 << 20;

// Why a file that is named like a secret is none, in words. Null if it is one.
const char* why_no_secret(const std::string& path, std::string_view text, bool is_secret_by_name,
                          const Policy& policy);

// The sandbox may have put another file at the path since the kernel asked.
bool is_the_suspect(int file, const cordon_suspect& suspect);

// Answers the kernel's questions about such files.
class Screener {
 public:
  Screener(const Policy& policy, SettingsCopies copies) : policy_(policy), copies_(std::move(copies)) {}

  // Whatever goes wrong, the file is withheld.
  cordon_finding screen(const ScreenRequest& request);

 private:
  const Policy& policy_;
  SettingsCopies copies_;
  Lookups lookups_;
};

}  // namespace cordon
