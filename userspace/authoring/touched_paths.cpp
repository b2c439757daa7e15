#include "authoring/touched_paths.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/symlinks.h"
#include "base/text.h"
#include "base/utf8.h"
#include "policy/import/policy_text.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

constexpr const char* kSeparators = "._-";

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// Where a process id, a time or mkstemp's letters seem to start.
size_t start_of_random_part(const std::string& name) {
  for (size_t start = 0, end = 0; start < name.size(); start = end + 1) {
    end = std::min(name.find_first_of(kSeparators, start), name.size());
    const std::string_view word = std::string_view(name).substr(start, end - start);
    const auto digits =
        std::ranges::count_if(word, [](unsigned char byte) { return std::isdigit(byte) != 0; });
    const auto capitals = std::ranges::count_if(word.substr(word.empty() ? 0 : 1),
                                                [](unsigned char byte) { return std::isupper(byte) != 0; });
    const bool is_mixed = capitals > 0 && (digits > 0 || capitals > 1) &&
                          static_cast<size_t>(capitals + digits) + 1 < word.size();
    if (digits >= 3 || (word.size() >= 6 && is_mixed)) return start;
  }
  return std::string::npos;
}

// Whether a rule in a file can spell it.
bool can_be_written(const std::string& name) {
  return is_utf8(name) && std::ranges::none_of(kBlanks, [&name](std::string_view blank) {
           return name.ends_with(blank) || name.starts_with(blank);
         });
}

}  // namespace

TouchedPaths::TouchedPaths(const Context& context) {
  const std::string home = resolve_links(context.homes.front()).back();
  const auto add_with_parents = [this](std::string folder) {
    while (floors_.insert(folder).second) folder = parent_path(folder);
  };
  for (const char* folder : {".cache", ".config", ".local/bin", ".local/lib", ".local/share", ".local/state"})
    add_with_parents(join_path(home, folder));
  for (const std::string& folder :
       split("/dev/shm /etc /home /media /mnt /opt /srv /tmp /usr/bin /usr/lib /usr/local/bin /usr/local/lib "
             "/usr/share /var/cache /var/lib /var/log /var/tmp",
             ' ')) {
    add_with_parents(folder);
  }
  add_with_parents(fmt::format("/run/user/{}", getuid()));
  if (!floors_.contains(context.folder)) workspace_ = context.folder;
  add_with_parents(context.folder);
}

TouchedPaths TouchedPaths::of_container() {
  TouchedPaths paths({.folder = "/", .homes = {"/root"}});
  paths.are_a_containers_ = true;
  return paths;
}

bool TouchedPaths::is_there(const std::string& path) const {
  if (are_a_containers_) return !removed_.contains(std::hash<std::string>()(path));
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

std::string TouchedPaths::entry_of_floor(const std::string& path) const {
  std::string entry = path;
  while (!floors_.contains(entry) && !floors_.contains(parent_path(entry))) entry = parent_path(entry);
  return entry;
}

void TouchedPaths::add(const std::string& path, Use use) {
  if (use == Use::kMake) made_.insert(std::hash<std::string>()(path));
  if (use == Use::kMake) removed_.erase(std::hash<std::string>()(path));
  if (use == Use::kRemove && are_a_containers_) removed_.insert(std::hash<std::string>()(path));
  // It is there for the next run.
  if (use == Use::kMake && floors_.contains(path)) return;
  const bool reads_project = use == Use::kRead && !workspace_.empty() && path_beneath(path, workspace_);
  const std::string entry = reads_project ? workspace_ : entry_of_floor(path);
  // The next run may make other names in that folder.
  const bool needs_folder = (use == Use::kMake || use == Use::kRemove) && path != entry;
  const std::string used = reads_project ? entry : (needs_folder ? parent_path(path) : path);
  std::string& common = (use == Use::kRead ? read_ : written_).try_emplace(entry, used).first->second;
  while (!path_beneath(used, common)) common = parent_path(common);
}

bool TouchedPaths::is_temporary(const std::string& path) const {
  return was_made(path) && (!is_there(path) || start_of_random_part(name_of(path)) != std::string::npos);
}

// For a temporary name in a floor. Empty if nothing of the name lasts.
std::string TouchedPaths::temporary_glob(const std::string& entry) const {
  const std::string name = name_of(entry);
  // A file is saved by writing beside it, and renaming.
  for (size_t size = name.size() - 1; size > 1; size--) {
    const std::string saved = join_path(parent_path(entry), name.substr(0, size));
    if (written_.contains(saved) && is_there(saved) && !is_temporary(saved))
      return escape_glob(name.substr(0, size)) + "*";
  }
  size_t end = start_of_random_part(name);
  constexpr size_t kShortestRandomPart = 6;
  const size_t last_word = name.find_last_of(kSeparators) + 1;
  if (end == std::string::npos && name.size() - last_word >= kShortestRandomPart) end = last_word;
  if (parent_path(entry) == workspace_ && !is_there(entry)) return "";
  if (end == std::string::npos) return escape_glob(name);
  return name.find_first_not_of(kSeparators) < end ? escape_glob(name.substr(0, end)) + "*" : "";
}

TouchedPaths::Grant TouchedPaths::grant_for(const std::string& entry, std::string common, bool writes) const {
  for (std::string path = common; path != entry; path = parent_path(path)) {
    if (is_temporary(path) || !can_be_written(name_of(path))) common = parent_path(path);
  }
  if (floors_.contains(entry)) return {escape_glob(entry), writes, entry != workspace_};
  if (can_be_written(name_of(entry)) && !is_temporary(entry)) return {escape_glob(common), writes};
  const std::string glob = can_be_written(name_of(entry)) ? temporary_glob(entry) : "";
  return {join_path(escape_glob(parent_path(entry)), glob), writes,
          glob.empty() && parent_path(entry) != workspace_};
}

std::vector<TouchedPaths::Grant> TouchedPaths::grants() const {
  constexpr ptrdiff_t kMostInProject = 6;
  std::vector<Grant> all;
  if (std::ranges::count_if(written_, [this](const auto& use) {
        return parent_path(use.first) == workspace_;
      }) > kMostInProject) {
    all.push_back({escape_glob(workspace_), true});
  }
  for (const auto& [entry, common] : written_) all.push_back(grant_for(entry, common, true));
  for (const auto& [entry, common] : read_) all.push_back(grant_for(entry, common, false));
  // Whatever covers another comes before it.
  const auto order = [](const Grant& grant) {
    return std::tuple(example_of(grant.pattern).size(), !has_wildcard(grant.pattern), !grant.writes);
  };
  std::ranges::stable_sort(all, {}, order);
  std::vector<Grant> needed;
  for (const Grant& grant : all) {
    // Only a rule that starts with /dev opens a device.
    const bool is_device = grant.pattern.starts_with("/dev/");
    if (std::ranges::none_of(needed, [&](const Grant& wider) {
          return (wider.writes || !grant.writes) && !(is_device && wider.pattern == "/") &&
                 (wider.pattern == grant.pattern ||
                  covers(wider.pattern, split_pattern(grant.pattern).literal));
        })) {
      needed.push_back(grant);
    }
  }
  std::ranges::sort(needed, {}, &Grant::pattern);
  return needed;
}

}  // namespace cordon
