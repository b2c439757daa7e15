#include "policy/resolve/git_changes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "base/io.h"
#include "base/spawn.h"
#include "base/text.h"
#include "policy/resolve/git_config.h"

namespace cordon {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kOld =
    "[core]\nhooksPath = /dev/null\n[remote \"origin\"]\nurl = "
    "https://me:hunter2hunter2@example.com/app.git\n";

// Nothing if it cannot be told.
std::optional<std::vector<std::string>> difference(const std::string& text,
                                                   const std::string& old = kOld) try {
  const Policy policy{{{.kind = RuleKind::kNetAllow, .pattern = "allowed.example.org:443"},
                       {.kind = RuleKind::kNetAllow, .pattern = "10.0.0.1:22"}}};
  return harmful_git_difference(old, text, NetworkRules(policy));
} catch (const Error&) {
  return std::nullopt;
}

bool is_harmless_to_add(const std::string& lines) {
  return difference(kOld + lines) == std::vector<std::string>();
}

TEST(GitChanges, OrdinarySettingsAreHarmless) {
  for (const char* lines :
       {"", "# a comment\r\n", "[user]\r\nname = \"Zoë; O'Hara\"\r\n",
        "[branch \"fix/a.b\"]\nremote = origin\nmerge = refs/heads/a\n",
        "[remote \"a\"]\nurl = git@example.com:me/app.git\nfetch = +refs/heads/*:refs/remotes/a/*\n",
        "[remote \"a\"]\nurl = https://allowed.example.org/app\n",
        "[remote \"a\"]\nurl = ssh://git@10.0.0.1/~me/app\n", "[pull]\nrebase = true\n"})
    EXPECT_TRUE(is_harmless_to_add(lines)) << lines;
}

TEST(GitChanges, NoRemoteLeadsToAProgramAFolderOrAnotherHost) {
  for (const char* url : {"https://evil.test/a",
                          "https://allowed.example.org:8443/a",
                          "git@allowed.example.org:a",
                          "./inner",
                          "/tmp/a",
                          "inner",
                          "./example.com:a",
                          "file:///tmp/a",
                          "ext::sh -c evil",
                          "evil::example.com/a",
                          "example.com::a",
                          "evil://example.com/a",
                          "ssh://-oProxyCommand=evil@example.com/a",
                          "-oProxyCommand=evil:a",
                          "example.com:-evil",
                          "https://example.com@evil.test/a",
                          "https://evil.test#@example.com/a",
                          "https://evil.test?@example.com/a",
                          "https://evil.test\\\\@example.com/a",
                          "https://example.com%0a.evil.test/a",
                          "ssh://example.com/a;evil",
                          "ssh://`evil`@example.com/a",
                          "ssh://10.0.0.2/a",
                          "https://*.example.org/a",
                          ""}) {
    for (const char* start : {"[remote \"a\"]\nurl", "[remote \"origin\"]\npushurl", "[branch \"a\"]\nremote",
                              "[remote]\npushDefault"})
      EXPECT_FALSE(is_harmless_to_add(std::string(start) + " = \"" + url + "\"\n")) << start << url;
  }
  EXPECT_FALSE(is_harmless_to_add("[remote \"origin\"]\nfetch = +refs/heads/*:refs/heads/*\n"));
  EXPECT_FALSE(is_harmless_to_add("[remote \"inner\"]\nfetch = +refs/heads/*:refs/remotes/inner/*\n"));
  EXPECT_FALSE(is_harmless_to_add("[remote \"/work/inner\"]\nurl = https://example.com/a\n"));
  EXPECT_FALSE(is_harmless_to_add("[pull]\nrebase = interactive\n"));
}

TEST(GitChanges, ASubmoduleMayLeadWhereTheRepositorySaysOrToAKnownHost) {
  const std::string declared = "[submodule \"a\"]\nurl = https://other.test/a\n";
  const auto is_harmless = [&](const std::string& lines) {
    return harmful_git_difference(kOld, kOld + lines, NetworkRules(Policy()), declared).empty();
  };
  EXPECT_TRUE(is_harmless(declared + "active = true\n"));
  EXPECT_TRUE(is_harmless("[submodule \"b\"]\nurl = https://example.com/b\n"));
  EXPECT_FALSE(is_harmless("[submodule \"a\"]\nurl = https://other.test/b\n"));
  EXPECT_FALSE(is_harmless(declared + "update = !evil\n"));
}

// git names its own keys, so a later git's new ones are tried too.
TEST(GitChanges, NoKeyOfGitsTakesAProgram) {
  std::vector<std::string> passed;
  const std::vector<std::string> keys = split(capture({"/usr/bin/git", "help", "--config"}, {}).text, '\n');
  ASSERT_GT(keys.size(), 500U);
  for (const std::string& key : keys) {
    const size_t first = key.find('.');
    const size_t last = key.rfind('.');
    if (first == std::string::npos || key.find(' ') != std::string::npos) continue;
    const std::string name = key.substr(last + 1);
    const GitSetting setting{key.substr(0, first), first != last ? std::optional("origin") : std::nullopt,
                             name.find_first_of("<*") == 0 ? "any" : name, "!./evil --now"};
    if (is_harmless_to_add(format_git_config({setting}))) passed.push_back(key);
  }
  EXPECT_THAT(passed,
              testing::UnorderedElementsAre("author.email", "author.name", "branch.<name>.description",
                                            "committer.email", "committer.name", "user.email", "user.name"));
}

TEST(GitChanges, TheDifferenceShowsWhatIsAddedAndNoOldSecret) {
  EXPECT_THAT(
      difference("[core]\npager = evil\n").value(),
      ElementsAre("- core.hookspath = /dev/null", Not(testing::HasSubstr("hunter2")), "+ core.pager = evil"));
  EXPECT_THAT(difference("[core]\nhooksPath = /dev/null\n").value(), Not(IsEmpty()));
}

// `git branch -d topic` would bring these into force.
TEST(GitChanges, NoHeaderHidesInAValue) {
  const std::string start = std::string(kOld) + "[branch \"topic\"]\ndescription = x";
  EXPECT_FALSE(difference(start + "\\\n[core] fsmonitor = evil\n"));
  EXPECT_FALSE(difference(start + std::string(1010, 'x') + "[core] fsmonitor = evil\n"));
  EXPECT_THAT(difference(start + " [core] fsmonitor = evil\n").value(), IsEmpty());
}

TEST(GitChanges, WhatCannotBeShownIsNotVetted) {
  EXPECT_FALSE(difference("[core]\npager = b\npager = a\n", "[core]\npager = a\npager = b\n"));
  EXPECT_FALSE(difference(kOld + std::string("[user]\n= broken\n[core]\npager = evil\n")));
  EXPECT_FALSE(difference(
      kOld + replace_all("[remote \"a.uploadpack0\"]\nurl = https://example.com/a\n", "0", {"\0", 1})));
}

TEST(GitChanges, GitReadsEveryTextAsCordonDoes) {
  const std::vector<std::string> pieces = {"[user]", "[core]",    "[a \"b\"]", "[a \"", "\"]",
                                           "name",   "pager",     " = ",       "=",     "x",
                                           "\"",     "\\",        "\\\n",      "\\\"",  "\n",
                                           "\n",     "\nname = ", "\nname = ", "\r\n",  " ",
                                           "#",      ";",         "\\n",       "[",     "]"};
  const std::string file = testing::TempDir() + "git-config-" + random_hex(4);
  std::mt19937 random(1);
  size_t compared = 0;
  while (compared < 400) {
    std::string text = "[user]\nname = ";
    for (size_t count = random() % 12; count > 0; count--) text += pieces[random() % pieces.size()];
    const auto settings = parse_whole_git_config(text);
    if (!settings) continue;
    compared++;
    std::string listed;
    for (const GitSetting& setting : *settings)
      listed += setting.section + (setting.subsection ? "." + *setting.subsection : "") + "." + setting.key +
                (setting.value ? "\n" + *setting.value : "") + '\0';
    std::ofstream(file) << text;
    EXPECT_EQ(capture({"/usr/bin/git", "config", "--file", file, "--list", "-z"}, {}).text, listed) << text;
  }
  unlink(file.c_str());
}

}  // namespace
}  // namespace cordon
