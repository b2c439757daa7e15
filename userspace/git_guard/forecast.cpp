#include "git_guard/forecast.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/paths.h"
#include "base/text.h"

namespace cordon {
namespace {

constexpr std::string_view kContinuations =
    "--abort --continue --skip --quit --edit-todo --show-current-patch";

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

Words differences(const Repository& repository, const std::string& from, const std::string& to) {
  return from.empty() || to.empty() ? Words() : repository.files({"diff", from, to});
}

Words of_switch(const Repository& repository, const Words& words, bool is_checkout) {
  const GitArguments arguments = parse_git_arguments(
      words, "-b -B -c -C --create --force-create --orphan --conflict --pathspec-from-file");
  if (!is_checkout && arguments.has_any("--orphan"))
    return split(repository.text({"ls-tree", "-r", "-z", "--name-only", "--full-tree", "HEAD"}), '\0');
  if (arguments.operands.size() != 1 || !arguments.paths.empty() ||
      arguments.has_any("-p --patch --pathspec-from-file"))
    return {};
  const std::string& name = arguments.operands[0];
  std::string target = repository.commit(name);
  // git makes a branch of a remote's.
  if (target.empty() && name.find_first_of("*?[") == std::string::npos)
    target = repository.line({"for-each-ref", "--format=%(objectname)", "refs/remotes/*/" + name});
  return differences(repository, "HEAD", target);
}

Words of_merge(const Repository& repository, const Words& words) {
  GitArguments arguments = parse_git_arguments(
      words, "-m -F -s -X --message --file --strategy --strategy-option --into-name --cleanup");
  if (arguments.has_any(kContinuations) || arguments.options["-s"] == "ours" ||
      arguments.options["--strategy"] == "ours")
    return {};
  append(arguments.operands, arguments.paths);
  if (arguments.operands.empty()) arguments.operands = {"@{upstream}"};
  Words files;
  for (const std::string& name : arguments.operands) {
    const std::string theirs = repository.commit(name);
    const std::string base = repository.line({"merge-base", "HEAD", theirs});
    if (base.empty()) {
      if (!theirs.empty()) append(files, repository.files({"diff", "--diff-filter=d", "HEAD", theirs}));
      continue;
    }
    // A file stays as it is if they have not changed it, or have made it the same as ours.
    const Words listed = differences(repository, base, theirs);
    const std::set<std::string> changed(listed.begin(), listed.end());
    std::ranges::copy_if(differences(repository, "HEAD", theirs), std::back_inserter(files),
                         [&changed](const std::string& file) { return changed.contains(file); });
  }
  return files;
}

// It starts by checking out the new base.
Words of_rebase(const Repository& repository, const Words& words) {
  GitArguments arguments = parse_git_arguments(
      words, "-s -X -x -C --onto --strategy --strategy-option --exec --whitespace --empty");
  if (arguments.has_any(kContinuations) || arguments.has_any("--root")) return {};
  const Words& operands = arguments.operands;
  const std::string branch = repository.commit(operands.size() > 1 ? operands[1] : "HEAD");
  const std::string upstream = repository.commit(operands.empty() ? "@{upstream}" : operands[0]);
  const std::string base = repository.line({"merge-base", branch, upstream});
  std::string onto = arguments.has_any("--keep-base") ? base : upstream;
  if (arguments.has_any("--onto")) onto = repository.commit(arguments.options["--onto"]);
  Words files = differences(repository, "HEAD", branch);
  if (onto != base || arguments.has_any("-i --interactive -f --force-rebase --no-ff -x --exec --signoff"))
    append(files, differences(repository, "HEAD", onto));
  return files;
}

Words of_reset(const Repository& repository, const Words& words) {
  const GitArguments arguments = parse_git_arguments(words, "--pathspec-from-file");
  if (!arguments.has_any("--hard --merge --keep")) return {};
  const std::string target = repository.commit(arguments.operands.empty() ? "HEAD" : arguments.operands[0]);
  return arguments.has_any("--hard") && !target.empty() ? repository.files({"diff", target})
                                                        : differences(repository, "HEAD", target);
}

Words of_picks(const Repository& repository, const Words& words) {
  const GitArguments arguments =
      parse_git_arguments(words, "-m -X --mainline --strategy --strategy-option --cleanup --empty");
  if (arguments.has_any(kContinuations) || arguments.operands.empty()) return {};
  Words question = {"show", "--format=", "--no-show-signature"};
  append(question, arguments.operands);
  return repository.files(question);
}

Words of_stash(const Repository& repository, const Words& words) {
  const GitArguments arguments = parse_git_arguments(words, "-m --message --pathspec-from-file");
  const Words& operands = arguments.operands;
  if (!operands.empty() && (operands[0] == "pop" || operands[0] == "apply")) {
    const std::string name = operands.size() > 1 ? operands[1] : "0";
    const bool is_number = name.find_first_not_of("0123456789") == std::string::npos;
    const std::string stash = repository.commit(is_number ? "stash@{" + name + "}" : name);
    return differences(repository, stash + "^", stash);
  }
  const bool takes_all = operands.empty() || operands == Words{"push"} || operands[0] == "save";
  return takes_all && arguments.paths.empty() &&
                 !arguments.has_any("-p --patch -S --staged --pathspec-from-file")
             ? repository.files({"diff", "HEAD"})
             : Words();
}

Words files_of(const Repository& repository, const std::string& command, const Words& words) {
  if (command == "switch" || command == "checkout") return of_switch(repository, words, command != "switch");
  if (command == "merge") return of_merge(repository, words);
  if (command == "rebase") return of_rebase(repository, words);
  if (command == "reset") return of_reset(repository, words);
  if (command == "cherry-pick" || command == "revert") return of_picks(repository, words);
  return command == "stash" ? of_stash(repository, words) : Words();
}

Forecast of_worktree(const Repository& repository, const Words& words) {
  const Words operands = parse_git_arguments(words, "-b -B --reason").operands;
  if (operands.size() < 2) return {};
  const std::string tree = repository.absolute(operands[1]);
  if (operands[0] == "add") return {.empty_folders = {tree}};
  const std::string pointer = join_path(tree, ".git");
  return operands[0] == "remove" && may_exist(pointer) ? Forecast{{pointer}} : Forecast();
}

Forecast of_submodule(const Repository& repository, const Words& words) {
  const Words operands = parse_git_arguments(words, "").operands;
  if (operands.empty() || operands[0] != "update") return {};
  const std::string top = repository.top();
  Forecast forecast;
  for (const std::string& setting :
       split(repository.text({"config", "-z", "--file", join_path(top, ".gitmodules"), "--get-regexp",
                              R"(^submodule\..*\.path$)"}),
             '\0'))
    forecast.empty_folders.push_back(join_path(top, setting.substr(setting.find('\n') + 1)));
  return forecast;
}

}  // namespace

Forecast forecast(const Repository& repository, const std::string& command, const Words& arguments) {
  if (parse_git_arguments(arguments, "-m").has_any("-h --help")) return {};
  if (command == "worktree") return of_worktree(repository, arguments);
  if (command == "submodule") return of_submodule(repository, arguments);
  Words files = files_of(repository, command, arguments);
  const std::string top = files.empty() ? "" : repository.top();
  if (top.empty()) return {};
  // git makes no file outside the part that is checked out.
  const bool is_sparse = repository.line({"config", "--bool", "core.sparseCheckout"}) == "true";
  for (std::string& file : files) file = join_path(top, file);
  if (is_sparse) std::erase_if(files, std::not_fn(may_exist));
  return {std::move(files)};
}

bool may_change_tree(const std::string& command) {
  // Any other costs one more run of git, to look for an alias.
  return !command.empty() &&
         !has_word(
             "status diff log show add commit rev-parse ls-files config branch grep cat-file fetch push "
             "remote tag blame init clone describe rev-list for-each-ref symbolic-ref show-ref ls-tree "
             "ls-remote merge-base check-ignore check-attr diff-tree diff-index diff-files hash-object "
             "update-index update-ref write-tree rm mv restore apply gc maintenance version",
             command);
}

}  // namespace cordon
