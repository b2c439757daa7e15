#include "policy/load/loader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/io.h"
#include "base/symlinks.h"
#include "base/text.h"
#include "base/wording.h"
#include "policy/load/presets.h"
#include "policy/load/toml_reader.h"
#include "policy/model/glob.h"
#include "policy/resolve/implied_network_rules.h"
#include "policy/resolve/implied_rules.h"
#include "policy/resolve/links.h"
#include "policy/resolve/resolve.h"
#include "policy/resolve/writable_places.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

class Loader {
 public:
  enum class Rules { kResolved, kAsWritten };
  explicit Loader(const Context& context, Rules form = Rules::kResolved) : context_(context), form_(form) {
    constexpr size_t kUsualRules = 640;
    policy_.rules.reserve(kUsualRules);
  }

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
    add_source(is_preset ? preset->source() : read_toml_policy(read(path, shown, reference), shown),
               fs::path(shown).parent_path(), is_preset);
    open_.pop_back();
  }

  void add_source(Source source, const fs::path& shown_folder, bool is_preset = false) {
    for (const Source::Reference& base : source.extends) add(base, shown_folder);
    add_rules(std::move(source.rules), is_preset);
  }

  // A project's policy means the same from any of its folders.
  void add_default() {
    if (context_.project.policy_folder.empty()) return add({fallback_policy(context_), ""}, "");
    Context at_top = context_;
    at_top.folder = context_.project.policy_folder;
    anchor_ = &at_top;
    add({project_policy_path(context_), ""}, "");
    anchor_ = nullptr;
  }

  void seal(const std::string& file) { files_.push_back(fs::path(context_.folder) / file); }

  void add_rules(std::vector<Rule> rules, bool is_preset = false) {
    source_count_++;
    written_ += rules.size();
    if (written_ > kMaxRules) {
      throw rules[rules.size() - (written_ - kMaxRules)].error(
          fmt::format("a policy holds at most {} rules", kMaxRules),
          "Cover many files with one folder or glob.");
    }
    const auto chosen = std::ranges::find(rules, RuleKind::kFollowLinks, &Rule::kind);
    const Links links =
        chosen == rules.end() ? Links::kUnplanted : (chosen->text == "true" ? Links::kAll : Links::kFewest);
    for (Rule& rule : rules) {
      rule.source = source_count_;
      rule.links = links;
      const Context& context = anchor_ != nullptr && !rule.is_from_preset() ? *anchor_ : context_;
      if (is_preset && form_ == Rules::kResolved && resolve_quickly(rule, context)) {
        policy_.rules.push_back(std::move(rule));
        continue;
      }
      for (Rule& resolved :
           form_ == Rules::kResolved ? resolve_rule(std::move(rule), context) : std::vector{rule}) {
        // Each name costs a system call.
        names_ += std::ranges::count(resolved.pattern, '/');
        if (names_ > kMaxNames) {
          throw resolved.error(fmt::format("a policy's paths hold at most {} names in all", kMaxNames),
                               "Cover many files with one folder or glob.");
        }
        policy_.rules.push_back(std::move(resolved));
      }
    }
  }

  WrittenPolicy as_written() { return {std::move(policy_.rules), std::move(files_)}; }

  Policy finish() {
    add_implied_rules(policy_, files_, context_);
    check_size(policy_);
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
    if (context_.policy_texts != nullptr && context_.policy_texts->contains(path))
      return context_.policy_texts->at(path);
    std::string text;
    try {
      const Fd file(checked(
          open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | (form_ == Rules::kAsWritten ? O_NONBLOCK : 0)),
          "open policy", shown));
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
    if (context_.policy_texts != nullptr) context_.policy_texts->emplace(path, text);
    return text;
  }

  const Context& context_;
  const Context* anchor_ = nullptr;
  Rules form_;
  Policy policy_;
  std::vector<OpenSource> open_;
  std::set<std::string> seen_;
  std::vector<std::string> files_;
  uint32_t source_count_ = 0;
  size_t written_ = 0;
  size_t names_ = 0;
  size_t bytes_ = 0;
};

