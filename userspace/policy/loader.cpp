#include "policy/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/io.h"
#include "base/paths.h"
#include "base/text.h"
#include "policy/implied_rules.h"
#include "policy/presets.h"
#include "policy/resolve.h"
#include "policy/toml_reader.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

class Loader {
 public:
  explicit Loader(const Context& context) : context_(context) {}

  // `shown_folder` is the folder that a relative name starts in, as the user wrote it.
  void add(const Source::Reference& reference, const fs::path& shown_folder) {
    const auto preset = std::ranges::find(presets(), reference.name, &Preset::name);
    const bool is_preset = preset != presets().end();
    const std::string shown =
        is_preset ? "preset " + reference.name : shown_path(reference.name, shown_folder);
    const std::string path = (fs::path(context_.folder) / shown).string();
    const std::string identity = is_preset ? shown : resolve_links(path).back();
    if (!enter(identity, shown, reference)) return;

    // Sealing /dev/null or a terminal would stop every program from writing to it.
    std::error_code ignored;
    if (!is_preset && !fs::is_character_file(path, ignored)) files_.push_back(path);
    const Source source =
        read_toml_policy(is_preset ? std::string(preset->text) : read(path, shown, reference), shown);
    for (const Source::Reference& base : source.extends) add(base, fs::path(shown).parent_path());
    add_rules(source.rules);
    open_.pop_back();
  }

  void add_rules(const std::vector<Rule>& rules) {
    source_count_++;
    written_ += rules.size();
    if (written_ > kMaxRules) {
      throw rules[rules.size() - (written_ - kMaxRules)].error(
          fmt::format("a policy holds at most {} rules", kMaxRules),
          "Cover many files with one folder or glob.");
    }
    for (Rule rule : rules) {
      rule.source = source_count_;
      for (Rule& resolved : resolve_rule(rule, context_)) {
        // Each name costs a system call.
        names_ += std::ranges::count(resolved.pattern, '/');
        if (names_ > kMaxNames) {
          throw rule.error(fmt::format("a policy's paths hold at most {} names in all", kMaxNames),
                           "Cover many files with one folder or glob.");
        }
        policy_.rules.push_back(std::move(resolved));
      }
    }
  }

  Policy finish() {
    add_implied_rules(policy_, files_, context_);
    return std::move(policy_);
  }

 private:
  struct OpenSource {
    std::string identity;
    std::string shown;
  };

  static std::string prefix(const Source::Reference& reference) {
    return reference.origin.empty() ? "" : reference.origin + ": ";
  }

  [[nodiscard]] std::string shown_path(const std::string& name, const fs::path& shown_folder) const {
    return name.starts_with("~/") ? join_path(context_.homes.front(), name.substr(2))
                                  : (shown_folder / name).string();
  }

  // False if this source has been read already.
  bool enter(const std::string& identity, const std::string& shown, const Source::Reference& reference) {
    const auto again = std::ranges::find(open_, identity, &OpenSource::identity);
    if (again != open_.end()) {
      std::string cycle;
      for (auto link = again; link != open_.end(); ++link) cycle += link->shown + " -> ";
      throw Error(fmt::format("{}extends forms a cycle: {}{}", prefix(reference), cycle, shown),
                  "Remove one link.");
    }
    if (!seen_.insert(identity).second) return false;
    if (seen_.size() > kMaxSources) {
      throw Error(fmt::format("{}a policy has at most {} sources", prefix(reference), kMaxSources),
                  "Merge some.");
    }
    open_.push_back({identity, shown});
    return true;
  }

  std::string read(const std::string& path, const std::string& shown, const Source::Reference& reference) {
    std::string text;
    try {
      const Fd file(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY), "open policy", shown));
      text = read_all(file.get(), shown, kMaxPolicyBytes - bytes_);
    } catch (const Error& error) {
      std::vector<std::string> names;
      for (const Preset& preset : presets()) names.emplace_back(preset.name);
      const std::string meant = closest(reference.name, names);
      throw Error(prefix(reference) + error.what(),
                  meant.empty() ? fmt::format("Name a file, or a preset: {}.", fmt::join(names, ", "))
                                : fmt::format("Did you mean the preset \"{}\"?", meant));
    }
    bytes_ += text.size();
    if (bytes_ > kMaxPolicyBytes) {
      throw Error(fmt::format("{}: a policy's files hold at most {} MiB", shown, kMaxPolicyBytes >> 20),
                  "Cover many files with one folder or glob.");
    }
    return text;
  }

  const Context& context_;
  Policy policy_;
  std::vector<OpenSource> open_;
  std::set<std::string> seen_;
  std::vector<std::string> files_;
  uint32_t source_count_ = 0;
  size_t written_ = 0;
  size_t names_ = 0;
  size_t bytes_ = 0;
};

std::string default_policy(const Context& context) {
  for (const std::string& path : {project_policy_path(context),
                                  join_path(configuration_folder(context.homes.front()), "policy.toml")}) {
    // A broken link or an unreadable folder must be an error, not a silent change to a laxer policy.
    std::error_code ignored;
    if (fs::symlink_status(path, ignored).type() != fs::file_type::not_found) return path;
  }
  return "workspace";
}

}  // namespace

std::string project_policy_path(const Context& context) {
  const std::string projects = join_path(configuration_folder(context.homes.front()), "projects");
  return join_path(join_path(projects, context.folder), "policy.toml");
}

Policy load_policy(const PolicyChoice& choice, const Context& context) {
  Loader loader(context);
  if (choice.names.empty()) loader.add({default_policy(context), ""}, "");
  for (const std::string& name : choice.names) loader.add({name, ""}, "");
  loader.add_rules(choice.flags);
  return loader.finish();
}

}  // namespace cordon
