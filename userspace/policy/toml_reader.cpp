#include "policy/toml_reader.h"

#include <fmt/format.h>
// toml++ asserts on some wrong input, such as "[=", just before it would report it.
#define TOML_ASSERT(condition) static_cast<void>(0)
// Each level may add a dotted key's thousands to the depth that toml++ recurses to. A policy needs three.
#define TOML_MAX_NESTED_VALUES 4
#include "policy/toml_whitespace.h"
// The header above must come first.
#include <toml++/toml.h>

#include <algorithm>

#include "base/text.h"

namespace cordon {
namespace {

class Reader {
 public:
  explicit Reader(std::string name) : name_(std::move(name)) {}

  Source read(const toml::table& document) {
    for (const auto& [key, value] : document) {
      if (key == "version") {
        read_version(value);
      } else if (key == "extends") {
        for (const auto* entry : strings(value, "extends"))
          source_.extends.push_back({entry->get(), at(*entry)});
      } else if (key == "limits") {
        throw Error(at(value) + ": [limits] cannot be enforced yet",
                    "Remove it, and set limits with `systemd-run --scope -p MemoryMax=4G cordon run ...`.");
      } else {
        read_section(key, value);
      }
    }
    // toml++ gives keys in alphabetical order.
    std::ranges::stable_sort(found_, {}, &Found::line);
    for (Found& found : found_) source_.rules.push_back(std::move(found.rule));
    return std::move(source_);
  }

 private:
  struct Found {
    uint32_t line;
    Rule rule;
  };

  template <typename Node>
  [[nodiscard]] std::string at(const Node& node) const {
    return fmt::format("{}:{}", name_, node.source().begin.line);
  }

  void read_version(const toml::node& value) const {
    if (value.value_exact<int64_t>() != 1) {
      throw Error(at(value) + ": this Cordon reads only version 1 policies",
                  "Write version = 1, without quotes, or upgrade Cordon.");
    }
  }

  [[nodiscard]] std::vector<const toml::value<std::string>*> strings(const toml::node& value,
                                                                     std::string_view key) const {
    const std::string mend = fmt::format(R"(Write {} = ["...", "..."].)", key);
    if (!value.is_array()) throw Error(fmt::format("{}: {} must be a list", at(value), key), mend);
    std::vector<const toml::value<std::string>*> entries;
    for (const toml::node& entry : *value.as_array()) {
      if (!entry.is_string()) throw Error(fmt::format("{}: {} holds only quoted text", at(entry), key), mend);
      entries.push_back(entry.as_string());
    }
    return entries;
  }

  // The keys of one section, or with no section the names allowed at the top.
  static std::vector<std::string> keys_in(std::string_view section) {
    std::vector<std::string> keys;
    if (section.empty()) keys = {"version", "extends"};
    for (const std::string_view key : kRuleKeys) {
      const size_t dot = key.find('.');
      if (dot == std::string_view::npos || (!section.empty() && key.substr(0, dot) != section)) continue;
      const std::string_view name = section.empty() ? key.substr(0, dot) : key.substr(dot + 1);
      if (std::ranges::find(keys, name) == keys.end()) keys.emplace_back(name);
    }
    return keys;
  }

  [[nodiscard]] Error unknown(const toml::key& key, std::string_view section) const {
    const std::vector<std::string> keys = keys_in(section);
    std::string mend = fmt::format("The keys here are {}.", fmt::join(keys, ", "));
    if (key == "version" || key == "extends") mend = "Move it above the first [section].";
    for (const std::string_view known : kRuleKeys) {
      if (known.ends_with(fmt::format(".{}", key.str()))) {
        mend = fmt::format("Move it under [{}].", known.substr(0, known.find('.')));
        break;
      }
    }
    if (const std::string meant = closest(key.str(), keys); !meant.empty()) {
      mend = fmt::format("Did you mean \"{}\"?", meant);
    }
    return Error(fmt::format("{}: unknown key \"{}\"{}", at(key), key.str(),
                             section.empty() ? "" : fmt::format(" in [{}]", section)),
                 mend);
  }

  void read_section(const toml::key& section, const toml::node& body) {
    if (section.empty() || keys_in(section.str()).empty()) throw unknown(section, "");
    if (!body.is_table()) {
      throw Error(fmt::format("{}: {} must be a section", at(body), section.str()),
                  fmt::format("Write [{}] on a line of its own, with its lists beneath.", section.str()));
    }
    for (const auto& [key, value] : *body.as_table()) {
      const std::string full_key = fmt::format("{}.{}", section.str(), key.str());
      if (full_key == "audit.record") {
        throw Error(at(key) + ": audit.record cannot be honoured yet",
                    "Remove it. Refusals are always reported.");
      }
      const auto* known = std::ranges::find(kRuleKeys, full_key);
      if (known == kRuleKeys.end()) throw unknown(key, section.str());
      const auto kind = static_cast<RuleKind>(known - kRuleKeys.begin());
      if (kind == RuleKind::kProxy && !value.is_string()) {
        throw Error(at(value) + ": proxy must be one quoted address", R"(Write proxy = "http://HOST:PORT".)");
      }
      for (const auto* entry :
           kind == RuleKind::kProxy ? std::vector{value.as_string()} : strings(value, key.str())) {
        found_.push_back(
            {entry->source().begin.line, {.kind = kind, .text = entry->get(), .origin = at(*entry)}});
      }
    }
  }

  std::string name_;
  Source source_;
  std::vector<Found> found_;
};

// toml++ recurses once for each part of a dotted key, with no limit.
void refuse_endless_keys(std::string_view text, const std::string& name) {
  size_t line = 1;
  size_t run = 0;
  char quote = 0;
  bool is_escaped = false;
  for (const char byte : text) {
    if (byte == '\n') line++;
    if (byte == '\n' || (byte == quote && !is_escaped)) {
      quote = 0;
    } else if (quote == 0 && (byte == '"' || byte == '\'')) {
      quote = byte;
    }
    is_escaped = quote == '"' && byte == '\\' && !is_escaped;
    run = byte == '\n' || (byte == ',' && quote == 0) ? 0 : run + 1;
    if (run > 2 * kMaxRuleBytes) {
      throw Error(fmt::format("{}:{}: an entry is longer than {} bytes", name, line, kMaxRuleBytes),
                  "Shorten it.");
    }
  }
}

std::string mend_for(std::string_view cause) {
  const auto mentions = [cause](std::string_view text) { return cause.find(text) != std::string_view::npos; };
  if (mentions("utf-8")) return "Save the policy as UTF-8.";
  if (mentions("cannot redefine")) return "Give each section and key once, and merge their lists.";
  if (mentions("after '\\r'")) return "Save the policy with LF or CRLF line ends.";
  if (mentions("expected space or tab"))
    return "Replace the no-break or other special space with a plain one.";
  return R"(A policy is TOML: key = ["a", "b"], in straight quotes. Put backslashes in 'single quotes'.)";
}

}  // namespace

Source read_toml_policy(std::string_view text, const std::string& name) {
  if (text.find('\0') != std::string_view::npos) {
    throw Error(name + ":1: this is UTF-16 or binary, not UTF-8 text", "Save the policy as UTF-8.");
  }
  refuse_endless_keys(text, name);
  try {
    return Reader(name).read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}:{}: {}", name, error.source().begin.line, error.description()),
                mend_for(error.description()));
  }
}

}  // namespace cordon
