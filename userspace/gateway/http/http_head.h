#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

struct Field {
  std::string name;
  std::string value;

  // In small letters and with dashes, since some servers read an underscore or a dot as one.
  [[nodiscard]] std::string key() const;
};

// Of a request or a response, in either version of HTTP.
struct HttpHead {
  std::string method;
  std::string authority;
  std::string target;
  unsigned status = 0;
  // None that is about the connection, the host or the framing.
  std::vector<Field> fields;
  std::optional<uint64_t> length;  // as declared, even where no body follows
  bool has_body = false;
  bool is_websocket = false;  // it asks for one, or starts one

  // Leaves out those that do not belong in `fields`.
  void add(std::string_view name, std::string_view value);
  // The values of all with this key, joined by commas.
  [[nodiscard]] std::string get(std::string_view key) const;
  void erase(std::string_view key);
  void set(std::string_view key, std::string value);

  [[nodiscard]] std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  [[nodiscard]] std::string_view query() const {
    return std::string_view(target).substr(std::min(path().size() + 1, target.size()));
  }
  // "No content" and "not modified"
  [[nodiscard]] bool has_bodiless_status() const { return status == 204 || status == 304; }
  [[nodiscard]] bool is_interim() const { return status / 100 == 1 && !is_websocket; }
};

// Of a query or a form, decoded.
std::vector<Field> parameters_of(std::string_view text);

}  // namespace cordon
