#include "policy/load/secret_entry.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "base/wording.h"
#include "policy/load/toml_document.h"
#include "policy/model/secret_shapes.h"
#include "policy/model/web_host.h"

namespace cordon {
namespace {

constexpr const char* kAwsSecretVariable = "AWS_SECRET_ACCESS_KEY";
constexpr const char* kOriginForm =
    R"(Write from = { env = "NAME" }, { file = "PATH" } or { command = ["PROGRAM", "ARGUMENT"] }.)";

using TextKey = std::pair<std::string_view, std::string SecretEntry::*>;
using ListKey = std::pair<std::string_view, std::vector<std::string> SecretEntry::*>;
using SwitchKey = std::pair<std::string_view, bool SecretEntry::*>;
constexpr std::array kTextKeys = {TextKey{"env", &SecretEntry::variable},
                                  TextKey{"file", &SecretEntry::file},
                                  TextKey{"extract", &SecretEntry::extract},
                                  TextKey{"git_user", &SecretEntry::git_user},
                                  TextKey{"aws_key_id", &SecretEntry::aws_key_id},
                                  TextKey{"aws_session_token", &SecretEntry::aws_session_token}};
constexpr std::array kListKeys = {ListKey{"hosts", &SecretEntry::hosts},
                                  ListKey{"headers", &SecretEntry::headers},
                                  ListKey{"claims", &SecretEntry::claims}};
constexpr std::array kSwitchKeys = {SwitchKey{"optional", &SecretEntry::is_optional},
                                    SwitchKey{"exclusive", &SecretEntry::is_exclusive},
                                    SwitchKey{"whole", &SecretEntry::is_whole}};

std::string entry_text(const toml::node& value, std::string_view key) {
  const std::string text = value.value_exact<std::string>().value_or("");
  if (text.empty() || text.find('\0') != std::string::npos)
    throw Error(fmt::format("{} takes quoted text that is not empty", key));
  return text;
}

std::vector<std::string> entry_list(const toml::node& value, std::string_view key) {
  if (!value.is_array() || value.as_array()->empty())
    throw Error(fmt::format("{} must be a list of one or more", key),
                fmt::format(R"(Write {} = ["..."].)", key));
  std::vector<std::string> texts;
  for (const toml::node& item : *value.as_array()) texts.push_back(entry_text(item, key));
  return texts;
}

SecretEntry::Origin origin_in(const toml::node& value) {
  if (const toml::table* parts = value.as_table(); parts != nullptr && parts->size() == 1) {
    if (const toml::node* name = parts->get("env")) return {.variable = entry_text(*name, "env")};
    if (const toml::node* path = parts->get("file")) return {.file = entry_text(*path, "file")};
    if (const toml::node* words = parts->get("command")) return {.command = entry_list(*words, "command")};
  }
  throw Error("from names no variable, file or command", kOriginForm);
}

void read_key(SecretEntry& entry, std::string_view key, const toml::node& value) {
  std::vector<std::string> known = {"from"};
  const auto member_among = [&](const auto& keys) {
    for (const auto& [name, member] : keys) known.emplace_back(name);
    const auto* found = std::ranges::find(keys, key, [](const auto& one) { return one.first; });
    return found != keys.end() ? found->second : nullptr;
  };
  if (const auto text = member_among(kTextKeys)) {
    entry.*text = entry_text(value, key);
  } else if (const auto list = member_among(kListKeys)) {
    entry.*list = entry_list(value, key);
  } else if (const auto flag = member_among(kSwitchKeys)) {
    if (!value.is_boolean())
      throw Error(fmt::format("{} must be true or false", key), "Write it without quotes.");
    entry.*flag = value.as_boolean()->get();
  } else if (key == "from" && value.is_array()) {
    std::ranges::transform(*value.as_array(), std::back_inserter(entry.from), origin_in);
  } else if (key == "from") {
    entry.from = {origin_in(value)};
  } else {
    const std::string meant = closest(key, known);
    throw Error(fmt::format("unknown key \"{}\" in [[secrets]]", key),
                meant.empty() ? fmt::format("The keys here are {}. A real value never goes in a policy.",
                                            fmt::join(known, ", "))
                              : fmt::format("Did you mean \"{}\"?", meant));
  }
}

bool is_made_of(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [others](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || others.find(byte) != std::string_view::npos;
  });
}

void check_entry(const SecretEntry& entry) {
  if (entry.variable.empty() == entry.file.empty())
    throw Error("a secret has either env or file", R"(Write env = "NAME" for a variable.)");
  if (!entry.file.empty() && !entry.from.empty())
    throw Error("a secret with file is read from that file", "Remove from, or use env in place of file.");
  if (entry.hosts.empty())
    throw Error("a secret needs the hosts that it may go to", R"(Write hosts = ["api.example.com"].)");
  for (const std::string& host : entry.hosts) {
    if (host.find('/') != std::string::npos)
      throw Error("a secret's host has no scheme and no path", R"(Write it as "api.example.com".)");
    WebHost::parse(host);
  }
  if (match_token(entry.variable).length != 0)
    throw Error("a secret is named by its variable, and this is a token", "Write NAME, and not $NAME.");
  if (!is_made_of(entry.variable + entry.aws_key_id + entry.aws_session_token, "_"))
    throw Error("a variable's name holds only letters, digits and _", "Give its name, and not its value.");
  if (!is_made_of(entry.git_user, "-_.@")) throw Error("git_user holds only letters, digits and -_.@");
  if (!entry.git_user.empty() && entry.variable.empty()) throw Error("git_user needs a secret with env");
  for (const std::string& header : entry.headers) {
    if (header != "*" && !is_made_of(header, "-_")) throw Error("headers takes only the names of headers");
  }
}

SecretEntry from_flag(std::string_view text) {
  const size_t at = text.find('@');
  if (at == 0 || at == std::string_view::npos)
    throw Error("it needs a variable's name and the hosts that it may go to",
                "Write it as TOKEN@api.example.com.");
  return {.variable = std::string(text.substr(0, at)), .hosts = split(text.substr(at + 1), ',')};
}

toml::array array_of(const std::vector<std::string>& texts) {
  toml::array array;
  array.insert(array.end(), texts.begin(), texts.end());
  return array;
}

}  // namespace

