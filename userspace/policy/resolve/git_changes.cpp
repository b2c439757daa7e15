#include "policy/resolve/git_changes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "policy/model/secret_shapes.h"
#include "policy/resolve/git_config.h"

namespace cordon {
namespace {

using Settings = std::vector<GitSetting>;

enum class Value { kText, kWord, kNoEditor, kFalse, kRef, kRemote, kUrl, kRefspec };

// From git-config(1). A * stands for a subsection.
std::optional<Value> kind_of(const GitSetting& setting) {
  static const std::map<std::string, Value, std::less<>> kKeys = {{"author.email", Value::kText},
                                                                  {"author.name", Value::kText},
                                                                  {"branch.*.description", Value::kText},
                                                                  {"branch.*.gh-merge-base", Value::kRef},
                                                                  {"branch.*.merge", Value::kRef},
                                                                  {"branch.*.pushremote", Value::kRemote},
                                                                  {"branch.*.rebase", Value::kNoEditor},
                                                                  {"branch.*.remote", Value::kRemote},
                                                                  {"branch.*.vscode-merge-base", Value::kRef},
                                                                  {"branch.autosetupmerge", Value::kWord},
                                                                  {"branch.autosetuprebase", Value::kWord},
                                                                  {"color.ui", Value::kWord},
                                                                  {"commit.gpgsign", Value::kFalse},
                                                                  {"committer.email", Value::kText},
                                                                  {"committer.name", Value::kText},
                                                                  {"core.autocrlf", Value::kWord},
                                                                  {"core.eol", Value::kWord},
                                                                  {"core.filemode", Value::kWord},
                                                                  {"core.quotepath", Value::kWord},
                                                                  {"fetch.prune", Value::kWord},
                                                                  {"init.defaultbranch", Value::kRef},
                                                                  {"merge.conflictstyle", Value::kWord},
                                                                  {"pull.ff", Value::kWord},
                                                                  {"pull.rebase", Value::kNoEditor},
                                                                  {"push.autosetupremote", Value::kWord},
                                                                  {"push.default", Value::kWord},
                                                                  {"rebase.autosquash", Value::kWord},
                                                                  {"rebase.autostash", Value::kWord},
                                                                  {"remote.*.fetch", Value::kRefspec},
                                                                  {"remote.*.prune", Value::kWord},
                                                                  {"remote.*.pushurl", Value::kUrl},
                                                                  {"remote.*.url", Value::kUrl},
                                                                  {"remote.pushdefault", Value::kRemote},
                                                                  {"rerere.enabled", Value::kWord},
                                                                  {"submodule.*.active", Value::kWord},
                                                                  {"submodule.*.url", Value::kUrl},
                                                                  {"user.email", Value::kText},
                                                                  {"user.name", Value::kText}};
  // `[remote.name]` is an older way to write a subsection.
  if (setting.section.find('.') != std::string::npos) return std::nullopt;
  if (setting.section == "advice" && !setting.subsection) return Value::kWord;
  const auto found = kKeys.find(setting.section + (setting.subsection ? ".*." : ".") + setting.key);
  return found != kKeys.end() ? std::optional(found->second) : std::nullopt;
}

// No program could take it for an option.
bool is_made_of(std::string_view text, std::string_view signs) {
  return !text.empty() && !text.starts_with('-') && std::ranges::all_of(text, [signs](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte >= 0x80 ||
           signs.find(static_cast<char>(byte)) != std::string_view::npos;
  });
}

bool is_ref(std::string_view text) {
  return is_made_of(text, "/._-+#@,=*") && text.find("..") == std::string_view::npos;
}

// git would take one with a slash for a folder.
bool is_remote_name(std::string_view text) { return is_made_of(text, "._-") && !text.starts_with('.'); }

// git removes and renames sections line by line. A header that its reader passes over, in a continued line or
// far into a long one, would then come into force.
bool has_only_plain_new_lines(std::string_view old_text, std::string_view new_text) {
  constexpr size_t kMaxLineBytes = 500;
  const std::vector<std::string> listed = split(replace_all(std::string(old_text), "\r", ""), '\n');
  const std::set<std::string> old_lines(listed.begin(), listed.end());
  bool is_continued = false;
  for (const std::string& line : split(replace_all(std::string(new_text), "\r", ""), '\n')) {
    const bool is_header =
        line.find_first_not_of(" \t") == line.find('[') && line.find('[') != std::string::npos;
    const bool is_plain = !is_continued && !line.ends_with('\\') && line.size() <= kMaxLineBytes &&
                          (!is_header || line.find(']') == line.size() - 1);
    if (!is_plain && !old_lines.contains(line)) return false;
    is_continued = line.ends_with('\\');
  }
  return true;
}

// Only for the transports that are git's own. A path would have git run that repository's hooks.
std::optional<Destination> server_of(std::string_view url) try {
  static const std::map<std::string_view, const char*> kPorts = {
      {"https", ":443"}, {"http", ":80"}, {"ssh", ":22"}, {"git", ":9418"}};
  const size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string_view::npos;
  const auto port = kPorts.find(has_scheme ? url.substr(0, scheme_end) : "ssh");
  if (has_scheme) url.remove_prefix(scheme_end + 3);
  const size_t end = url.find(has_scheme ? '/' : ':');
  if (port == kPorts.end() || end == std::string_view::npos || !is_made_of(url.substr(end + 1), "/._-~+"))
    return std::nullopt;
  std::string_view host = url.substr(0, end);
  if (const size_t at = host.find('@'); at != std::string_view::npos) {
    if (!is_made_of(host.substr(0, at), "._-")) return std::nullopt;
    host.remove_prefix(at + 1);
  }
  if (!is_made_of(host, ".-:") || std::ranges::any_of(host, [](unsigned char byte) { return byte >= 0x80; }))
    return std::nullopt;
  return parse_target(std::string(host) + (host.find(':') == std::string_view::npos ? port->second : ""));
} catch (const Error&) {
  return std::nullopt;
}

cordon_endpoint endpoint_of(const Destination& server) {
  return endpoint_at(std::to_array(server.entries.at(0).address), server.ports.first);
}

class Change {
 public:
  Change(const Settings& old, const Settings& changed, const NetworkRules& network, Settings submodules)
      : old_(old), new_(changed), network_(network), submodules_(std::move(submodules)) {}

