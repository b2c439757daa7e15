#include "worker/table_cache.h"

#include <algorithm>
#include <array>

#include "base/names.h"
#include "base/text.h"
#include "policy/resolve/context.h"

namespace cordon {
namespace {

constexpr size_t kMaxEntries = 8;
constexpr size_t kMaxEntryBytes = 1 << 20;

bool spells(std::string_view text, const std::string& private_name) {
  // No spelling changes the dash in it.
  if (private_name.empty() || text.size() < private_name.size() || text.find('-') == std::string_view::npos)
    return false;
  return plainly_spelled(text).find(private_name) != std::string::npos;
}

// All that the compiler reads, but for the private folder's name. Empty if that name is anywhere but as a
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

}  // namespace

std::string private_name_in(const Policy& policy) {
  for (const Rule& rule : policy.rules) {
    const std::string_view name = std::string_view(rule.pattern).substr(rule.pattern.rfind('/') + 1);
    if (rule.kind == RuleKind::kWrite && is_prefix_and_hex(name, kTmpdirPrefix, kTmpdirDigits))
      return std::string(name);
  }
  return "";
}

std::string plainly_spelled(std::string_view text) {
  std::string plain = lower_case(text);
  std::erase(plain, '\\');
  return plain;
}

PatchedTable TableCache::compile(const Policy& policy, const MountTable& mounts, const Bindings& bindings) {
  const std::string name = private_name_in(policy);
  std::string key = key_of(policy, mounts, bindings, name);
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    if (std::optional<TablePatch> patch = found->base->patch_for(name))
      return {found->base, std::move(*patch)};
  }
  Table table = cordon::compile(policy, mounts, bindings);
  const bool is_kept =
      found == entries_.end() && !key.empty() && key.size() + table.words().size_bytes() <= kMaxEntryBytes;
  const auto base = std::make_shared<const TableTemplate>(std::move(table), policy, is_kept ? name : "");
  if (is_kept) entries_.push_front({std::move(key), base});
  if (entries_.size() > kMaxEntries) entries_.pop_back();
  return {base, base->patch_for(base->private_name()).value()};
}

}  // namespace cordon
