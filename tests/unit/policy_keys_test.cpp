// [limits], env.set and the presets.
#include <fmt/core.h>

#include "compiler/review.h"
#include "policy/load/presets.h"
#include "policy/model/limits.h"
#include "policy/resolve/environment.h"
#include "scene.h"
#include "worker/policies.h"

namespace cordon {
namespace {

using PolicyKeys = Scene;

TEST_F(PolicyKeys, LimitsAsPeopleWriteThem) {
  struct Case {
    const char* text;
    RuleKind kind;
    uint64_t value;
  };
  for (const Case& each :
       {Case{"memory = '4G'", RuleKind::kMemory, 4ULL << 30},
        Case{"memory = '1.5 GiB'", RuleKind::kMemory, 3 << 29},
        Case{"memory = '512mb'", RuleKind::kMemory, 512 << 20},
        Case{"memory = 1_000_000_000", RuleKind::kMemory, 1'000'000'000},
        Case{"pids = 1024", RuleKind::kPids, 1024}, Case{"cpus = 0.5", RuleKind::kCpus, 50'000},
        Case{"cpus = '2'", RuleKind::kCpus, 200'000}, Case{"time = '1h 30m'", RuleKind::kTime, 5'400'000}}) {
    EXPECT_EQ(parse_limit(*load({fmt::format("limits.{}", each.text)}).last(each.kind)), each.value)
        << each.text;
  }
  for (const char* wrong :
       {"memory = 4", "memory = '4X'", "memory = '1,5G'", "memory = '-1G'", "pids = 1.5", "pids = [4]",
        "cpus = 0", "cpus = nan", "cpus = '50%'", "time = 30", "time = '${UNSET}'", "time = ''"}) {
    EXPECT_TRUE(
        holds(failure_of([&] { static_cast<void>(load({fmt::format("limits.{}", wrong)})); }), ".toml:1: "))
        << wrong;
  }
  const auto limits_of = [this](std::vector<std::string> sources) {
    TableCache cache;
    return compile_for_daemon({.rules = load(std::move(sources)).rules}, cache).reply.facts.limits;
  };
  EXPECT_EQ(limits_of({"limits.pids = 4", "limits.pids = 8"})[kPidsLimit], 8U);
  EXPECT_EQ(limits_of({"limits.pids = 4", "limits = {pids = 'none', time = '1s'}"}),
            (decltype(PolicyFacts::limits){{{}, {}, {}, 1000}}));
}

TEST_F(PolicyKeys, WhatARunWouldRefuseDoesNotLoad) {
  const auto quiet = [](size_t count) {
    std::string text = "audit.quiet = [";
    while (count-- > 0) text += fmt::format("'/q{}',\n", count);
    return text + "]";
  };
  EXPECT_EQ(failure_of([&] { static_cast<void>(load({quiet(100)})); }), "");
  EXPECT_TRUE(holds(failure_of([&] { static_cast<void>(load({quiet(101)})); }), "at most 100 quiet rules"));
}

TEST_F(PolicyKeys, AnEmptyFileIsSaidToBeEmpty) {
  for (const char* text : {"", "\xef\xbb\xbf\r\n", "# nothing yet\n"}) {
    put(root + "/p.toml", text);
    EXPECT_TRUE(holds(find_risky_rules(load({root + "/p.toml"})).at(0), "is empty"));
  }
  EXPECT_TRUE(find_risky_rules(load({"files.read = ['/usr']"})).empty());
}

TEST_F(PolicyKeys, WhyAnswersForListeningAndVariables) {
  const Policy policy = load({"workspace", "network.listen = ['0.0.0.0:8080']\nenv.keep = ['KEPT_TOKEN']"});
  const Explainer why(policy, one_mount());
  for (const char* address : {"0.0.0.0:8080", "192.0.2.1:8080", "127.0.0.1:9"})
    EXPECT_TRUE(why.ask(Question::kListen, address).allowed) << address;
  for (const char* address : {"0.0.0.0:8081", "udp://0.0.0.0:8080"})
    EXPECT_FALSE(why.ask(Question::kListen, address).allowed) << address;
  EXPECT_EQ(why.ask(Question::kVariable, "GH_TOKEN").rule->text, "*_TOKEN");
  EXPECT_FALSE(why.ask(Question::kVariable, "DB_PASS").allowed);
  EXPECT_TRUE(why.ask(Question::kVariable, "KEPT_TOKEN").allowed);
}

TEST_F(PolicyKeys, VariablesAreSetInOrderAndAVoidOneIsSkipped) {
  context.variables["ODD"] = "a*=b";
  Environment variables = {{"B", "old"}};
  set_variables(load({R"(env.set = ["A=1", 'A=${ODD}\$x', "B=${UNSET}", "C="])"}), variables);
  EXPECT_EQ(variables, (Environment{{"A", "a*=b$x"}, {"B", "old"}, {"C", ""}}));
  EXPECT_TRUE(holds(failure_of([&] { static_cast<void>(load({"env.set = ['A']"})); }), "NAME=value"));
}

TEST_F(PolicyKeys, AFolderIsNotMadeThroughALink) {
  move_in();
  link("state", path("~/elsewhere"));
  EXPECT_EQ(load({"files.mkdir = ['state']"}).last(RuleKind::kMkdir)->pattern, path("state"));
}

TEST_F(PolicyKeys, EveryPresetLoadsAndSaysWhatItIsFor) {
  for (const Preset& preset : presets()) {
    EXPECT_TRUE(preset.text.starts_with("# ")) << preset.name;
    EXPECT_TRUE(find_doubtful_rules(load({std::string(preset.name)})).empty()) << preset.name;
  }
}

TEST_F(PolicyKeys, AnAgentsPresetWorksOnTopOfStrict) {
  context.variables[kStateVariable] = path("~/.local/state/cordon/projects/app");
  expect_rights(load({"strict", "claude-code"}),
                {"rw a", "-- ~/notes", "ow .env", "-- ~/.claude/.credentials.json", "-- ~/.claude.json",
                 "rw ~/.local/state/cordon/projects/app/claude/.claude.json",
                 "r- ~/.local/state/cordon/projects/app/claude/settings.json",
                 "-- ~/.local/state/cordon/projects/other/claude", "-- ~/.claude/projects",
                 "-- ~/.codex/auth.json", "o- .git/config"});
}

TEST_F(PolicyKeys, AddedRulesAreALaterSource) {
  Policy policy = load({"workspace"});
  const size_t earlier = policy.rules.size();
  extend_policy(policy, {{RuleKind::kRead, "~/.ssh", "--read"}}, context);
  EXPECT_EQ(policy.rules.size(), earlier + 1);
  expect_rights(policy, {"r- ~/.ssh/id"});
  EXPECT_TRUE(holds(failure_of([&] {
                      extend_policy(policy, {{RuleKind::kRead, "${UNSET}", "--read"}}, context);
                    }),
                    "not set"));
}

}  // namespace
}  // namespace cordon
