#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

inline constexpr const char* kConfigurationFolder = "/etc/cordon";
inline constexpr const char* kStateFolder = "/var/lib/cordon";
inline constexpr const char* kRunFolder = "/run/cordon";
inline constexpr const char* kLaunchRulesFile = "/run/cordon/launch-rules";
inline constexpr const char* kLastGoodFolder = "/var/lib/cordon/last-good";
inline constexpr const char* kControlSocket = "/run/cordon/control";

// The functions below take and give absolute paths with no trailing slash.

std::string join_path(std::string_view folder, std::string_view rest);
// With one slash before each name, however many were there.
std::string join_names(std::string_view names);
// `path` may be relative, and then starts at `folder`.
std::string absolute_path(std::string_view folder, std::string_view path);
std::string parent_path(std::string_view path);

// What follows `folder` in `path`: empty or starting with a slash. Nothing if `path` lies elsewhere.
std::optional<std::string_view> path_beneath(std::string_view path, std::string_view folder);

// False only if it is certain that nothing has this name. A broken link or an unreadable folder may hide a
// policy, which must be an error and not a silent change to a laxer one.
bool may_exist(const std::string& path);

std::string own_program();
// Cordon's programs are installed in one folder.
inline constexpr const char* kGatewayName = "cordon-gateway";
inline constexpr const char* kWorkerName = "cordon-worker";
// From the folder above that one.
// The preset `base` protects names that start so.
inline constexpr const char* kVettedDraftPrefix = "cordon-vetted-";
inline constexpr const char* kGitGuardPath = "libexec/cordon/git";

}  // namespace cordon
