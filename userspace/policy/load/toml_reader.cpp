#include "policy/load/toml_reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "base/wording.h"
#include "policy/load/secret_entry.h"
#include "policy/load/toml_document.h"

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
        for (const toml::node& entry : list(value, "extends"))
          source_.extends.push_back({text_of(entry, "extends"), at(entry)});
      } else if (key == "secrets") {
        read_secrets(value);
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

  static std::string list_form(std::string_view key) {
    return fmt::format(R"(Write {} = ["...", "..."].)", key);
  }

  [[nodiscard]] const toml::array& list(const toml::node& value, std::string_view key) const {
    if (!value.is_array()) throw Error(fmt::format("{}: {} must be a list", at(value), key), list_form(key));
    return *value.as_array();
  }

  [[nodiscard]] std::string text_of(const toml::node& entry, std::string_view key) const {
    if (!entry.is_string())
      throw Error(fmt::format("{}: {} holds only quoted text", at(entry), key), list_form(key));
    return entry.as_string()->get();
  }

  // The keys of one section, or with no section the names allowed at the top.
  static std::vector<std::string> keys_in(std::string_view section) {
    std::vector<std::string> keys;
    if (section.empty()) keys = {"version", "extends", "secrets"};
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
    std::string hint = fmt::format("The keys here are {}.", fmt::join(keys, ", "));
    if (key == "version" || key == "extends") hint = "Move it above the first [section].";
    for (const std::string_view known : kRuleKeys) {
      if (known.ends_with(fmt::format(".{}", key.str()))) {
        hint = fmt::format("Move it under [{}].", known.substr(0, known.find('.')));
        break;
      }
    }
    if (const std::string meant = closest(key.str(), keys); !meant.empty()) {
      hint = fmt::format("Did you mean \"{}\"?", meant);
    }
    return Error(fmt::format("{}: unknown key \"{}\"{}", at(key), key.str(),
                             section.empty() ? "" : fmt::format(" in [{}]", section)),
                 hint);
  }

  void read_section(const toml::key& section, const toml::node& body) {
    if (section.empty() || keys_in(section.str()).empty()) throw unknown(section, "");
    if (!body.is_table()) {
      throw Error(fmt::format("{}: {} must be a section", at(body), section.str()),
                  fmt::format("Write [{}] on a line of its own, with its lists beneath.", section.str()));
    }
    for (const auto& [key, value] : *body.as_table()) {
      const std::string full_key = fmt::format("{}.{}", section.str(), key.str());
      const auto* known = std::ranges::find(kRuleKeys, full_key);
      if (known == kRuleKeys.end()) throw unknown(key, section.str());
      const auto kind = static_cast<RuleKind>(known - kRuleKeys.begin());
      read_rules(kind, key.str(), value);
    }
  }

  void add(RuleKind kind, const toml::node& node, std::string text, std::string reason = "") {
    found_.push_back(
        {node.source().begin.line,
         {.kind = kind, .text = std::move(text), .origin = at(node), .reason = std::move(reason)}});
  }

  void read_secrets(const toml::node& entries) {
    if (!entries.is_array() || (!entries.as_array()->empty() && !entries.is_array_of_tables()))
      throw Error(at(entries) + ": secrets must be a list of tables", "Start each with [[secrets]].");
    for (const toml::node& entry : *entries.as_array()) {
      toml::table table = *entry.as_table();
      table.is_inline(false);
      std::ostringstream text;
      text << table << '\n';
      try {
        add(RuleKind::kCredential, entry, SecretEntry::parse(text.str()).lines());
      } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", at(entry), error.what()), error.hint());
      }
    }
  }

  void read_rules(RuleKind kind, std::string_view key, const toml::node& value) {
    if (is_one_text(kind)) {
      if (!value.is_string() && kind == RuleKind::kProxy)
        throw Error(at(value) + ": proxy must be one quoted address", R"(Write proxy = "http://HOST:PORT".)");
      if (!value.is_string())
        throw Error(at(value) + ": cgroup must be one quoted path", R"(Write cgroup = "/user.slice".)");
      add(kind, value, value.as_string()->get());
    } else if (is_switch(kind)) {
      if (!value.is_boolean())
        throw Error(fmt::format("{}: {} must be true or false", at(value), key), "Write it without quotes.");
      add(kind, value, value.as_boolean()->get() ? "true" : "false");
    } else if (is_limit(kind)) {
      if (!value.is_string() && !value.is_number()) {
        throw Error(fmt::format("{}: {} must be one value", at(value), key),
                    R"(Write it as in memory = "4G", pids = 1024, cpus = 2 or time = "30m".)");
      }
      add(kind, value, value.is_string() ? value.as_string()->get() : fmt::format("{}", value.value_or(0.0)));
    } else {
      for (const toml::node& entry : list(value, key)) read_entry(kind, key, entry);
    }
  }

  void read_entry(RuleKind kind, std::string_view key, const toml::node& entry) {
    const toml::table* parts = entry.as_table();
    if (parts != nullptr && parts->size() == 2 && (*parts)["rule"].is_string() &&
        (*parts)["reason"].is_string()) {
      add(kind, entry, (*parts)["rule"].ref<std::string>(), (*parts)["reason"].ref<std::string>());
    } else {
      add(kind, entry, text_of(entry, key));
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

std::string hint_for_mistake(std::string_view cause) {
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
  return Reader(name).read(parse_toml(text, name));
}

toml::table parse_toml(std::string_view text, const std::string& name) {
  if (text.find('\0') != std::string_view::npos) {
    throw Error(name + ":1: this is UTF-16 or binary, not UTF-8 text", "Save the policy as UTF-8.");
  }
  refuse_endless_keys(text, name);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}:{}: {}", name, error.source().begin.line, error.description()),
                hint_for_mistake(error.description()));
  }
}

}  // namespace cordon
