#include "oci/invocation.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace cordon {
namespace {

using Option = Invocation::Option;

// An option that is not known could change what the others mean, and crun takes abbreviations.
struct Grammar {
  std::string_view flags;
  std::string_view valued;
  std::map<std::string, std::string> letters;
};

std::optional<Grammar> grammar_of(std::string_view command) {
  if (command.empty()) {
    return Grammar{"debug systemd-cgroup help version usage",
                   "root log log-format log-level criu rootless cgroup-manager policy",
                   {{"h", "help"}, {"v", "version"}, {"V", "version"}}};
  }
  if (command == "create" || command == "run") {
    return Grammar{"detach keep no-subreaper no-pivot no-new-keyring help",
                   "bundle config console-socket pidfd-socket pid-file preserve-fds",
                   {{"b", "bundle"}, {"f", "config"}, {"d", "detach"}, {"h", "help"}}};
  }
  if (command == "exec") {
    return Grammar{"detach tty no-new-privs ignore-paused help",
                   "console-socket pidfd-socket cwd env user additional-gids process pid-file process-label "
                   "apparmor cap "
                   "preserve-fds cgroup",
                   {{"d", "detach"},
                    {"t", "tty"},
                    {"e", "env"},
                    {"u", "user"},
                    {"g", "additional-gids"},
                    {"p", "process"},
                    {"c", "cap"},
                    {"h", "help"}}};
  }
  if (command == "start" || command == "delete")
    return Grammar{"force help", "", {{"f", "force"}, {"h", "help"}}};
  return std::nullopt;
}

std::vector<Option> take_options(std::span<const std::string>& words, const Grammar& grammar) {
  std::vector<Option> options;
  while (!words.empty() && words.front().starts_with('-')) {
    const std::string& word = words.front();
    words = words.subspan(1);
    if (word == "--") break;
    const size_t start = std::min(word.find_first_not_of('-'), word.size());
    const size_t equals = word.find('=');
    Option& option = options.emplace_back(Option{word.substr(start, equals - start)});
    if (grammar.letters.contains(option.name)) option.name = grammar.letters.at(option.name);
    const bool takes_value = has_word(grammar.valued, option.name);
    if (!takes_value && !has_word(grammar.flags, option.name))
      throw Error(fmt::format("cordon-runc does not know the option {:.80}", word), "Upgrade Cordon.");
    if (equals != std::string::npos) {
      option.value = word.substr(equals + 1);
    } else if (takes_value) {
      if (words.empty()) throw Error(word + " needs a value");
      option.value = words.front();
      words = words.subspan(1);
    }
  }
  return options;
}

std::optional<std::string> last_value(const std::vector<Option>& options, std::string_view name) {
  const auto found = std::ranges::find(options.rbegin(), options.rend(), name, &Option::name);
  return found != options.rend() ? found->value : std::nullopt;
}

void spell(std::vector<std::string>& words, const std::vector<Option>& options) {
  for (const auto& [name, value] : options) words.push_back("--" + name + (value ? "=" + *value : ""));
}

}  // namespace

Invocation Invocation::parse(const std::vector<std::string>& words) {
  std::span<const std::string> rest = words;
  Invocation invocation{take_options(rest, grammar_of("").value())};
  invocation.fixed_policy = invocation.global("policy");
  std::erase_if(invocation.globals, [](const Option& option) { return option.name == "policy"; });
  if (rest.empty()) return invocation;
  invocation.command = rest.front();
  rest = rest.subspan(1);
  if (const std::optional<Grammar> grammar = grammar_of(invocation.command)) {
    invocation.options = take_options(rest, *grammar);
    // The runtimes take options after the id too.
    if (rest.size() > 1 && invocation.command != "exec") {
      invocation.operands = {rest.front()};
      rest = rest.subspan(1);
      std::ranges::move(take_options(rest, *grammar), std::back_inserter(invocation.options));
      if (!rest.empty()) throw Error(invocation.command + " takes one container's id");
      return invocation;
    }
  }
  invocation.operands.assign(rest.begin(), rest.end());
  return invocation;
}

std::optional<std::string> Invocation::global(std::string_view name) const {
  return last_value(globals, name);
}

std::optional<std::string> Invocation::option(std::string_view name) const {
  return last_value(options, name);
}

bool Invocation::has(std::string_view name) const {
  return std::ranges::count(options, name, &Option::name) != 0 && option(name) != "false";
}

const std::string& Invocation::id() const {
  if (operands.empty()) throw Error(command + " needs a container's id");
  return operands.front();
}

std::vector<std::string> Invocation::words() const {
  std::vector<std::string> words;
  spell(words, globals);
  if (!command.empty()) words.push_back(command);
  spell(words, options);
  words.insert(words.end(), operands.begin(), operands.end());
  return words;
}

}  // namespace cordon
