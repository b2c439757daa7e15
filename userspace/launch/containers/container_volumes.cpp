#include "launch/containers/container_volumes.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/symlinks.h"
#include "policy/resolve/resolver_files.h"

namespace cordon {
namespace {

// Whether this is a link that distributions have, such as /var/run.
bool is_usual_move(const std::string& destination, const std::string& place) {
  if (destination == "/etc/localtime") return place.starts_with("/usr/share/zoneinfo/");
  const auto is_beneath = [&destination](const char* folder) {
    return path_beneath(destination, folder).has_value();
  };
  return (is_beneath("/var/run") && "/var" + place == destination) ||
         (is_beneath("/var/lock") && place == "/run" + destination.substr(destination.find("/lock"))) ||
         (std::ranges::any_of(std::array{"/bin", "/sbin", "/lib", "/lib64"}, is_beneath) &&
          place == "/usr" + destination);
}

bool tells_places_apart(const Rule& rule) {
  return rule.source != 0 && (is_file_grant(rule.kind) || is_path_denial(rule.kind)) &&
         !rule.origin.starts_with("preset container-offline:");
}

}  // namespace

void require_volumes_in_place(const Policy& policy, const std::map<std::string, std::string>& volumes,
                              const std::string& root) {
  constexpr size_t kMostReadings = 4;
  if (std::ranges::none_of(policy.rules, tells_places_apart)) return;
  for (const auto& [destination, source] : volumes) {
    // These two are sealed wherever they are.
    if (destination == kResolvConf || destination == kHostsFile) continue;
    const std::vector<std::string> readings = resolve_links(destination, root);
    const std::string& place = readings.back();
    const bool is_expected =
        readings.size() == 1 || (readings.size() <= kMostReadings && is_usual_move(readings.front(), place));
    // Another mount may hide the link that moved it.
    if (std::error_code failure; is_expected && std::filesystem::equivalent(root + place, source, failure))
      continue;
    throw Error(
        fmt::format("the volume for {:.200} is not at that path, so its rules would miss it", destination),
        "A symlink has moved it, or another mount hides it. Mount it at a real path.");
  }
}

}  // namespace cordon
