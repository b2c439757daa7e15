#include "policy/import/json_policy.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "policy/import/policy_text.h"
#include "policy/load/toml_reader.h"

namespace cordon {
namespace {

constexpr const char* kInlineOrigin = "policy";

std::string as_toml(const nlohmann::json& value, const std::string& key, int depth) {
  constexpr int kDeepest = 8;
  if (value.is_null() || depth > kDeepest)
    throw Error(fmt::format("{}: {:.80} has no value that a policy can hold", kInlineOrigin, key),
                "Leave it out.");
  if (value.is_string()) return toml_string(value);
  if (value.is_primitive()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& member : value.items()) {
    parts.push_back(value.is_array()
                        ? as_toml(member.value(), key, depth + 1)
                        : toml_string(member.key()) + "=" + as_toml(member.value(), member.key(), depth + 1));
  }
  if (depth == 0) return fmt::format("{}", fmt::join(parts, "\n"));
  return fmt::format(fmt::runtime(value.is_array() ? "[{}]" : "{{{}}}"), fmt::join(parts, ","));
}

}  // namespace

// By way of TOML, so that one reader decides what a policy may say. Its line numbers mean nothing here.
Source read_json_policy(std::string_view text) try {
  const nlohmann::json document = nlohmann::json::parse(text);
  if (!document.is_object() || text.size() > kMaxPolicyBytes)
    throw Error(
        fmt::format("a policy is a preset, a file, or an object of at most {} MiB", kMaxPolicyBytes >> 20));
  Source source = read_toml_policy(as_toml(document, "", 0), kInlineOrigin);
  for (Rule& rule : source.rules) rule.origin = kInlineOrigin;
  for (Source::Reference& base : source.extends) base.origin = kInlineOrigin;
  return source;
} catch (const Error& error) {
  const std::string_view what = error.what();
  if (!what.starts_with(fmt::format("{}:", kInlineOrigin))) throw;
  throw Error(fmt::format("{}{}", kInlineOrigin, what.substr(what.find(": "))), error.hint());
}

}  // namespace cordon