  [[nodiscard]] bool is_harmless() const {
    // In their order, since of two values the last counts.
    const auto is_unlisted = std::views::filter([](const GitSetting& setting) { return !kind_of(setting); });
    return std::ranges::equal(old_ | is_unlisted, new_ | is_unlisted) &&
           std::ranges::all_of(new_, [this](const GitSetting& setting) { return may_stand(setting); }) &&
           std::ranges::all_of(old_, [this](const GitSetting& setting) {
             // git would take the name of a remote that has gone for a folder.
             return !setting.is("remote", "url") || !setting.subsection || has_remote(*setting.subsection);
           });
  }

 private:
  [[nodiscard]] bool has_remote(const std::string& name) const {
    return std::ranges::any_of(new_, [&name](const GitSetting& setting) {
      return setting.is("remote", "url") && setting.subsection == name;
    });
  }

  [[nodiscard]] bool is_known_server(const std::string& url) const {
    const std::optional<Destination> server = server_of(url);
    if (!server) return false;
    const bool is_named = !server->name.empty();
    const auto is_the_same = [&](const GitSetting& setting) {
      const auto other = kind_of(setting) == Value::kUrl
                             ? server_of(without_logins_in_urls(setting.value.value_or("")))
                             : std::nullopt;
      return other && other->name == server->name &&
             (is_named || address_of(endpoint_of(*other)) == address_of(endpoint_of(*server)));
    };
    return std::ranges::any_of(old_, is_the_same) ||
           (is_named ? network_.on_name(server->name, server->ports.first)
                     : network_.on_address(endpoint_of(*server)))
               .allows();
  }

