#include "policy/import/yaml_settings.h"

#include <fmt/core.h>
#include <yaml.h>

#include <gsl/util>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace cordon {
namespace {

class YamlReader {
 public:
  YamlReader(yaml_document_t& document, const std::string& name) : document_(document), name_(name) {}

  nlohmann::json read(int index, int depth) {
    // Aliases can make a short text stand for an endless one.
    constexpr size_t kMostBytes = 4 << 20;
    constexpr int kDeepest = 32;
    const yaml_node_t& node = *yaml_document_get_node(&document_, index);
    bytes_ += node.type == YAML_SCALAR_NODE ? node.data.scalar.length + 1 : 1;
    if (bytes_ > kMostBytes || depth > kDeepest) throw Error(name_ + " is too large or too deeply nested");
    if (node.type == YAML_SCALAR_NODE) return scalar(node);
    nlohmann::json value =
        node.type == YAML_SEQUENCE_NODE ? nlohmann::json::array() : nlohmann::json::object();
    if (node.type == YAML_SEQUENCE_NODE) {
      for (const int item : std::span(node.data.sequence.items.start, node.data.sequence.items.top))
        value.push_back(read(item, depth + 1));
      return value;
    }
    for (const yaml_node_pair_t& pair :
         std::span(node.data.mapping.pairs.start, node.data.mapping.pairs.top)) {
      const nlohmann::json given = read(pair.key, depth + 1);
      const std::string key = given.is_string() ? given.get<std::string>() : given.dump();
      if (value.contains(key))
        throw Error(fmt::format("{}: \"{:.80}\" is given twice", name_, key), "Merge them.");
      value[key] = read(pair.value, depth + 1);
    }
    return value;
  }

 private:
  static nlohmann::json scalar(const yaml_node_t& node) {
    std::string text(reinterpret_cast<const char*>(node.data.scalar.value), node.data.scalar.length);
    if (node.data.scalar.style != YAML_PLAIN_SCALAR_STYLE) return text;
    if (text.empty() || text == "~") return nullptr;
    const nlohmann::json plain = nlohmann::json::parse(
        has_word("True TRUE False FALSE", text) ? lower_case(text) : text, nullptr, false);
    return plain.is_discarded() ? nlohmann::json(text) : plain;
  }

  yaml_document_t& document_;
  const std::string& name_;
  size_t bytes_ = 0;
};

// Null at the end of the text.
nlohmann::json next_document(yaml_parser_t& parser, const std::string& name) {
  yaml_document_t document;
  if (yaml_parser_load(&parser, &document) == 0) {
    throw Error(fmt::format("{}:{}: this is not YAML: {}", name, parser.problem_mark.line + 1,
                            parser.problem != nullptr ? parser.problem : "it is too large"),
                "Save it as UTF-8, and indent with plain spaces.");
  }
  const auto release = gsl::finally([&document] { yaml_document_delete(&document); });
  return yaml_document_get_root_node(&document) != nullptr ? YamlReader(document, name).read(1, 0) : nullptr;
}

}  // namespace

JsonSetting parse_yaml_settings(std::string_view text, const std::string& name) {
  // libyaml's time grows with the square of the nesting.
  constexpr size_t kMostTextBytes = 256 << 10;
  if (text.size() > kMostTextBytes) throw Error(name + ": a policy in YAML holds at most 256 KiB");
  constexpr ptrdiff_t kMostBrackets = 5000;
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > kMostBrackets)
    throw Error(name + " is too large or too deeply nested");
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const auto release = gsl::finally([&parser] { yaml_parser_delete(&parser); });
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  const nlohmann::json value = next_document(parser, name);
  if (value.is_null()) throw Error(name + " is empty", "Put a policy in it.");
  if (!next_document(parser, name).is_null()) throw Error(name + " holds several documents", "Keep one.");
  std::vector<std::string> unused;
  return JsonSetting::parse(value.dump(), name, unused).without_nulls();
}

}  // namespace cordon
