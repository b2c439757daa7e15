#include "audit/settings.h"

#include <fmt/ranges.h>

#include <functional>
#include <map>

#include "base/text.h"
#include "base/wording.h"
#include "policy/load/toml_document.h"
#include "policy/model/limits.h"

namespace cordon {
namespace {

template <typename Value>
Value required(const std::optional<Value>& value, const char* form) {
  if (!value) throw Error(form);
  return *value;
}

uint64_t size_in(const toml::node& value) {
  return required(parse_amount(RuleKind::kMemory, value.value_or("")),
                  R"(a size of at least 1M, as in "512M")");
}

std::chrono::milliseconds time_in(const toml::node& value) {
  const uint64_t time = parse_amount(RuleKind::kTime, value.value_or("")).value_or(0);
  if (time < 1000) throw Error(R"(a time of at least 1s, as in "5m" or "90d")");
  return std::chrono::milliseconds(time);
}

std::string path_in(const toml::node& value) {
  std::string path = value.value_or("?");
  if ((!path.empty() && !path.starts_with('/')) || path.find('\0') != std::string::npos)
    throw Error(R"(an absolute path, or "" for none)");
  return path;
}

Journalled choice_in(const toml::node& value) {
  if (value.value_or(std::string()) == "none") return Journalled::kNone;
  if (value.value_or(std::string()) == "refusals") return Journalled::kRefusals;
  if (value.value_or(std::string()) == "all") return Journalled::kAll;
  throw Error(R"("refusals", "all" or "none")");
}

uint64_t rate_in(const toml::node& value) {
  const int64_t rate = value.value_exact<int64_t>().value_or(0);
  if (rate < 1 || rate > 1'000'000) throw Error("a whole number from 1 to 1000000");
  return rate;
}

using Readers = std::map<std::string, std::function<void(const toml::node&)>>;

Readers readers_for(Settings& settings) {
  using Node = const toml::node&;
  return {{"version",
           [](Node value) {
             if (value.value_exact<int64_t>() != 1) throw Error("1");
           }},
          {"store.enabled",
           [&](Node value) { settings.stores = required(value.value_exact<bool>(), "true or false"); }},
          {"store.max_age", [&](Node value) { settings.retention.max_age = time_in(value); }},
          {"store.max_size", [&](Node value) { settings.retention.max_bytes = size_in(value); }},
          {"store.max_user_size", [&](Node value) { settings.retention.max_user_bytes = size_in(value); }},
          {"journal.events", [&](Node value) { settings.journalled = choice_in(value); }},
          {"journal.per_second", [&](Node value) { settings.journal_rate = rate_in(value); }},
          {"ocsf.file", [&](Node value) { settings.ocsf_file = path_in(value); }},
          {"ocsf.max_size", [&](Node value) { settings.ocsf_max_bytes = size_in(value); }},
          {"metrics.file", [&](Node value) { settings.metrics_file = path_in(value); }},
          {"heartbeat.every", [&](Node value) { settings.heartbeat = time_in(value); }}};
}

void read_key(const Readers& readers, const std::string& key, const toml::node& value,
              const std::string& name) {
  const std::string place = fmt::format("{}:{}", name, value.source().begin.line);
  const auto reader = readers.find(key);
  if (reader == readers.end()) {
    std::vector<std::string> keys;
    for (const auto& known : readers) keys.push_back(known.first);
    const std::string meant = closest(key, keys);
    throw Error(fmt::format("{}: unknown key \"{}\"", place, key),
                meant.empty() ? fmt::format("The keys are {}.", fmt::join(keys, ", "))
                              : fmt::format("Did you mean \"{}\"?", meant));
  }
  try {
    reader->second(value);
  } catch (const Error& form) {
    throw Error(fmt::format("{}: {} must be {}", place, key, form.what()));
  }
}

}  // namespace

Settings read_settings(std::string_view text, const std::string& name) {
  Settings settings;
  settings.retention.max_user_bytes = 0;
  const Readers readers = readers_for(settings);
  const toml::table document = parse_toml(text, name);
  for (const auto& [section, body] : document) {
    if (!body.is_table()) {
      read_key(readers, std::string(section.str()), body, name);
      continue;
    }
    for (const auto& [key, value] : *body.as_table())
      read_key(readers, fmt::format("{}.{}", section.str(), key.str()), value, name);
  }
  Retention& retention = settings.retention;
  if (retention.max_user_bytes == 0) retention.max_user_bytes = retention.max_bytes / 4;
  return settings;
}

}  // namespace cordon
