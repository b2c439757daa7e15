// Other programs' settings, from their text to a policy's.
#include "authoring/registries.h"
#include "fuzz.h"
#include "policy/import/imported.h"
#include "policy/import/translation.h"
#include "policy/load/toml_reader.h"

namespace cordon {

void fuzz(std::string_view input) {
  const Context context{.folder = "/cordon-test/home/app", .homes = {"/cordon-test/home"}};
  for (const bool is_claudes : {false, true}) {
    auto imported = unless_refused([&] {
      return is_claudes ? read_claude_settings(input, "s", context, input.size() % 2 == 0)
                        : read_srt_settings(input, "s", context);
    });
    if (!imported || !unless_refused([&] { return load_policy(imported->as_choice(), context); })) continue;
    const PolicyText draft = imported->as_draft("s", context);
    const auto source = unless_refused([&] { return read_toml_policy(to_toml(draft), "p"); });
    require(source ? source->rules.size() == draft.entries.size() : to_toml(draft).size() > kMaxRuleBytes,
            "what is imported reads back, rule for rule");
  }
  for (const bool is_mxcs : {false, true}) {
    const auto made = unless_refused(
        [&] { return is_mxcs ? translate_mxc(input, "s") : translate_openshell(input, "s", true); });
    if (!made ||
        !unless_refused([&] { return load_policy({.imported = {{.rules = made->rules()}}}, context); }))
      continue;
    require(unless_refused([&] { return read_toml_policy(made->text(), "p"); }) ||
                made->text().size() > kMaxRuleBytes,
            "a translation reads back");
  }
  for (const PackageRegistry& index : indexes_in(std::string(input), "f"))
    require(index.host.find_first_of("*/@ ") == std::string::npos, "an index is one host");
}

}  // namespace cordon
