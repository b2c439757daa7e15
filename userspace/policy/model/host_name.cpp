#include "policy/model/host_name.h"

#include <idn2.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/on_demand.h"
#include "base/text.h"

#define LIBIDN2(name) CORDON_ON_DEMAND("libidn2.so.0", name)

namespace cordon {
namespace {

constexpr size_t kMaxNameBytes = 253;
constexpr size_t kMaxLabelBytes = 63;

bool is_number(std::string_view label) {
  return label.starts_with("0x") ? label.find_first_not_of("0123456789abcdef", 2) == std::string_view::npos
                                 : label.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string to_punycode(const std::string& name) {
  if (std::ranges::all_of(name, isascii)) return name;
  char* ascii = nullptr;
  const int result = LIBIDN2(idn2_to_ascii_8z)(name.c_str(), &ascii, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL);
  if (result != IDN2_OK) {
    throw Error(std::string("this is not a host name: ") + LIBIDN2(idn2_strerror)(result),
                "Write it in its xn-- form.");
  }
  return std::unique_ptr<char, decltype(&idn2_free)>(ascii, LIBIDN2(idn2_free)).get();
}

}  // namespace

std::optional<std::string> normal_name(std::string_view text) {
  if (text.ends_with('.')) text.remove_suffix(1);
  if (text.size() > kMaxNameBytes) return std::nullopt;
  std::string name = lower_case(text);
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos)
    return std::nullopt;
  for (std::string_view rest = name;; rest.remove_prefix(rest.find('.') + 1)) {
    const std::string_view label = rest.substr(0, rest.find('.'));
    if (label.empty() || label.size() > kMaxLabelBytes) return std::nullopt;
    if (label.size() == rest.size()) return is_number(label) ? std::nullopt : std::optional(name);
  }
}

std::string parse_name_pattern(std::string_view text) {
  const bool is_wild = text.starts_with("*.");
  if (is_wild) text.remove_prefix(2);
  if (text.find('*') != std::string_view::npos || text.starts_with('.')) {
    throw Error("a wildcard must be the whole first part of a name", R"(Write it as "*.example.org".)");
  }
  if (text.find('/') != std::string_view::npos) {
    throw Error("a rule names a host, and no path", R"(Write it as "example.com:443".)");
  }
  const std::optional<std::string> name = normal_name(to_punycode(std::string(text)));
  if (!name) {
    throw Error("this is not a host name",
                "Give one name in each rule: letters, digits and dashes, with up to 63 between dots.");
  }
  return is_wild ? std::string("*.").append(*name) : *name;
}

}  // namespace cordon
