#include "compiler/table_cache.h"

#include <algorithm>
#include <array>

#include "base/names.h"
#include "base/text.h"
#include "compiler/table_patch.h"
#include "policy/model/glob.h"
#include "policy/resolve/context.h"

namespace cordon {
namespace {

constexpr size_t kMaxEntries = 8;
constexpr size_t kMaxEntryBytes = 1 << 20;

std::string private_name_in(const Policy& policy) {
  for (const Rule& rule : policy.rules) {
    const std::string_view name = std::string_view(rule.pattern).substr(rule.pattern.rfind('/') + 1);
    if (rule.kind == RuleKind::kWrite && is_prefix_and_hex(name, kTmpdirPrefix, kTmpdirDigits))
      return std::string(name);
  }
  return "";
}

// It could also be spelled in capitals, or with escapes.
bool spells(std::string_view text, const std::string& private_name) {
  // Neither changes the dash in it.
  if (private_name.empty() || text.size() < private_name.size() || text.find('-') == std::string_view::npos)
    return false;
  const std::string plain = lower_case(replace_all(std::string(text), "\\", ""));
  return plain.find(private_name) != std::string::npos;
}

// All that the compiler reads, but for what patch_table() puts in. Empty if that name is anywhere but as a
// whole name in a rule's path.
std::string key_of(const Policy& policy, const MountTable& mounts, const Bindings& bindings,
                   const std::string& private_name) {
  std::string key;
  constexpr size_t kUsualBytesForARule = 96;
  key.reserve(policy.rules.size() * kUsualBytesForARule);
  bool is_named_elsewhere = false;
  const auto add = [&](uint32_t number, std::string_view text) {
    const std::array numbers = {number, static_cast<uint32_t>(text.size())};
    key.append(reinterpret_cast<const char*>(numbers.data()), sizeof(numbers)).append(text);
    is_named_elsewhere = is_named_elsewhere || spells(text, private_name);
  };
  add(policy.rules.size(), bindings.is_admin_layer ? "oversees" : "");
  for (const Rule& rule : policy.rules) {
    const bool is_private = !private_name.empty() && is_path_rule(rule.kind) &&
                            rule.pattern.starts_with('/') && rule.pattern.ends_with(private_name) &&
                            rule.pattern[rule.pattern.size() - private_name.size() - 1] == '/';
    add(static_cast<size_t>(rule.kind) << 2 | (rule.is_from_preset() ? 2 : 0) | (is_private ? 1 : 0),
        rule.text);
    const bool is_compiled = rule.kind != RuleKind::kEnvSet && rule.kind != RuleKind::kGatewaySocket;
    add(rule.source,
        std::string_view(rule.pattern)
            .substr(0, is_compiled ? rule.pattern.size() - (is_private ? private_name.size() : 0) : 0));
  }
  for (const Mount& mount : mounts.mounts()) {
    const auto serial = bindings.serials.find(mount.device);
    add(mount.device, mount.root);
    add(serial != bindings.serials.end() ? serial->second : 0, mount.point);
    add(mount.ignores_case ? 1 : 0, mount.type);
  }
  return is_named_elsewhere ? "" : key;
}

// A table may hold no trace of such a glob, if only the private folder is writable there.
bool protects_one_only(const Policy& policy, const std::string& one, const std::string& other) {
  for (const Rule& rule : policy.rules) {
    if (!takes_names(rule.kind)) continue;
    for (std::string_view rest = rule.pattern, glob; !(glob = take_piece(rest, '/')).empty();) {
      const bool needs_dot = glob.find('.') < glob.find('[');
      if (needs_dot || glob == kAnyDepth || glob == "*" || !has_wildcard(glob)) continue;
      for (const std::string& form : {std::string(glob), fold_glob(glob, true)}) {
        if (glob_matches(form, one) != glob_matches(form, other)) return true;
      }
    }
  }
  return false;
}

}  // namespace

Table TableCache::compile(const Policy& policy, const MountTable& mounts, const Bindings& bindings) {
  const std::string private_name = private_name_in(policy);
  std::string key = key_of(policy, mounts, bindings, private_name);
  if (const auto found = std::ranges::find(
          entries_, key, [](const auto& entry) -> const std::string& { return entry->key; });
      found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    const std::shared_ptr<const Entry> entry = entries_.front();
    std::optional<Table> patched = patch_table(entry->table, entry->private_name, private_name, bindings);
    if (!patched || protects_one_only(policy, entry->private_name, private_name))
      return cordon::compile(policy, mounts, bindings);
    hits_++;
    return std::move(*patched);
  }
  Table table = cordon::compile(policy, mounts, bindings);
  if (key.empty() || key.size() + table.words().size_bytes() > kMaxEntryBytes) return table;
  auto entry = std::make_shared<const Entry>(Entry{std::move(key), private_name, table});
  entries_.push_front(std::move(entry));
  if (entries_.size() > kMaxEntries) entries_.pop_back();
  return table;
}

size_t TableCache::hits() const { return hits_; }

}  // namespace cordon
