#include "launch/secrets/secret_spans.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/encodings.h"
#include "base/error.h"
#include "base/on_demand.h"
#include "base/text.h"
#include "policy/model/secret_shapes.h"

#define LIBPCRE2(name) CORDON_ON_DEMAND("libpcre2-8.so.0", name)

namespace cordon {
namespace {

// Groups 1 and 2. One that took no part is null.
using Groups = std::array<std::string_view, 2>;

std::vector<Groups> matches_of(const std::string& expression, std::string_view text) {
  int failure = 0;
  size_t at = 0;
  const std::unique_ptr<pcre2_code_8, void (*)(pcre2_code_8*)> code(
      LIBPCRE2(pcre2_compile_8)(reinterpret_cast<const uint8_t*>(expression.data()), expression.size(),
                                PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS, &failure, &at, nullptr),
      LIBPCRE2(pcre2_code_free_8));
  if (!code) throw Error(fmt::format("extract is not a regular expression, at its character {}", at + 1));
  const std::unique_ptr<pcre2_match_data_8, void (*)(pcre2_match_data_8*)> match(
      LIBPCRE2(pcre2_match_data_create_from_pattern_8)(code.get(), nullptr),
      LIBPCRE2(pcre2_match_data_free_8));
  std::vector<Groups> found;
  for (at = 0; at < text.size();) {
    const int count = LIBPCRE2(pcre2_match_8)(code.get(), reinterpret_cast<const uint8_t*>(text.data()),
                                              text.size(), at, 0, match.get(), nullptr);
    if (count == PCRE2_ERROR_NOMATCH) break;
    if (count < 2)
      throw Error("extract has no group that holds the secret, or takes too long",
                  "Put ( ) round the secret.");
    const size_t* ends = LIBPCRE2(pcre2_get_ovector_pointer_8)(match.get());
    Groups& groups = found.emplace_back();
    for (size_t group = 1; group <= groups.size() && std::cmp_less(group, count); group++) {
      if (ends[2 * group] != PCRE2_UNSET)
        groups.at(group - 1) = text.substr(ends[2 * group], ends[2 * group + 1] - ends[2 * group]);
    }
    at = std::max(ends[1], at + 1);
  }
  return found;
}

SecretSpan span_of(std::string_view part, std::string_view text, std::string_view host = "") {
  return {static_cast<size_t>(part.data() - text.data()), part.size(), std::string(part), lower_case(host)};
}

std::vector<SecretSpan> in_order(std::vector<SecretSpan> spans) {
  std::ranges::stable_sort(spans, {}, &SecretSpan::start);
  std::vector<SecretSpan> apart;
  for (SecretSpan& span : spans) {
    if (span.size == 0) continue;
    if (apart.empty() || span.start >= apart.back().start + apart.back().size) {
      apart.push_back(std::move(span));
    } else {
      apart.back().size = std::max(apart.back().size, span.start + span.size - apart.back().start);
    }
  }
  return apart;
}

void add_netrc_spans(std::vector<SecretSpan>& spans, std::string_view text) {
  std::string_view machine;
  for (
      const auto& [key, value] : matches_of(
          R"re((?<!\S)(?|(machine|login|password|account)\s+(?|"((?:[^"\\]|\\.)*)"|(\S+))|(default)(?!\S)))re",
          text)) {
    if (key == "machine" || key == "default") machine = value;
    if ((key != "password" && key != "account") || value == "=") continue;
    spans.push_back(span_of(value, text, machine));
    if (text[spans.back().start - 1] == '"')
      spans.back().value = replace_all(replace_all(spans.back().value, "\\\"", "\""), "\\\\", "\\");
  }
}

// As in npm's //registry.example.com/:_authToken=...
std::string_view host_of_line(std::string_view text, size_t at) {
  const std::string_view line = text.substr(text.rfind('\n', at) + 1);
  return line.starts_with("//") ? line.substr(2, line.find_first_of(":/", 2) - 2) : "";
}

}  // namespace

std::vector<SecretSpan> extracted_spans(const std::string& expression, std::string_view text) {
  std::vector<SecretSpan> spans;
  for (const Groups& groups : matches_of(expression, text)) {
    if (!groups[0].empty()) spans.push_back(span_of(groups[0], text));
  }
  return in_order(std::move(spans));
}

std::vector<SecretSpan> recognised_spans(std::string_view text) {
  std::vector<SecretSpan> spans;
  add_netrc_spans(spans, text);
  for (const auto& [password, host] : matches_of(R"(://[^/\s:@]*:([^/\s]+)@([^/\s:"']+))", text)) {
    spans.push_back(span_of(password, text, host));
    spans.back().value = percent_decoded(password).value_or(spans.back().value);
  }
  for (
      const auto& [name, value] : matches_of(
          R"re((?<![\w.-])([\w.-]+)["']?[ \t]*[:=](?=[ \t]*(?|"(?:Bearer )?([^"\r\n]*)"|'([^'\r\n]*)'|(?:Bearer )?(\S+))))re",
          text)) {
    if (!is_secret_name(name) || !holds_secret(fmt::format("{}={}", name, value))) continue;
    spans.push_back(span_of(value, text, host_of_line(text, name.data() - text.data())));
  }
  for (const auto& [word, unused] : matches_of(R"(([\w.-]+))", text)) {
    if (const size_t size = match_token(word).length; size != 0)
      spans.push_back(span_of(word.substr(0, size), text));
  }
  const std::string_view all = trimmed(text.substr(text.starts_with("\ufeff") ? 3 : 0));
  if (spans.empty() && all.find_first_of(" \t\r\n") == std::string_view::npos)
    spans.push_back(span_of(all, text));
  return in_order(std::move(spans));
}

}  // namespace cordon
