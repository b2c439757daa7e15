#include "policy/import/json_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "base/wording.h"
#include "policy/model/model.h"

namespace cordon {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxNotedKeys = 20;

// The parser would keep the last of two equal keys without a word.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the parser calls a handler by its own type
class RepeatedKeys : public nlohmann::detail::json_sax_acceptor<Json> {
 public:
  bool start_object(size_t /*size*/) {
    constexpr size_t kMaxDepth = 100;
    open_.emplace_back();
    return open_.size() <= kMaxDepth;
  }
  bool key(std::string& name) {
    if (!open_.back().insert(name).second && found.size() < kMaxNotedKeys) found.insert(name);
    return true;
  }
  bool end_object() {
    open_.pop_back();
    return true;
  }

  std::set<std::string> found;

 private:
  std::vector<std::set<std::string>> open_;
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

Error syntax_error(std::string_view text, const std::string& name, const Json::exception& error,
                   size_t byte) {
  const std::string_view before = text.substr(0, byte > 0 ? byte - 1 : 0);
  const std::string_view what = error.what();
  const size_t cause =
      what.find(" - ") != std::string_view::npos ? what.find(" - ") + 3 : what.find("] ") + 2;
  return Error(fmt::format("{}:{}: this is not JSON: {:.200}", name, std::ranges::count(before, '\n') + 1,
                           what.substr(cause)),
               what.find("UTF-8") != std::string_view::npos
                   ? "Save the file as UTF-8."
                   : "Use straight double quotes and plain spaces, and put no comma after a last entry.");
}

}  // namespace

JsonSetting JsonSetting::parse(std::string_view text, const std::string& name,
                               std::vector<std::string>& notes) {
  if (text.size() > kMaxPolicyBytes)
    throw Error(fmt::format("{}: settings hold at most {} MiB", name, kMaxPolicyBytes >> 20));
  if (text.find('\0') != std::string_view::npos)
    throw Error(name + ": this is UTF-16 or binary, not UTF-8 text", "Save the file as UTF-8.");
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos)
    throw Error(name + " is empty", "Put settings in it, or remove it.");
  std::shared_ptr<const Json> value;
  try {
    value = std::make_shared<const Json>(Json::parse(text, nullptr, true, true));
  } catch (const Json::parse_error& error) {
    throw syntax_error(text, name, error, error.byte);
  } catch (const Json::exception& error) {
    throw syntax_error(text, name, error, 0);
  }
  RepeatedKeys repeated;
  if (!Json::sax_parse(text, &repeated, Json::input_format_t::json, true, true))
    throw Error(name + " is nested too deeply to be settings");
  for (const std::string& key : repeated.found)
    notes.push_back(fmt::format("{}: \"{:.80}\" is given twice, and only the last counts", name, key));
  return {std::move(value), name + ":", true};
}

Error JsonSetting::error(std::string_view cause, std::string hint) const {
  return Error(fmt::format("{} {}", place(), cause), std::move(hint));
}

bool JsonSetting::is_list() const { return value_ && value_->is_array(); }

bool JsonSetting::is_object() const { return value_ && value_->is_object(); }

bool JsonSetting::says_something() const {
  return value_ && *value_ != false && !(value_->is_array() && value_->empty());
}

JsonSetting JsonSetting::operator[](const std::string& key) const {
  if (value_ && !is_object()) throw error("must be an object", R"(Write it as {"KEY": ...}.)");
  const Json* member = value_ && value_->contains(key) ? &value_->at(key) : nullptr;
  return {{value_, member}, fmt::format("{}{}{:.80}", place_, is_top_ ? "" : ".", key)};
}

bool JsonSetting::flag() const {
  if (value_ && !value_->is_boolean()) throw error("must be true or false", "Write it without quotes.");
  return value_ && value_->get<bool>();
}

std::string JsonSetting::text() const {
  if (value_ && !value_->is_string()) throw error("must be text", "Put it in double quotes.");
  return value_ ? value_->get<std::string>() : "";
}

bool JsonSetting::is_set_to(const std::string& value, const std::string& other) const {
  if (value_ && text() != value && text() != other)
    throw error("has an unknown value", fmt::format(R"(Write "{}" or "{}".)", other, value));
  return text() == value;
}

uint64_t JsonSetting::count() const {
  if (value_ && !value_->is_number_unsigned())
    throw error("must be a whole number", "Write it without quotes.");
  return value_ ? value_->get<uint64_t>() : 0;
}

JsonSetting JsonSetting::without_nulls() const {
  // A merge drops them, but does not look into lists.
  Json kept;
  kept.merge_patch(*value_);
  return {std::make_shared<const Json>(std::move(kept)), place_, is_top_};
}

std::string JsonSetting::port() const {
  const double number = value_ && value_->is_number() ? value_->get<double>() : 0;
  if (number < 1 || number > UINT16_MAX || number != std::floor(number))
    throw error("must be a port", "Write a number from 1 to 65535, without quotes.");
  return std::to_string(static_cast<int>(number));
}

std::vector<JsonSetting> JsonSetting::items() const {
  if (value_ && !value_->is_array()) throw error("must be a list", R"(Write it as ["...", "..."].)");
  if (value_ && value_->size() > kMaxRules)
    throw error(fmt::format("has more than {} entries", kMaxRules), "Cover many with one folder or glob.");
  std::vector<JsonSetting> list;
  for (size_t index = 0; value_ && index < value_->size(); index++)
    list.push_back({{value_, &value_->at(index)}, fmt::format("{}[{}]", place_, index)});
  return list;
}

std::vector<std::string> JsonSetting::keys() const {
  static_cast<void>((*this)[""]);
  std::vector<std::string> names;
  if (!value_) return names;
  for (const auto& member : value_->items()) names.push_back(member.key());
  return names;
}

void JsonSetting::note_unknown_keys(std::string_view known, std::vector<std::string>& notes) const {
  const std::vector<std::string> names = split(known, ' ');
  size_t noted = 0;
  for (const std::string& key : keys()) {
    if (std::ranges::count(names, key) != 0 || key == "$schema") continue;
    if (++noted > kMaxNotedKeys) throw error("has too many unknown keys", "Check that it is the right file.");
    const std::string meant = closest(key, names);
    notes.push_back(fmt::format("{} is an unknown key, and is ignored{}", (*this)[key].place(),
                                meant.empty() ? "" : fmt::format("; did you mean \"{}\"?", meant)));
  }
}

}  // namespace cordon
