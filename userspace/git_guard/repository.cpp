#include "git_guard/repository.h"

#include <filesystem>

#include "base/spawn.h"
#include "base/text.h"

namespace cordon {

std::string Repository::text(const Words& question) const {
  // capture() starts a program in the root folder.
  Words command = {git_, "-C", std::filesystem::current_path()};
  command.insert(command.end(), options_.begin(), options_.end());
  command.insert(command.end(), question.begin(), question.end());
  Captured answer = capture(command, current_environment(), Errors::kDiscard);
  return answer.status == 0 ? std::move(answer.text) : "";
}

std::string Repository::line(const Words& question) const {
  const std::string answer = text(question);
  return answer.substr(0, answer.find('\n'));
}

std::string Repository::commit(const std::string& name) const {
  return line(
      {"rev-parse", "--quiet", "--verify", "--end-of-options", (name == "-" ? "@{-1}" : name) + "^{commit}"});
}

Words Repository::files(Words question) const {
  question.insert(question.begin() + 1,
                  {"--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules"});
  question.emplace_back("--");
  return split(text(question), '\0');
}

std::string Repository::absolute(const std::string& path) const {
  return std::filesystem::path(top()) / line({"rev-parse", "--show-prefix"}) / path;
}

}  // namespace cordon
