#pragma once

#include <string>
#include <vector>

#include "policy/model/model.h"

namespace cordon {

// A policy that Cordon writes for a person to read.
struct PolicyText {
  struct Entry {
    Rule rule;
    std::string comment;
  };

  // A rule that is there already is left out.
  void add(RuleKind kind, std::string text, std::string comment = "");

  std::vector<std::string> heading;  // lines of comment
  std::vector<std::string> extends;
  std::vector<Entry> entries = {
      {{RuleKind::kFollowLinks, "false"}, "a sandbox could put a link in a grant's place"}};
};

std::string to_toml(const PolicyText& draft);

// Throws for invalid UTF-8, which TOML cannot hold.
std::string toml_string(const std::string& text);

}  // namespace cordon
