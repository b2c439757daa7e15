// From files on disk to resolved rules, with the errors and warnings on the way.
#include <random>

#include "compiler/review.h"
#include "policy/load/toml_reader.h"
#include "policy/resolve/environment.h"
#include "scene.h"

namespace cordon {
namespace {

using Texts = std::vector<std::string>;

class Loader : public Scene {
 protected:
  [[nodiscard]] std::string refusal(const Texts& sources) const {
    return failure_of([&] { refuse_unfit_workspace(load(sources), context); });
  }

  static Texts patterns(const Policy& policy, RuleKind kind = RuleKind::kRead) {
    Texts found;
    for (const Rule& rule : policy.rules) {
      if (rule.kind == kind) found.push_back(rule.pattern);
    }
    return found;
  }

  [[nodiscard]] std::string warnings(const Texts& sources) const {
    const Policy policy = load(sources);
    std::string all;
    for (const std::string& warning : find_risky_rules(policy)) all += warning + "\n";
    for (const std::string& warning : find_idle_rules(policy, Explainer(policy, one_mount())))
      all += warning + "\n";
    return all;
  }
};

TEST_F(Loader, AWrongPolicyGetsFileLineCauseAndMend) {
  struct Slip {
    std::string wrong;
    std::string right;
    std::string cause;
    std::string hint;
  };
  const auto deny = [](const std::string& rule) { return "files.deny = ['" + rule + "']"; };
  const std::vector<Slip> slips = {
      {"version = 2", "version = 1", "only version 1", "version = 1"},
      {"version = '1'", "version = 1", "only version 1", "version = 1"},
      {"[file]", "[files]", "unknown key \"file\"", "Did you mean \"files\""},
      {"files.Write = []", "files.write = []", "unknown key \"Write\" in [files]", "Did you mean \"write\""},
      {"files.readonly = []", "files.read_only = []", "unknown key", "Did you mean \"read_only\""},
      {"files.nonsense = []", "files.read = []", "unknown key", "The keys here are read, write"},
      {"read = []", "files.read = []", "unknown key", "under [files]"},
      {"files.extends = []", "extends = []", "unknown key", "above the first [section]"},
      {"[[files]]", "[files]", "must be a section", "Write [files]"},
      {"files.read = 'a'", "files.read = ['a']", "must be a list", "read = ["},
      {"network.listen = [80]", "network.listen = ['80']", "only quoted text", "listen = ["},
      {"files.read = [a]", "files.read = ['a']", "parsing", "quotes"},
      {"files.read = [“a”]", "files.read = [\"a\"]", "parsing", "straight quotes"},
      {"files.read = ['caf\xe9 x']", "files.read = ['café x']", "utf-8", "Save the policy as UTF-8"},
      {"files.read = [é]", "files.read = ['é']", "parsing", "quotes"},
      {"ж = 1", "version = 1", "parsing", "A policy is TOML"},
      {"[=]", "[env]", "parsing", "A policy is TOML"},
      {"version\u00a0= 1", "version = 1", "parsing", "no-break"},
      {"version = 1\r[env]", "version = 1\r\n[env]", "parsing", "line ends"},
      {"env = {deny = [], deny = []}", "env = {deny = []}", "redefine", "merge their lists"},
      {"limits.pids = 0", "version = 1", "not a limit that can be set", "whole number"},
      {"audit.record = ['exe']", "audit.record = ['exec']", "cannot be recorded", "file.read PATH"},
      {"audit.record = ['exec /bin']", "audit.record = ['file.read /bin']", "only files", "Write \"exec\""},
      {"audit.only = true", "audit.quiet = ['/x']", "for a guardrail, an attachment or a container",
       "--audit"},
      {"extends = ['workspce']", "extends = ['workspace']", "cannot open policy", "preset \"workspace\""},
      {"extends = ['/']", "extends = []", "directory", "Name a file"},
      {"env.deny = ['A=b']", "env.deny = ['A']", "cannot set", "only the name"},
      {R"(files.deny = ["a\u0000"])", deny("a"), "NUL", "Remove"},
      {deny(""), deny("a"), "empty", "Remove it"},
      {deny(" a"), deny("./ a"), "starts or ends with a space", "./ before"},
      {deny("a\u00a0"), deny("a\u00a0/"), "starts or ends with a space", "/ after"},
      {deny("!a"), deny("\\!a"), "negated", "as a grant"},
      {deny("$HOME/a"), deny("\\$HOME/a"), "braces", "${NAME}"},
      {deny("${SET"), deny("${SET}"), "never closed", "${NAME}"},
      {deny("${SET:-a}"), deny("${SET}"), "only a variable's name", "${NAME}"},
      {deny("${UNSET}"), deny("${SET}"), "UNSET is not set", "Set the variable"},
      {deny("*.{a,b}"), deny("*.\\{a,b}"), "not supported", "one rule for each"},
      {deny("~bob/a"), deny("~/a"), "your own home", "full path"},
      {deny("*/../a"), deny("../*/a"), "cannot follow a wildcard", "Spell"},
      {deny("**.key"), deny("**/*.key"), "whole name", "**/*.key"},
      {deny("[a"), deny("\\[a"), "never closed", "\\["},
      {deny("[z-a]"), deny("[a-z]"), "backwards", "[a-z]"},
      {deny("[[:digit:]]"), deny("[0-9]"), "plain ASCII", "use ?"},
      {deny("a\\b"), deny("a\\\\b"), "backslash", "Separate folders with /"},
  };
  context.variables["SET"] = "a";
  for (const Slip& slip : slips) {
    const std::string told = refusal({"# a = b\n\n" + slip.wrong + "\n"});
    EXPECT_TRUE(told.starts_with(root + "/1.toml:3: ")) << slip.wrong << ": " << told;
    EXPECT_TRUE(holds(told.substr(0, told.find(" | ")), slip.cause));
    EXPECT_TRUE(holds(told.substr(told.find(" | ") + 1), slip.hint));
    EXPECT_EQ(refusal({"# a = b\n\n" + slip.right + "\n"}), "");
  }
}

TEST_F(Loader, DamagedTextIsReadOrRefusedWithItsLine) {
  const std::string clean =
      "version = 1\n[files] # c\nread = [\"/a\", 'b']\n[env]\ndeny = [\n\"\"\"A\"\"\",\n]\n";
  const Texts scraps = {"[",           "]", "{",  "}",      "\"",     "'",      "\\",     "=",
                        ",",           ".", "\n", "\r",     "#",      "-",      "1e",     "0x",
                        "1979-05-27T", ":", "é",  "\u00a0", "\u2026", "\u3001", "\ufeff", "\xff"};
  std::minstd_rand random(1);
  size_t refused = 0;
  for (int round = 0; round < 30000; round++) {
    std::string text = clean;
    for (size_t edits = 1 + random() % 3; edits > 0; edits--) {
      const size_t at = random() % text.size();
      const size_t length = random() % 3;
      text.replace(at, length, scraps[random() % scraps.size()]);
    }
    const std::string told = failure_of([&] { read_toml_policy(text, "p"); });
    ASSERT_TRUE(told.empty() || (told.starts_with("p:") && !told.starts_with("p:0"))) << told;
    refused += told.empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 0U);
}

TEST_F(Loader, NoLetterIsTakenForASpace) {
  for (const std::string letter : {"é", "ж", "、", "ﬁ", "ﻼ"}) {
    EXPECT_EQ(read_toml_policy("files.read = [\"\"\"/\\\n " + letter + "\"\"\"]", "p").rules.at(0).text,
              "/" + letter);
  }
}

TEST_F(Loader, FilesFromOtherEditorsReadAsCleanOnes) {
  move_in();
  const std::string clean = "version = 1\n[files]\nread = [\n  \"/My Files/é 資\",\n]\n";
  for (const std::string& text : {clean, replace_all(clean, "\n", "\r\n"), "\ufeff" + clean,
                                  replace_all(clean, "\n", " \t\n"), clean.substr(0, clean.size() - 1)}) {
    put("mes règles.toml", text);
    const Rule rule = load({"mes règles.toml"}).rules.front();
    EXPECT_EQ(rule.label(), "mes règles.toml:4 files.read /My Files/é 資");
    EXPECT_EQ(rule.pattern, "/My Files/é 資");
  }
  std::string wide = "\xff\xfe";
  for (const char byte : std::string("version = 1\n")) wide += {byte, '\0'};
  EXPECT_TRUE(holds(refusal({wide}), "1.toml:1: this is UTF-16 or binary, not UTF-8 text | Save"));
}

TEST_F(Loader, ExtendsComeFirstAndOnceAndFlagsLast) {
  move_in();
  put("~/p/common", "files.read = ['/common']");
  link("~/p/alias", "common");
  put("~/p/left", "extends = ['common']\nfiles.read = ['/left']");
  put("top", "extends = ['~/p/left', '../p/alias']\nfiles.read = ['/top']");
  const Policy policy = load({"top", "../p/left"}, {{.kind = RuleKind::kRead, .text = "/flag"}});
  ASSERT_EQ(patterns(policy), (Texts{"/common", "/left", "/top", "/flag"}));
  for (size_t index = 1; index < 4; index++)
    EXPECT_LT(policy.rules[index - 1].source, policy.rules[index].source);
}

TEST_F(Loader, ACycleIsSpelledOut) {
  move_in();
  put("a", "extends = ['b']");
  put("b", "\nextends = ['a']");
  EXPECT_EQ(refusal({"a"}), "b:2: extends forms a cycle: a -> b -> a | Remove one link.");
  put("b", "");
  EXPECT_EQ(refusal({"a"}), "");
}

TEST_F(Loader, VariablesAndFoldersAreLiteralText) {
  context.folder = "/w[1]*";
  context.homes = {"/h?", "/account"};
  context.variables = {{"ODD", "/a*${B}"}, {"TILDE", "~"}, {"EMPTY", ""}};
  expect_rights(load({"files.read = ['${ODD}/x', '${TILDE}', '${UNSET}/', '${EMPTY}/', '~/n']"}),
                {"r- /a*${B}/x", "-- /ab${B}/x", "r- /w[1]*/~", "-- /w1/~", "r- /h?/n", "-- /hh/n",
                 "-- /account/n", "-- /"});
  expect_rights(load({"files.read = ['/']\nfiles.deny = ['~/k']"}),
                {"-- /h?/k", "-- /account/k", "r- /hh/k"});
}

TEST_F(Loader, LeadingSymlinksAreResolvedAtTheStart) {
  move_in();
  link("~/sdk", "real");
  link("secret", "../vault");
  expect_rights(load({"files.write = ['.', '~/sdk/*.h', '~/vault']", "files.deny = ['secret']"}),
                {"rw ~/real/a.h", "-- ~/real/a.c", "-- ~/vault/k", "-- secret"});
  link("loop", "loop");
  EXPECT_TRUE(
      holds(refusal({"files.deny = ['loop']"}), "1.toml:1: files.deny \"loop\": its symlinks form a loop"));
}

TEST_F(Loader, AProtectedLinkProtectsItsTarget) {
  move_in();
  link(".git/hooks", "../tools/hooks");
  link(".vscode/settings.json", "../shared.json");
  link(".idea", ".idea");
  expect_rights(load({"workspace"}),
                {"ro .git/hooks", "ro tools/hooks/pre-commit", "ro shared.json", "rw tools/x"});
}

TEST_F(Loader, TheDefaultIsTheProjectsPolicyThenTheUsersThenWorkspace) {
  move_in();
  put("policy.toml", "files.read = ['/untrusted']");
  EXPECT_EQ(patterns(load({})), patterns(load({"workspace"})));
  put("~/.config/cordon/policy.toml", "files.read = ['/user']");
  EXPECT_EQ(patterns(load({})), Texts{"/user"});
  link(project_policy_path(context), "gone");
  context.enter(path("."));
  EXPECT_TRUE(holds(refusal({}), "cannot open policy"));
  put(parent_path(project_policy_path(context)) + "/gone", "files.read = ['/project']");
  EXPECT_EQ(patterns(load({})), Texts{"/project"});
}

TEST_F(Loader, CordonsOwnFilesAreSealed) {
  move_in();
  context.own_programs = {path("bin/cordon")};
  put("real.toml", "extends = ['open']\nfiles.write = ['real.toml']");
  link("p.toml", "real.toml");
  expect_rights(load({"p.toml", "/dev/null"}), {"r- p.toml", "r- real.toml", "r- bin/cordon",
                                                "r- ~/.config/cordon/x", "rw other.toml", "rw /dev/null"});
  EXPECT_TRUE(holds(warnings({"p.toml"}), "Cordon's own files are never writable"));
}

TEST_F(Loader, ALinkedWorktreeCountsOnlyIfItsRepositoryPointsBack) {
  move_in();
  put(".git", "gitdir: ../main/.git/worktrees/app\n");
  put("~/main/.git/worktrees/app/gitdir", "/elsewhere/.git\n");
  EXPECT_EQ(find_project(context.folder, path("~")).git_folders, Texts{});
  put("~/main/.git/worktrees/app/gitdir", path(".git") + "\n");
  context.enter(path("src"));
  ASSERT_EQ(context.variables.at(kGitFolderVariable), path("~/main/.git"));
  context.enter(parent_path(context.folder));
  expect_rights(load({"workspace"}), {"rw ~/main/.git/objects/x", "rw ~/main/.git/worktrees/app/HEAD",
                                      "oo ~/main/.git/config", "ro ~/main/.git/hooks/x",
                                      "ro ~/main/.git/worktrees/app/commondir", "ow ~/main/x", "ro .git"});
}

TEST_F(Loader, WorkspaceRefusesUnfitFolders) {
  for (const auto& [folder, cause] : {std::pair{"/", "everything"},
                                      {"~", "whole home"},
                                      {"/cordon-test", "whole home"},
                                      {"~/.ssh/keys", "files.deny ~/.ssh"}}) {
    context.folder = path(folder);
    EXPECT_TRUE(holds(refusal({"workspace"}), cause));
    EXPECT_EQ(refusal({"base"}), "");
  }
  context.folder = kFolder;
  EXPECT_EQ(refusal({"workspace"}), "");
  EXPECT_TRUE(holds(refusal({"workspace", "files.deny = ['~']"}), "denied by"));
  EXPECT_EQ(refusal({"workspace", "files.deny = ['~']\nfiles.write = ['.']"}), "");
}

TEST_F(Loader, CheckWarnsOfIdleAndRiskyRules) {
  move_in();
  put("[id]", "");
  const std::vector<Texts> rows = {
      {"files.deny = ['**/.x']\nfiles.write = ['.x*']", "files.deny = ['**/.x']\nfiles.write = ['.x']",
       "can never apply"},
      {"files.write = ['.git/config']", "files.write = ['.git/index']",
       "lifts the protection of .git/config"},
      {"files.deny = ['[id]']", "files.deny = ['\\[id]']", "misses the file of that very name"},
      {"unix.connect = ['/run/docker.sock']", "unix.connect = ['/run/db.sock']", "gives away the host"},
      {"unix.connect = ['/run/*']", "unix.connect = ['/run/db/*']", "gives away the host"},
      {"files.read = ['/dev']", "files.read = ['/dev/nvidia*']", "gives away the host"},
      {"files.write = ['~/.ssh']", "files.write = ['~/.ssh/known_hosts']", "gives away the host"},
      {"network.allow = ['tcp://169.254.169.254']", "network.allow = ['10.0.0.1']", "gives away the host"},
  };
  for (const Texts& row : rows) {
    EXPECT_TRUE(holds(warnings({"workspace", row[0]}), row[2]));
    EXPECT_EQ(warnings({"workspace", row[1]}), "");
  }
}

TEST_F(Loader, KeepBeatsDenyUnlessTheDenialIsLater) {
  Environment variables = {{"PATH", "1"}, {"GH_TOKEN", "2"}, {"NPM_TOKEN", "3"},
                           {"A_1", "4"},  {"A_2", "5"},      {"B", "6"}};
  const Policy policy =
      load({"workspace", "env.keep = ['NPM_TOKEN', 'A_1', 'B']\nenv.deny = ['A_*']", "env.deny = ['B']"});
  EXPECT_EQ(remove_denied_variables(policy, variables), (Texts{"A_2", "B", "GH_TOKEN"}));
  EXPECT_EQ(variables, (Environment{{"PATH", "1"}, {"NPM_TOKEN", "3"}, {"A_1", "4"}}));
}

}  // namespace
}  // namespace cordon
