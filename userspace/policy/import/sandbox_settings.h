#pragma once

#include <functional>

#include "policy/import/imported.h"
#include "policy/import/json_settings.h"

namespace cordon {

// Reads the object that srt's settings and the `sandbox` block of Claude Code's have in common.
class SandboxSettings {
 public:
  // Gives the readings of a path in srt's form. Several are for a denial that could mean either.
  using Anchor = std::function<std::vector<std::string>(const std::string& path, bool is_denial)>;

  SandboxSettings(Imported& imported, Anchor anchor) : imported_(imported), anchor_(std::move(anchor)) {}

  // `more_keys` are those that the caller reads itself, with a space between them.
  void read(const JsonSetting& settings, const std::string& more_keys);
  // Call it after all rules have been added.
  void finish(const Context& context);

  void add(RuleKind kind, const JsonSetting& from, std::string text, std::string reason = "");
  void add_glob(RuleKind kind, const JsonSetting& from, const std::string& glob);
  // No grant lifts the denials that `add_denials` adds.
  void add_firmly(const std::function<void()>& add_denials);
  void add_host(RuleKind kind, const JsonSetting& from, const std::string& host, std::string reason = "");

 private:
  void add_path(RuleKind kind, const JsonSetting& entry);
  void read_filesystem(const JsonSetting& files);
  void read_credentials(const JsonSetting& settings, bool has_file_rules);
  // False if it has no host to go to.
  bool add_masked(const JsonSetting& entry, const JsonSetting& settings);
  void read_interception(const JsonSetting& network);
  void read_request_lists(const JsonSetting& network);
  void read_network(const JsonSetting& network);
  void read_proxies(const JsonSetting& network);
  void fit_reopening_globs(const Context& context);
  void drop_grants_under_firm_denials(const Context& context);
  void warn_left_out(const Rule& grant, const Rule& denial);
  static Error too_many_to_compare(const Rule& grant);

  static constexpr size_t kMaxComparisons = 1'000'000;

  Imported& imported_;
  Anchor anchor_;
  std::vector<Rule> firm_denials_;
};

// For a key that restricts in a way that Cordon does not.
void refuse_if_given(const JsonSetting& setting);

}  // namespace cordon
