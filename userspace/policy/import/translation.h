#pragma once

#include <string>
#include <vector>

#include "policy/import/json_settings.h"
#include "policy/import/policy_text.h"

namespace cordon {

// A policy that is being made from that of a sandbox which denies by default. It takes no grant from a
// preset, since the original may lack it.
class Translation {
 public:
  explicit Translation(const std::string& file);

  void add(RuleKind kind, const JsonSetting& from, std::string text);
  // Leaves one for this machine's own addresses out, since there they were the sandbox's own.
  void allow_address(const JsonSetting& from, std::string text);
  // There it was a folder that no program outside used.
  void add_working_folder(const JsonSetting& from);
  // Of something that is left out or narrowed.
  void note(const JsonSetting& about, std::string_view text);

  [[nodiscard]] std::vector<Rule> rules() const;
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] std::string text() const;

 private:
  PolicyText draft_;
  std::vector<std::string> notes_;
};

// An unknown key may be a restriction. `known` has a space between keys.
void refuse_unknown_keys(const JsonSetting& setting, std::string_view known);
Error no_equal(const JsonSetting& setting, std::string_view why, std::string hint);
// With no dots, and no slash at its end.
std::string plain_absolute_path(const JsonSetting& setting);

// Each throws for wrong settings, and for a restriction that Cordon cannot honour.
Translation translate_mxc(std::string_view text, const std::string& name);
// With `for_any_program`, what the policy lets some programs reach is allowed for all.
Translation translate_openshell(std::string_view text, const std::string& name, bool for_any_program);

}  // namespace cordon
