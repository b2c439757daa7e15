#include "git_guard/command_line.h"

#include <algorithm>

#include "base/text.h"

namespace cordon {

GitCall parse_git_call(std::span<const std::string> words) {
  constexpr std::string_view kTakeValues =
      "-C -c --git-dir --work-tree --namespace --super-prefix --config-env --attr-source";
  size_t command = 0;
  while (command < words.size() && words[command].starts_with('-')) {
    // These stand for commands of their own.
    if (has_word("-h --help -v --version", words[command])) return {};
    command += has_word(kTakeValues, words[command]) ? 2 : 1;
  }
  if (command >= words.size()) return {};
  const auto found = words.begin() + static_cast<ptrdiff_t>(command);
  return {{words.begin(), found}, *found, {found + 1, words.end()}};
}

bool GitArguments::has_any(std::string_view names) const {
  return std::ranges::any_of(options, [names](const auto& option) { return has_word(names, option.first); });
}

GitArguments parse_git_arguments(const Words& arguments, std::string_view options_with_values) {
  GitArguments parsed;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const auto next_word = [&] { return word + 1 != arguments.end() ? *++word : ""; };
    if (*word == "--") {
      parsed.paths.assign(word + 1, arguments.end());
      break;
    }
    if (const size_t equals = word->find('='); word->starts_with("--")) {
      std::string& value = parsed.options[word->substr(0, equals)];
      if (equals != std::string::npos) {
        value = word->substr(equals + 1);
      } else if (has_word(options_with_values, *word)) {
        value = next_word();
      }
      continue;
    }
    if (!word->starts_with('-') || *word == "-") {
      parsed.operands.push_back(*word);
      continue;
    }
    for (size_t letter = 1; letter < word->size(); letter++) {
      const std::string name = {'-', (*word)[letter]};
      std::string& value = parsed.options[name];
      if (!has_word(options_with_values, name)) continue;
      value = letter + 1 < word->size() ? word->substr(letter + 1) : next_word();
      break;
    }
  }
  return parsed;
}

}  // namespace cordon
