#include <filesystem>

#include "base/io.h"
#include "base/paths.h"
#include "cli/commands.h"
#include "cli/launch.h"
#include "compiler/review.h"
#include "launch/privileges.h"
#include "policy/import/imported.h"
#include "policy/import/translation.h"

namespace cordon {
namespace {

void print_translation(const Translation& translation, const Context& context) {
  const std::vector<std::string> risks =
      find_doubtful_rules(load_policy({.imported = {{.rules = translation.rules()}}}, context));
  write_all(STDOUT_FILENO, translation.text(), "standard output");
  print_warnings(risks);
  print_warnings(translation.notes(), "note");
}

}  // namespace

int import_command(const Arguments& arguments) try {
  become_invoking_user();
  const Context context = Context::of_this_process();
  const std::string& file = arguments.target;
  const std::string text = read_settings_file(file);
  if (arguments.any_program && arguments.format != "openshell")
    throw Error("--any-program is only for --from openshell", "Leave it out.");
  if (arguments.format == "mxc" || arguments.format == "openshell") {
    print_translation(arguments.format == "mxc" ? translate_mxc(text, file)
                                                : translate_openshell(text, file, arguments.any_program),
                      context);
    return 0;
  }
  std::error_code ignored;
  const bool is_users_own =
      std::filesystem::equivalent(file, join_path(context.homes.front(), ".claude/settings.json"), ignored);
  Imported imported = arguments.format == "srt" ? read_srt_settings(text, file, context)
                                                : read_claude_settings(text, file, context, is_users_own);
  const std::vector<std::string> risks = find_doubtful_rules(load_policy(imported.as_choice(), context));
  write_all(STDOUT_FILENO, to_toml(imported.as_draft(file, context)), "standard output");
  print_warnings(imported.warnings);
  print_warnings(risks);
  print_warnings(imported.notes, "note");
  return 0;
} catch (const Error& error) {
  print_error("cordon", error);
  return 1;
}

}  // namespace cordon
