// Attachments with rules by host name.
#include "attachments_fixture.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

constexpr const char* kOnlyExample =
    "files.write = ['/', '/dev']\nnetwork.allow = ['example.com:80', 'example.com:5432']\n";

std::string fetching(const std::string& script) {
  return "fetch() { curl -fs -m 60 -o /dev/null \"$@\" && echo reached || echo refused; }\n" + script;
}

TEST_F(Attachments, HostNamesGoThroughAGateway) {
  const std::string script = fetching(
      "fetch example.com; fetch evil.test; fetch -H 'Host: evil.test' example.com; fetch 198.51.100.3");
  EXPECT_EQ(in_team(script), "reached\nreached\nreached\nreached\n");
  attach(kOnlyExample);
  EXPECT_EQ(in_team(script), "reached\nrefused\nrefused\nrefused\n");
  EXPECT_THAT(logged("--decision deny"),
              Contains(AllOf(IsEvent("deny", "net.resolve", "evil.test"), OfLayer("attachment:team"))));
  EXPECT_THAT(sh("cordon why --name team connect evil.test:80", kRoot).out, HasSubstr("refused"));
  // Fast Open passes no program that could divert it.
  EXPECT_EQ(in_team(fetching("fetch --tcp-fastopen -H 'Host: evil.test' example.com")), "refused\n");

  restart_daemon();
  EXPECT_EQ(in_team(script), "reached\nrefused\nrefused\nrefused\n");
  must("cordon detach team", kRoot);
  EXPECT_EQ(in_team(script), "reached\nreached\nreached\nreached\n");
  EXPECT_EQ(must("bpftool cgroup show /sys/fs/cgroup/team; ls -d /sys/fs/cgroup/team*", kRoot),
            "/sys/fs/cgroup/team\n");
}

TEST_F(Attachments, ASandboxInsideNeedsItsNamesAllowedByBoth) {
  attach("extends = ['open']\nnetwork.deny = ['evil.test']");
  const std::string script = fetching("fetch example.com; fetch evil.test; fetch example.org");
  must("cat >script <<'END'\n" + script + "\nEND");
  EXPECT_EQ(in_team("sh script"), "reached\nrefused\nreached\n");
  EXPECT_EQ(in_team("cordon run --quiet --net '*' sh script"), "reached\nrefused\nreached\n");
  EXPECT_EQ(in_team("cordon run --quiet --net example.com:80 --net evil.test:80 sh script"),
            "reached\nrefused\nrefused\n");
}

TEST_F(Attachments, OneGatewayDoesNotLeadPastAnotherAttachment) {
  const std::string script = fetching("fetch -4 example.com");
  put("other.toml", "extends = ['open']\nnetwork.deny = ['198.51.100.2']");
  const std::string attach_other = "cordon attach --cgroup /team -p /etc/cordon/other.toml --name other";
  attach(kOnlyExample);
  EXPECT_EQ(in_team(script), "reached\n");
  must(attach_other, kRoot);
  EXPECT_EQ(in_team(script), "refused\n");
  must("cordon detach team", kRoot);
  attach(kOnlyExample);
  EXPECT_EQ(in_team(script), "refused\n");
  EXPECT_THAT(sh("cordon attach --cgroup /team -p /etc/cordon/team.toml", kRoot).err,
              HasSubstr("has host names on this cgroup already"));
}

TEST_F(Attachments, ADeclaredOnesNamesCanChange) {
  const std::string script = fetching("fetch example.com; fetch evil.test");
  for (const std::string name : {"example.com", "evil.test"}) {
    put("attachments.d/team.toml",
        fmt::format("extends = ['open']\nattach.cgroup = '/team'\nnetwork.deny = ['{}']", name));
    must("cordon reload", kRoot);
    EXPECT_EQ(in_team(script), name == "evil.test" ? "reached\nrefused\n" : "refused\nreached\n");
  }
}

}  // namespace
}  // namespace cordon::test
