// Usage: cordon-embed-presets OUTPUT PRESET_FILE...
//
// Writes the source file that defines presets().
#include <fmt/core.h>

#include <filesystem>

#include "base/io.h"
#include "policy/load/presets.h"
#include "policy/load/toml_reader.h"

namespace cordon {

// The loader is linked in, though never called.
std::span<const Preset> presets() { return {}; }

namespace {

std::string literal(std::string_view text) { return fmt::format("R\"toml({})toml\"", text); }

std::string entry(std::string& strings, const Rule& rule) {
  strings += rule.text + rule.origin + rule.reason;
  return fmt::format("Preset::Entry{{RuleKind{{{}}}, {}, {}, {}}},\n", static_cast<int>(rule.kind),
                     rule.text.size(), rule.origin.size(), rule.reason.size());
}

std::string embed(std::span<char*> files) {
  std::string arrays;
  std::string list;
  for (size_t index = 0; index < files.size(); index++) {
    const std::string name = std::filesystem::path(files[index]).stem();
    const std::string text = read_file(files[index]);
    const Source source = read_toml_policy(text, "preset " + name);
    std::string strings;
    arrays += fmt::format("constexpr std::array<Preset::Entry, {}> kExtends{} = {{\n", source.extends.size(),
                          index);
    for (const Source::Reference& base : source.extends)
      arrays += entry(strings, {.text = base.name, .origin = base.origin});
    arrays += fmt::format("}};\nconstexpr std::array<Preset::Entry, {}> kRules{} = {{\n", source.rules.size(),
                          index);
    for (const Rule& rule : source.rules) arrays += entry(strings, rule);
    arrays += "};\n";
    list += fmt::format("{{{0}, {1}, {2}, kExtends{3}, kRules{3}}},\n", literal(name), literal(text),
                        literal(strings), index);
  }
  return fmt::format(
      "#include \"policy/load/presets.h\"\nnamespace cordon {{\n{}constexpr Preset kPresets[] = {{\n{}}};\n"
      "std::span<const Preset> presets() {{ return kPresets; }}\n}}\n",
      arrays, list);
}

}  // namespace
}  // namespace cordon

int main(int count, char** words) try {
  const std::span<char*> arguments(words, count);
  cordon::replace_file(arguments[1], cordon::embed(arguments.subspan(2)), 0644);
  return 0;
} catch (const std::exception& error) {
  cordon::print_error("cordon-embed-presets", error);
  return 1;
}
