#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cordon {

// One value in a file of settings, or the lack of one. Whatever is not of the type asked for throws, with its
// place.
class JsonSetting {
 public:
  // `notes` hears of keys that are given twice.
  static JsonSetting parse(std::string_view text, const std::string& name, std::vector<std::string>& notes);

  // For a format in which a key that is null counts as missing.
  [[nodiscard]] JsonSetting without_nulls() const;

  explicit operator bool() const { return value_ != nullptr; }
  [[nodiscard]] JsonSetting operator[](const std::string& key) const;

  // A missing one is false, or empty.
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<JsonSetting> items() const;
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] uint64_t count() const;
  [[nodiscard]] std::string port() const;
  // Throws for any text but these two.
  [[nodiscard]] bool is_set_to(const std::string& value, const std::string& other) const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_list() const;
  // Anything but missing, false and an empty list.
  [[nodiscard]] bool says_something() const;

  // "settings.json:network.allowedDomains[2]"
  [[nodiscard]] std::string place() const { return place_.substr(0, place_.size() - (is_top_ ? 1 : 0)); }
  [[nodiscard]] Error error(std::string_view cause, std::string hint) const;
  // `known` has a space between keys.
  void note_unknown_keys(std::string_view known, std::vector<std::string>& notes) const;

 private:
  JsonSetting(std::shared_ptr<const nlohmann::json> value, std::string place, bool is_top = false)
      : value_(std::move(value)), place_(std::move(place)), is_top_(is_top) {}

  std::shared_ptr<const nlohmann::json> value_;
  std::string place_;
  bool is_top_;
};

}  // namespace cordon
