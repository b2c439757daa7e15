// Reading and resolving guardrails and attachments, and what recording does to a table.
#include "policy/load/admin_policy.h"

#include "compiler/compiler.h"
#include "scene.h"
#include "worker/policy_hash.h"

namespace cordon {
namespace {

class AdminPolicies : public Scene {
 protected:
  [[nodiscard]] AdminPolicy read(cordon_kind kind, const std::string& text) const {
    put(root + "/p.toml", text);
    return read_admin_policy(kind, {root + "/p.toml"}).policy;
  }
};

TEST_F(AdminPolicies, WhatALayerCannotEnforceIsAnError) {
  struct Case {
    cordon_kind kind;
    const char* wrong;
    const char* right;
    const char* cause;
  };
  for (const Case& each : std::vector<Case>{
           {CORDON_GUARDRAIL, "files.deny = ['secrets']", "files.deny = ['~/secrets']", "relative"},
           {CORDON_GUARDRAIL, "files.deny = ['**/.env']", "files.deny = ['/**/.env']", "relative"},
           {CORDON_GUARDRAIL, "files.protect = ['./x']", "files.protect = ['x']", "relative"},
           {CORDON_ATTACHMENT, "audit.record = ['file.read x']", "audit.record = ['file.read']", "relative"},
           {CORDON_GUARDRAIL, "files.deny = ['${HOME}/x']", "extends = ['credentials']", "no variables"},
           {CORDON_GUARDRAIL, "network.allow = ['example.com']", "network.deny = ['example.com']",
            "starts from `open`"},
           {CORDON_GUARDRAIL, "network.deny = ['example.com:22']", "network.deny = ['*:22']", "every port"},
           {CORDON_ATTACHMENT, "http.deny = ['GET example.com/**']", "network.deny = ['example.com']",
            "cannot enforce"},
           {CORDON_GUARDRAIL, "limits.pids = 5", "audit.only = true", "cannot enforce"},
           {CORDON_GUARDRAIL, "attach.cgroup = '/x'", "env.deny = ['X']", "cannot enforce"},
           {CORDON_ATTACHMENT, "env.deny = ['X']", "extends = ['credentials']", "cannot enforce"},
           {CORDON_ATTACHMENT, "files.scratch = ['/tmp']", "attach.cgroup = '/x'", "no scratch"}}) {
    const std::string failure = failure_of([&] { static_cast<void>(read(each.kind, each.wrong)); });
    EXPECT_TRUE(holds(failure, each.cause)) << each.wrong;
    EXPECT_TRUE(holds(failure, "p.toml:1"));
    EXPECT_EQ(failure_of([&] {
                resolve_admin_policy(each.kind, read(each.kind, each.right), {"", {kHome}});
              }),
              "");
  }
}

TEST_F(AdminPolicies, HomeIsEachUsersAndAClaimedOneGetsOnlyDenials) {
  const Policy policy = resolve_admin_policy(
      CORDON_GUARDRAIL, read(CORDON_GUARDRAIL, "files.deny = ['~/.ssh']\nfiles.read = ['~/.ssh/config']"),
      {"", {"/cordon-test/a", "/cordon-test/b"}, {"/cordon-test/claimed"}});
  expect_rights(
      policy, {"-- /cordon-test/a/.ssh/id", "r- /cordon-test/b/.ssh/config",
               "-- /cordon-test/claimed/.ssh/config", "-- /home/made-later/.ssh/id", "rw /cordon-test/a/x"});
}

TEST_F(AdminPolicies, OneThatOnlyRecordsJudgesNothing) {
  const auto judged = [this](const std::string& text) {
    return judged_operations(
        CORDON_GUARDRAIL,
        resolve_admin_policy(CORDON_GUARDRAIL, read(CORDON_GUARDRAIL, text), {"", {kHome}}));
  };
  EXPECT_EQ(judged("audit.record = ['exec', 'file.write ~']"), 0U);
  EXPECT_EQ(judged("exec.deny = ['/x']"), 1U << CORDON_OP_EXEC);
  for (const char* key : {"deny", "read_only", "protect"})
    EXPECT_NE(judged(std::string("files.") + key + " = ['/x']") & 1U << CORDON_OP_RENAME, 0U) << key;
}

TEST_F(AdminPolicies, RecordingMarksPathsAndChangesNoVerdict) {
  const Table plain = compile(load({"workspace"}), one_mount());
  const Table recording =
      compile(load({"workspace", "audit.record = ['file.read a/**/*.pem', 'file.write b']"}), one_mount());
  constexpr uint32_t kMarks = CORDON_RECORDS_READ | CORDON_RECORDS_WRITE | CORDON_ABOVE_RECORDED;
  const auto state = [this](const Table& table, const char* name) { return table.state_of({1, path(name)}); };
  EXPECT_EQ(state(recording, "a/x/y.pem").access & kMarks, CORDON_RECORDS_READ | CORDON_ABOVE_RECORDED);
  EXPECT_EQ(state(recording, "b/x").access & kMarks, CORDON_RECORDS_WRITE);
  EXPECT_EQ(state(recording, "c").access & kMarks, 0U);
  const auto names = {"a", "a/x", "a/x/y.pem", "b", "b/x", "c", "c/.git", "b/node_modules", "/tmp/x"};
  for (const char* from : names) {
    EXPECT_EQ(state(recording, from).access & ~kMarks, state(plain, from).access) << from;
    for (const char* to : names) {
      EXPECT_EQ(recording.folder_move(state(recording, from), state(recording, to)),
                plain.folder_move(state(plain, from), state(plain, to)))
          << from << " " << to;
    }
  }
}

TEST_F(AdminPolicies, AHashFollowsTheRulesAndNotTheFolder) {
  const std::string hash = hash_of(load({"workspace", "files.read = ['a']"}).rules);
  context.folder = "/cordon-test/elsewhere";
  context.variables[kGitFolderVariable] = "/cordon-test/x.git";
  EXPECT_EQ(hash_of(load({"workspace", "# Why.\nfiles.read = ['a']"}).rules), hash);
  EXPECT_NE(hash_of(load({"workspace", "files.write = ['a']"}).rules), hash);
  // Stored events hold these. This is what sha256sum gives for the line "1 files.read 1 a".
  EXPECT_EQ(hash_of({{RuleKind::kRead, "a", "x.toml:1", 1}}),
            "292a10af6bd39fcf57912949a46568d46e0a388ad7ed33c671743e4fdd8010b9");
}

}  // namespace
}  // namespace cordon