  [[nodiscard]] bool may_stand(const GitSetting& setting) const {
    const std::optional<Value> kind = kind_of(setting);
    if (!kind || std::ranges::count(old_, setting) != 0) return true;
    if (setting.subsection && !is_ref(*setting.subsection)) return false;
    // git would take a remote with no URL for a folder.
    if (setting.section == "remote" && setting.subsection &&
        !(is_remote_name(*setting.subsection) && has_remote(*setting.subsection)))
      return false;
    const std::string value = setting.value.value_or("");
    switch (*kind) {
      case Value::kText:
        return setting.value.has_value();
      case Value::kWord:
        return is_made_of(value, "-");
      case Value::kNoEditor:
        return value == "true" || value == "false" || value == "merges";
      case Value::kFalse:
        return value == "false";
      case Value::kRef:
        return is_ref(value);
      case Value::kRemote:
        return value == "." || (is_remote_name(value) && has_remote(value));
      case Value::kUrl:
        // git guards against a stranger's submodule itself, wherever that leads.
        return is_known_server(value) ||
               (setting.section == "submodule" && std::ranges::count(submodules_, setting) != 0);
      case Value::kRefspec:
        return is_tracking_refspec(value, setting.subsection.value());
    }
    return false;
  }

  // Any other could have a fetch overwrite the user's branches.
  static bool is_tracking_refspec(std::string_view refspec, const std::string& remote) {
    if (refspec.starts_with('+')) refspec.remove_prefix(1);
    const std::string_view source = take_piece(refspec, ':');
    return is_ref(source) && refspec.starts_with(":refs/remotes/" + remote + "/") &&
           is_ref(refspec.substr(1));
  }

  const Settings& old_;
  const Settings& new_;
  const NetworkRules& network_;
  const Settings submodules_;
};

std::string line_of(const GitSetting& setting) {
  return setting.section + (setting.subsection ? "." + *setting.subsection : "") + "." + setting.key +
         (setting.value ? " = " + *setting.value : "");
}

}  // namespace

bool is_inert(const GitSetting& setting) {
  if (const std::optional<Value> kind = kind_of(setting)) {
    // Any other form would start a helper.
    const std::string value = setting.value.value_or("");
    const size_t scheme = value.find("://");
    return (kind != Value::kUrl && kind != Value::kRemote) ||
           (value.find("::") == std::string::npos &&
            (scheme == std::string::npos || has_word("https http ssh git file", value.substr(0, scheme))));
  }
  // What `git init` and `git clone` write.
  return !setting.subsection &&
         has_word(
             "core.repositoryformatversion core.bare core.logallrefupdates core.ignorecase core.symlinks "
             "extensions.objectformat extensions.refstorage submodule.active lfs.repositoryformatversion",
             setting.section + "." + setting.key);
}

std::vector<std::string> harmful_git_difference(std::string_view old_text, std::string_view new_text,
                                                const NetworkRules& network, std::string_view submodules) {
  constexpr size_t kMaxSettings = 5000;
  const std::optional<Settings> old = parse_whole_git_config(old_text);
  const std::optional<Settings> changed = parse_whole_git_config(new_text);
  if (!old || !changed || std::max(old->size(), changed->size()) > kMaxSettings ||
      !has_only_plain_new_lines(old_text, new_text))
    throw Error("git's configuration cannot be read for certain");
  if (Change(*old, *changed, network, parse_git_config(submodules)).is_harmless()) return {};
  std::vector<std::string> lines;
  for (const GitSetting& setting : *old) {
    if (std::ranges::count(*changed, setting) != 0) continue;
    const std::string line = without_logins_in_urls(line_of(setting));
    lines.push_back("- " +
                    (holds_secret(line) ? fmt::format("{}.{} = ***", setting.section, setting.key) : line));
  }
  // These are shown whole, or a command could hide as a secret.
  for (const GitSetting& setting : *changed) {
    if (std::ranges::count(*old, setting) == 0) lines.push_back("+ " + line_of(setting));
  }
  // The order matters, and these lines would not show that it has changed.
  const auto kept_in = [](const Settings& others) {
    return std::views::filter(
        [&others](const GitSetting& setting) { return std::ranges::count(others, setting) != 0; });
  };
  if (lines.empty() || !std::ranges::equal(*old | kept_in(*changed), *changed | kept_in(*old)))
    throw Error("git's settings have been put in another order");
  return lines;
}

}  // namespace cordon