// Hundreds of the presets' rules look for a name in these.
void list_busy_folders(Context& context) {
  constexpr size_t kMostInProject = 250;
  constexpr size_t kMostInHome = 500;
  for (const std::string& folder : std::set{context.folder, context.project.top}) {
    for (const std::string& name : context.links->list(folder, kMostInProject))
      context.project_links.push_back(join_path(folder, name));
    if (context.links->has_listed(folder)) continue;
    // Listing the rest would make a start grow with the number of files.
    for (const char* name : {".env", ".dev.vars"}) {
      for (const char* stage : {"", ".dev", ".development", ".test", ".staging", ".prod", ".production"}) {
        for (const char* ending : {"", ".local"}) {
          const std::string path = fmt::format("{}/{}{}{}", folder, name, stage, ending);
          if (!context.links->read(path).text.empty()) context.project_links.push_back(path);
        }
      }
    }
  }
  for (const std::string& folder : {context.real_home, context.expand("$XDG_CONFIG_HOME")}) {
    for (const std::string& name : context.links->list(folder, kMostInHome)) {
      if (name.starts_with('.') || folder != context.real_home)
        context.linked_settings.push_back(join_path(folder, name));
    }
  }
}

Policy load_sources(const PolicyChoice& choice, const Context& context) {
  Loader loader(context);
  if (choice.names.empty() && choice.imported.empty()) loader.add_default();
  for (const std::string& name : choice.names) loader.add({name, ""}, "");
  for (const Source& source : choice.imported) loader.add_source(source, "");
  for (const std::string& file : choice.sealed_files) loader.seal(file);
  loader.add_rules(choice.flags);
  return loader.finish();
}

}  // namespace

std::string project_policy_path(const Context& context) {
  const std::string& nearest = context.project.policy_folder;
  return policy_path_for(nearest.empty() ? context.folder : nearest, context.homes.front());
}

std::string fallback_policy(const Context& context) {
  const std::string path = join_path(configuration_folder(context.homes.front()), "policy.toml");
  const bool was_read = context.policy_texts != nullptr && context.policy_texts->contains(path);
  return was_read || may_exist(path) ? path : "workspace";
}

std::vector<std::string> full_names(const PolicyChoice& choice, const Context& context) {
  std::vector<std::string> names = choice.names;
  for (std::string& name : names) {
    if (!name.starts_with("~/") && std::ranges::find(presets(), name, &Preset::name) == presets().end())
      name = fs::path(context.folder) / name;
  }
  return names;
}

std::vector<Rule> anchored_flags(std::vector<Rule> flags, const Context& context) {
  for (Rule& rule : flags) {
    const std::string_view starts = rule.kind == RuleKind::kUnixConnect ? "/~$@" : "/~$";
    if (!is_path_rule(rule.kind) || rule.text.empty() || starts.find(rule.text[0]) != std::string_view::npos)
      continue;
    resolve_rule(rule, context);  // A slip at its start would no longer show.
    rule.text = join_path(escape_glob(context.folder),
                          rule.text == "." ? "" : rule.text.substr(rule.text.starts_with("./") ? 2 : 0));
  }
  return flags;
}

void extend_policy(Policy& policy, const std::vector<Rule>& flags, const Context& context) {
  const size_t first_new = policy.rules.size();
  uint32_t source = 0;
  for (const Rule& rule : policy.rules) source = std::max(source, rule.source);
  for (Rule rule : flags) {
    rule.source = source + 1;
    const std::vector<Rule> resolved = resolve_rule(rule, context);
    if (resolved.empty()) throw rule.error("its variable is not set", "Set it, or spell the rule out.");
    policy.rules.insert(policy.rules.end(), resolved.begin(), resolved.end());
  }
  add_implied_network_rules(policy, context, first_new);
}

WrittenPolicy read_policy(const std::vector<std::string>& names, const Context& context) {
  Loader loader(context, Loader::Rules::kAsWritten);
  for (const std::string& name : names) loader.add({name, ""}, "");
  return loader.as_written();
}

Policy load_policy(const PolicyChoice& choice, Context context) {
  LinkMemory links;
  std::vector<Link> followed;
  context.links = &links;
  context.followed_links = &followed;
  context.real_home = resolve_links(context.homes.front(), &links).back();
  if (context.project.top.empty()) context.project.top = context.folder;
  // In a sandbox, listing these could be a refusal of its own.
  if (!context.is_confined) list_busy_folders(context);
  Policy policy = load_sources(choice, context);
  // What this very policy lets a sandbox write is known only now.
  std::ranges::move(new_writable_places(policy, context), std::back_inserter(context.writable_places));
  if (std::ranges::none_of(followed, [&](const Link& link) { return could_be_planted(link, context); }))
    return policy;
  return load_sources(choice, context);
}

}  // namespace cordon
