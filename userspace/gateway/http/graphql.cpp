#include "gateway/http/graphql.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>
#include <vector>

namespace cordon {
namespace {

using Json = nlohmann::json;
using Tokens = std::vector<std::string_view>;

constexpr size_t kNone = std::string_view::npos;

bool is_in_word(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_'; }

// Just past the string that starts the text. Parsers differ over block strings, so those are not taken.
size_t end_of_string(std::string_view text) {
  if (text.starts_with(R"(""")")) return kNone;
  for (size_t at = 1; at < text.size() && text[at] != '\n' && text[at] != '\r'; at++) {
    if (text[at] == '"') return at + 1;
    if (text[at] != '\\') continue;
    at++;
    if (text.substr(at, 1).find_first_of(R"("\/bfnrtu)") != 0) break;
  }
  return kNone;
}

std::optional<Tokens> tokens_of(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    size_t size = 1;
    if (text[0] == '#') {
      size = std::min(text.find('\n'), text.size());
      // They differ over whether these end a comment, too.
      const std::string_view comment = text.substr(0, size - (text[size - 1] == '\r' ? 1 : 0));
      if (std::ranges::any_of(comment,
                              [](unsigned char byte) { return byte != '\t' && std::iscntrl(byte) != 0; }))
        return std::nullopt;
    } else if (std::string_view(" \t\r\n,").find(text[0]) == kNone) {
      if (text[0] == '"') size = end_of_string(text);
      if (is_in_word(text[0])) size = std::ranges::find_if_not(text, is_in_word) - text.begin();
      if (size == kNone ||
          (size == 1 && !is_in_word(text[0]) && std::string_view("!$&().:=@[]{}|+-").find(text[0]) == kNone))
        return std::nullopt;
      tokens.push_back(text.substr(0, size));
    }
    text.remove_prefix(size);
  }
  return tokens;
}

// Takes the brackets that start `rest` off it, and gives what is between them.
std::optional<std::span<const std::string_view>> take_brackets(std::span<const std::string_view>& rest) {
  std::string open;
  for (size_t at = 0; at < rest.size(); at++) {
    const size_t kind = std::string_view("([{)]}").find(rest[at][0]);
    if (kind < 3) open += ")]}"[kind];
    if (kind != kNone && kind >= 3) {
      if (!open.ends_with(rest[at][0])) break;
      open.pop_back();
    }
    if (!open.empty()) continue;
    if (at == 0) break;
    const auto inside = rest.subspan(1, at - 1);
    rest = rest.subspan(at + 1);
    return inside;
  }
  return std::nullopt;
}

struct Definition {
  std::string_view kind;
  std::span<const std::string_view> selections;
};

std::optional<std::vector<Definition>> definitions_of(std::span<const std::string_view> rest) {
  std::vector<Definition> definitions;
  while (!rest.empty()) {
    const std::string_view kind = rest[0] == "{" ? "query" : rest[0];
    for (bool is_first = true; !rest.empty() && rest[0] != "{"; is_first = false) {
      if (rest[0] == "(" && take_brackets(rest)) continue;
      if (!is_in_word(rest[0][0]) && rest[0] != "@") return std::nullopt;
      if (!is_first && (rest[0] == "mutation" || rest[0] == "subscription")) return std::nullopt;
      rest = rest.subspan(1);
    }
    const auto selections = take_brackets(rest);
    if (!selections) return std::nullopt;
    definitions.push_back({kind, *selections});
  }
  return definitions;
}

// As in: createPullRequest(input: $input) { ... }
std::string pull_request_variable(std::span<const std::string_view> rest) {
  constexpr auto kStart = std::to_array<std::string_view>({"createPullRequest", "(", "input", ":", "$"});
  if (rest.size() < kStart.size() + 3 || !std::ranges::equal(rest.first(kStart.size()), kStart)) return "";
  const std::string_view variable = rest[kStart.size()];
  if (rest[kStart.size() + 1] != ")" || rest[kStart.size() + 2] != "{") return "";
  rest = rest.subspan(kStart.size() + 2);
  return std::string(take_brackets(rest) && rest.empty() ? variable : "");
}

// Writing it out again takes stack for each level.
Json shallow_json(std::string_view text) {
  constexpr int kDeepest = 64;
  bool is_too_deep = false;
  const auto watch = [&is_too_deep](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    is_too_deep |= depth > kDeepest;
    return !is_too_deep;
  };
  Json json = Json::parse(text, watch, false);
  return is_too_deep ? Json() : json;
}

std::string text_at(const Json& json, std::initializer_list<std::string_view> keys) {
  const Json* value = &json;
  for (const std::string_view key : keys) {
    if (!value->is_object() || !value->contains(key)) return "";
    value = &value->at(key);
  }
  return value->is_string() ? value->get<std::string>() : "";
}

}  // namespace

std::optional<GraphqlRequest> GraphqlRequest::parse(std::string_view json) {
  const Json given = shallow_json(json);
  const std::string query = text_at(given, {"query"});
  const std::optional<Tokens> tokens = tokens_of(query);
  const auto definitions = tokens ? definitions_of(*tokens) : std::nullopt;
  if (!definitions || definitions->empty()) return std::nullopt;
  GraphqlRequest request;
  for (const auto& [kind, selections] : *definitions) {
    if (kind == "query" || kind == "fragment") continue;
    if (kind != "mutation" || definitions->size() != 1) return std::nullopt;
    const std::string variable = pull_request_variable(selections);
    request.repository_id = text_at(given, {"variables", variable, "repositoryId"});
    if (variable.empty() || request.repository_id.empty()) return std::nullopt;
  }
  Json kept = Json::object();
  for (const char* key : {"query", "variables", "operationName"}) {
    if (given.contains(key)) kept[key] = given[key];
  }
  request.body = kept.dump();
  return request;
}

std::string repository_id_query(std::string_view repository) {
  const size_t slash = repository.find('/');
  return Json{
      {"query", "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { id } }"},
      {"variables", {{"owner", repository.substr(0, slash)}, {"name", repository.substr(slash + 1)}}}}
      .dump();
}

std::string repository_id_in(std::string_view answer) {
  return text_at(shallow_json(answer), {"data", "repository", "id"});
}

}  // namespace cordon
