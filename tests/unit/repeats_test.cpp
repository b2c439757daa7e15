// A request that is the last one again gets its answer, and no other does.
#include "worker/repeats.h"

#include "scene.h"
#include "worker_tables.h"

namespace cordon {
namespace {

class Repeats : public Scene {
 protected:
  CompileRequest request_for(const std::string& digits, const std::vector<Rule>& flags = {}) {
    context.variables[kTmpdirVariable] = "/tmp/cordon-" + digits;
    paths_.insert(paths_.end(), {"/tmp/cordon-" + digits + "/x", "/tmp/cordon-" + digits + "/.git/hooks"});
    return {.rules = load({"workspace"}, flags).rules,
            .table = TableRequest{{"1 0 0:1 / / rw - xfs /dev/sda rw\n"}, {{1, 77}}}};
  }

  // Expects the answer that a new worker would give, and says whether it was taken for a repeat.
  bool repeats(const CompileRequest& request) {
    const size_t before = compiler_.repeats();
    const CompiledPolicy given = compiler_.compile(request);
    const CompiledPolicy fresh = RepeatingCompiler().compile(request);
    EXPECT_EQ(given.reply.facts.hash, fresh.reply.facts.hash);
    EXPECT_EQ(given.reply.facts.limits, fresh.reply.facts.limits);
    EXPECT_EQ(given.reply.facts.gateway_rules, fresh.reply.facts.gateway_rules);
    EXPECT_EQ(given.reply.rules, fresh.reply.rules);
    const Table one = as_stored({given.base, given.reply.patch}, request.table->serials);
    const Table other = as_stored({fresh.base, fresh.reply.patch}, request.table->serials);
    for (const std::string& path : paths_) {
      for (const bool folds : {false, true})
        EXPECT_EQ(one.state_of({1, path}, folds).access, other.state_of({1, path}, folds).access) << path;
    }
    return compiler_.repeats() > before;
  }

  RepeatingCompiler compiler_;
  std::vector<std::string> paths_ = {"/tmp/x", "/tmp/y", "/cordon-test/home/.ssh", kFolder};
};

TEST_F(Repeats, EachRunMayWriteItsOwnPrivateFolderAndNoEarlierOne) {
  EXPECT_FALSE(repeats(request_for("0123456789")));
  for (const char* digits : {"0123456788", "f123456789", "01ffffffff"})
    EXPECT_TRUE(repeats(request_for(digits))) << digits;
  const CompiledPolicy last = compiler_.compile(request_for("aaaaaaaaaa"));
  const Table table = as_stored({last.base, last.reply.patch}, {{1, 77}});
  EXPECT_NE(table.state_of({1, "/tmp/cordon-aaaaaaaaaa/x"}).access & CORDON_WRITE, 0U);
  EXPECT_EQ(table.state_of({1, "/tmp/cordon-0123456789/x"}).access & CORDON_WRITE, 0U);
}

TEST_F(Repeats, ARuleOfTheSameLengthIsAnotherRequest) {
  EXPECT_FALSE(repeats(request_for("0000000000", {{RuleKind::kDeny, "/tmp/x", "flag"}})));
  EXPECT_FALSE(repeats(request_for("1111111111", {{RuleKind::kDeny, "/tmp/y", "flag"}})));
  EXPECT_FALSE(repeats(request_for("2222222222", {{RuleKind::kRead, "/tmp/y", "flag"}})));
  EXPECT_TRUE(repeats(request_for("3333333333", {{RuleKind::kRead, "/tmp/y", "flag"}})));
}

TEST_F(Repeats, SoAreOtherMountsAndOtherWishes) {
  const std::vector<std::function<void(CompileRequest&)>> changes = {
      [](CompileRequest& request) { request.table->serials[1]++; },
      [](CompileRequest& request) {
        request.table->mounts.mountinfo += "2 1 0:1 /tmp/x /cordon-test/home/.ssh rw - xfs /dev/sda rw\n";
      },
      [](CompileRequest& request) {
        request.grant = {"--write", "/tmp/y"};
      },
      [](CompileRequest& request) { request.asks = true; }};
  for (const auto& change : changes) {
    repeats(request_for("0000000000"));
    CompileRequest changed = request_for("1111111111");
    change(changed);
    EXPECT_FALSE(repeats(changed));
  }
}

TEST_F(Repeats, ARuleThatSpeaksOfTheNextNameIsHonoured) {
  for (const Rule& rule : std::vector<Rule>{{RuleKind::kDeny, "/tmp/cordon-a*", "flag"},
                                            {RuleKind::kDeny, "/tmp/CORDON-AAAAAAAAAA", "flag"},
                                            {RuleKind::kDeny, "/tmp/cordon-aaaaaaaaaa/x", "flag"},
                                            {RuleKind::kProtect, "/tmp/*aa", "flag"}}) {
    repeats(request_for("bbbbbbbbbb", {rule}));
    EXPECT_FALSE(repeats(request_for("aaaaaaaaaa", {rule}))) << rule.text;
  }
}

TEST_F(Repeats, ANameThatRunsFromOneTextIntoTheNextIsNoPrivateFolders) {
  for (const std::string half : {"aaaaa", "bbbbb"}) {
    CompileRequest request = request_for(half + half, {{RuleKind::kRead, "/data", "flag"}});
    std::vector<Rule> rules = request.rules.unpack();
    rules.push_back({RuleKind::kDeny, "/data/x", "flag", 9, "/data/cordon-" + half, half});
    request.rules = rules;
    paths_.push_back(rules.back().pattern);
    EXPECT_FALSE(repeats(request));
  }
}

TEST_F(Repeats, ARuleThatIsWrittenWithTheNameHasItsOwnHash) {
  for (const std::string digits : {"aaaaaaaaaa", "bbbbbbbbbb"})
    EXPECT_FALSE(repeats(request_for(digits, {{RuleKind::kDeny, "/tmp/cordon-" + digits, "flag"}})));
}

}  // namespace
}  // namespace cordon
