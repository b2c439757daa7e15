#include "gateway/http/http_head.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/text.h"

namespace cordon {

std::string Field::key() const {
  std::string key = lower_case(name);
  std::ranges::replace(key, '_', '-');
  std::ranges::replace(key, '.', '-');
  return key;
}

void HttpHead::add(std::string_view name, std::string_view value) {
  constexpr std::string_view kOfOneHop =
      "connection keep-alive proxy-connection proxy-authorization transfer-encoding upgrade http2-settings "
      "host "
      "content-length trailer";
  Field field{std::string(name), std::string(value)};
  const std::string key = field.key();
  // gRPC needs this one.
  if (!has_word(kOfOneHop, key) && (key != "te" || value == "trailers")) fields.push_back(std::move(field));
}

std::string HttpHead::get(std::string_view key) const {
  std::string values;
  for (const Field& field : fields) {
    if (field.name.size() == key.size() && field.key() == key)
      values += (values.empty() ? "" : ",") + field.value;
  }
  return values;
}

void HttpHead::erase(std::string_view key) {
  std::erase_if(fields,
                [key](const Field& field) { return field.name.size() == key.size() && field.key() == key; });
}

void HttpHead::set(std::string_view key, std::string value) {
  erase(key);
  fields.push_back({std::string(key), std::move(value)});
}

std::vector<Field> parameters_of(std::string_view text) {
  const auto decoded = [](std::string_view part) {
    return percent_decoded(part).value_or(std::string(part));
  };
  std::vector<Field> parameters;
  for (const std::string& parameter : split(text, '&')) {
    const size_t equals = std::min(parameter.find('='), parameter.size());
    parameters.push_back({decoded(parameter.substr(0, equals)),
                          decoded(parameter.substr(std::min(equals + 1, parameter.size())))});
  }
  return parameters;
}

}  // namespace cordon
