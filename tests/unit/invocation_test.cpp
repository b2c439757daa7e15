// Reading the command lines that engines give to runc and crun.
#include "oci/invocation.h"

#include "oci/capabilities.h"
#include "scene.h"

namespace cordon {
namespace {

Invocation parsed(const std::string& line) { return Invocation::parse(split(line, ' ')); }

TEST(Invocation, EachSpellingOfAnOptionIsTheSame) {
  for (const char* line : {"--root /r create --bundle /b box", "--root=/r create -b /b box",
                           "-root /r create box -b=/b", "--root /r create -b /other --bundle=/b -- box"}) {
    const Invocation invocation = parsed(line);
    EXPECT_EQ(invocation.global("root"), "/r") << line;
    EXPECT_EQ(invocation.command, "create") << line;
    EXPECT_EQ(invocation.option("bundle"), "/b") << line;
    EXPECT_EQ(invocation.id(), "box") << line;
  }
  EXPECT_TRUE(parsed("run -d box").has("detach"));
  EXPECT_FALSE(parsed("run --detach=false box").has("detach"));
}

TEST(Invocation, TheRuntimeGetsAllButCordonsOwnOption) {
  const Invocation invocation = parsed("--policy agent --debug exec -t -e A=b box sh -c --policy");
  EXPECT_EQ(invocation.fixed_policy, "agent");
  EXPECT_EQ(invocation.words(), split("--debug exec --tty --env=A=b box sh -c --policy", ' '));
  EXPECT_EQ(parsed("kill --all box 9").words(), split("kill --all box 9", ' '));
}

TEST(Invocation, WhatCouldBeReadInTwoWaysIsRefused) {
  for (const auto& [line, cause] :
       std::map<std::string, std::string>{{"create --bund /b box", "does not know the option --bund"},
                                          {"--ro /r create box", "does not know the option --ro"},
                                          {"run -db /b box", "does not know the option -db"},
                                          {"create box --bundle", "needs a value"},
                                          {"start one two", "one container's id"},
                                          {"start", "needs a container's id"}}) {
    EXPECT_TRUE(holds(failure_of([&line] { static_cast<void>(parsed(line).id()); }), cause));
  }
}

TEST(Capabilities, OnlyKnownHarmlessOnesPass) {
  for (const char* name : {"CAP_CHOWN", "net_bind_service"})
    EXPECT_EQ(failure_of([name] { refuse_strong_capability(name); }), "");
  for (const char* name : {"CAP_SYS_ADMIN", "cap_dac_read_search", "CAP_NET", "CAP_OF_A_LATER_KERNEL", "ALL"})
    EXPECT_TRUE(holds(failure_of([name] { refuse_strong_capability(name); }), "no policy can hold"));
  EXPECT_TRUE(holds(failure_of([] { refuse_strong_capabilities(1 | 1 << 21); }), "SYS_ADMIN"));
  EXPECT_TRUE(holds(failure_of([] { refuse_strong_capabilities(uint64_t{1} << 63); }), "63"));
}

}  // namespace
}  // namespace cordon