std::vector<std::pair<std::string, SecretEntry::Form>> SecretEntry::keys() {
  std::vector<std::pair<std::string, Form>> all;
  const auto add = [&all](const auto& some, Form form) {
    for (const auto& [key, member] : some) all.emplace_back(key, form);
  };
  add(kTextKeys, Form::kText);
  add(kListKeys, Form::kList);
  add(kSwitchKeys, Form::kSwitch);
  return all;
}

SecretEntry SecretEntry::parse(std::string_view text) {
  SecretEntry entry;
  if (!text.ends_with('\n')) {
    entry = from_flag(text);
  } else {
    for (const auto& [key, value] : toml::parse(text)) read_key(entry, key.str(), value);
  }
  if (entry.variable == kAwsSecretVariable && entry.aws_key_id.empty()) {
    entry.aws_key_id = "AWS_ACCESS_KEY_ID";
    entry.aws_session_token = "AWS_SESSION_TOKEN";
  }
  check_entry(entry);
  return entry;
}

std::string SecretEntry::lines() const {
  std::ostringstream text;
  const auto add = [&text](std::string_view key, const auto& value) {
    text << key << " = " << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings) << '\n';
  };
  for (const auto& [key, member] : kTextKeys) {
    if (!(this->*member).empty()) add(key, toml::value(this->*member));
  }
  for (const auto& [key, member] : kListKeys) {
    if (!(this->*member).empty()) add(key, array_of(this->*member));
  }
  for (const auto& [key, member] : kSwitchKeys) {
    if (this->*member != SecretEntry().*member) add(key, toml::value(this->*member));
  }
  toml::array origins;
  for (const Origin& origin : from) {
    toml::table parts;
    if (!origin.variable.empty()) parts.insert("env", origin.variable);
    if (!origin.file.empty()) parts.insert("file", origin.file);
    if (!origin.command.empty()) parts.insert("command", array_of(origin.command));
    origins.push_back(std::move(parts));
  }
  if (!origins.empty()) add("from", origins);
  return text.str();
}

}  // namespace cordon
