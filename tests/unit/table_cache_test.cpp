#include <fmt/core.h>

#include <set>

#include "scene.h"
#include "worker_tables.h"

namespace cordon {
namespace {

class CachedTables : public Scene {
 protected:
  // Expects it to judge as a fresh one does, and says whether it came from the cache.
  bool compiles(const std::string& digits, const std::vector<Rule>& flags = {},
                const MountTable& mounts = one_mount()) {
    context.variables[kTmpdirVariable] = "/tmp/cordon-" + digits;
    for (const char* ending : {"", "/x", "/.git/hooks", "/node_modules/.vscode", "/.env", "0", "/x/y"})
      paths_.push_back(fmt::format("/tmp/cordon-{}{}", digits, ending));
    const Policy policy = load({"workspace"}, flags);
    const PatchedTable made = cache_.compile(policy, mounts, {});
    const Table cached = as_stored(made);
    const Table fresh = compile(policy, mounts);
    for (const std::string& path : paths_) {
      for (const bool folds : {false, true}) {
        const cordon_state one = cached.state_of({1, path}, folds);
        const cordon_state other = fresh.state_of({1, path}, folds);
        EXPECT_EQ(std::tie(one.access, one.read_rule, one.write_rule),
                  std::tie(other.access, other.read_rule, other.write_rule))
            << path;
        EXPECT_EQ(cached.folder_move(one, cached.state_of({1, kFolder})),
                  fresh.folder_move(other, fresh.state_of({1, kFolder})))
            << path;
      }
    }
    return !seen_.insert(made.base).second;
  }

  TableCache cache_;
  std::set<std::shared_ptr<const TableTemplate>> seen_;
  std::vector<std::string> paths_ = {"/tmp",     "/tmp/x",         "/tmp/c",    "/tmp/cordon-",
                                     "/tmp/cow", "/tmp/cordon-01", "/tmp/.git", "/cordon-test/home/.ssh",
                                     kFolder};
};

TEST_F(CachedTables, AnotherRunGetsItsOwnPrivateFolderAndNotTheLastOnes) {
  const std::vector<Rule> neighbours = {{RuleKind::kDeny, "/tmp/cow", "flag"},
                                        {RuleKind::kWrite, "/tmp/cordon-01", "flag"}};
  EXPECT_FALSE(compiles("0123456789", neighbours));
  for (const char* digits : {"0123456788", "f123456789", "0123456789", "01ffffffff"})
    EXPECT_TRUE(compiles(digits, neighbours)) << digits;
}

TEST_F(CachedTables, AnotherSocketForTheGatewayIsTheSameTable) {
  EXPECT_FALSE(compiles("0000000000", {{RuleKind::kGatewaySocket, "socket", kLauncherOrigin, 0, "@one"}}));
  EXPECT_TRUE(compiles("1111111111", {{RuleKind::kGatewaySocket, "socket", kLauncherOrigin, 0, "@two"}}));
}

TEST_F(CachedTables, AnotherRuleOrMountIsAnotherTable) {
  EXPECT_FALSE(compiles("0000000000"));
  EXPECT_FALSE(compiles("1111111111", {{RuleKind::kDeny, "/tmp/x", "flag"}}));
  EXPECT_FALSE(compiles("2222222222", {{RuleKind::kReadOnly, "/tmp/x", "flag"}}));
  EXPECT_FALSE(compiles("3333333333", {},
                        MountTable({{1, "/", "/", "xfs"}, {1, "/tmp/x", "/cordon-test/home/.ssh", "xfs"}})));
  EXPECT_TRUE(compiles("4444444444"));
}

TEST_F(CachedTables, ARuleWhoseTextSpellsAnotherPolicyDoesNotStandForIt) {
  const auto field = [](size_t number, const std::string& text) {
    const std::array numbers = {number, text.size()};
    return std::string(reinterpret_cast<const char*>(numbers.data()), sizeof(numbers)) + text;
  };
  // A count of 1 and this kind's byte, "2", would read as 12, and a length of 512 as one of 2.
  Rule forged{.kind = RuleKind::kAuditOnly, .text = '\0' + ("rr" + field(0, "/")), .pattern = "/key"};
  Policy honest{{{.kind = RuleKind::kRead, .text = "rr", .pattern = "/"}}};
  for (int count = 2; count <= 12; count++) {
    const std::string text(count < 12 ? 0 : 512 - forged.text.size() - field(0, "").size(), 'x');
    honest.rules.push_back({.kind = RuleKind::kDeny, .text = text, .pattern = "/key"});
    forged.text +=
        field(static_cast<size_t>(RuleKind::kDeny) << 1, text) + (count < 12 ? field(0, "/key") : "");
  }
  EXPECT_EQ(as_stored(cache_.compile({{forged}}, one_mount(), {})).state_of({1, "/x"}).access & CORDON_READ,
            0U);
  EXPECT_EQ(as_stored(cache_.compile(honest, one_mount(), {})).state_of({1, "/x"}).access & CORDON_READ,
            CORDON_READ);
}

TEST_F(CachedTables, ARuleThatTellsTheNamesApartIsHonoured) {
  for (const char* denied : {"/tmp/cordon-a*", "/tmp/*a", "/**/cordon-aaaaaaaaaa/x", "/tmp/CORDON-AAAAAAAAAA",
                             "/tmp/cordon-[a]aaaaaaaaa"}) {
    for (const auto& order :
         {std::array{"aaaaaaaaaa", "bbbbbbbbbb"}, std::array{"bbbbbbbbbb", "aaaaaaaaaa"}}) {
      const std::vector<Rule> flags = {{RuleKind::kDeny, denied, "flag"},
                                       {RuleKind::kRead, fmt::format("/{}", order[0][0]), "flag"}};
      paths_.clear();
      EXPECT_FALSE(compiles(order[0], flags)) << denied;
      EXPECT_FALSE(compiles(order[1], flags)) << denied;
    }
  }
}

TEST_F(CachedTables, SoIsAProtectionThatOnlyThePrivateFolderShows) {
  for (const auto& [name, expected] :
       {std::pair("/tmp/cordon-bbbbbbbbbb", 0U), {"/tmp/cordon-aaaaaaaaaa", uint32_t{CORDON_PROTECTED}}}) {
    context.variables[kTmpdirVariable] = name;
    const Policy policy = load({"files.write = ['${CORDON_TMPDIR}']\nfiles.protect = ['/tmp/cordon-a*']"});
    EXPECT_EQ(
        as_stored(cache_.compile(policy, one_mount(), {})).state_of({1, name}).access & CORDON_PROTECTED,
        expected);
  }
}

}  // namespace
}  // namespace cordon
