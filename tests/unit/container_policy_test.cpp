// What a container's policy may hold, and how its paths are read.
#include "policy/load/container_policy.h"

#include "base/volumes.h"
#include "launch/containers/container_volumes.h"
#include "scene.h"

namespace cordon {
namespace {

class ContainerPolicies : public Scene {
 protected:
  [[nodiscard]] WrittenPolicy read(const std::string& text) const {
    put(root + "/p.toml", text.starts_with("extends") ? text : "extends = ['container-offline']\n" + text);
    return read_container_policy({root + "/p.toml"});
  }

  [[nodiscard]] Policy resolved(const std::string& text) const {
    return resolve_container_policy(read(text), container_context(image(), "/srv/bot"), {});
  }

  [[nodiscard]] std::string image() const { return root + "/image"; }
};

TEST_F(ContainerPolicies, WhatAContainerCouldSteerIsAnError) {
  struct Case {
    const char* wrong;
    const char* right;
    const char* cause;
  };
  for (const Case& each : std::vector<Case>{
           {"files.deny = ['secrets']", "files.deny = ['/secrets']", "its own working directory"},
           {"files.write = ['~/x']", "files.deny = ['~/x']", "its own working directory"},
           {"files.deny = ['${DATA}/x']", "extends = ['credentials']", "its own variables"},
           {"limits.pids = 5", "audit.only = true", "its engine's"},
           {"files.screen = ['/work']", "files.protect = ['.git/hooks']", "cannot have this key"},
           {"secrets = [{ env = 'KEY', hosts = ['example.com'] }]",
            "secrets = [{ env = 'KEY', hosts = ['example.com'], from = { file = '/key' } }]", "no caller"},
           {"extends = ['container']\nnetwork.allow = ['example.com']",
            "extends = ['container']\nnetwork.deny = ['example.com']", "allows every host already"}}) {
    const std::string failure = failure_of([&] { static_cast<void>(read(each.wrong)); });
    EXPECT_TRUE(holds(failure, each.cause)) << each.wrong;
    EXPECT_TRUE(holds(failure, "p.toml:2"));
    EXPECT_EQ(failure_of([&] { static_cast<void>(read(each.right)); }), "");
  }
}

TEST_F(ContainerPolicies, OneForSomeNamespacesAdmitsNoOtherContainer) {
  const WrittenPolicy policy = read("container.namespaces = ['agents', 'team-*']");
  const auto refusal = [&policy](const char* name) {
    return failure_of([&] { require_namespace(policy, name); });
  };
  EXPECT_EQ(refusal("agents") + refusal("team-a"), "");
  EXPECT_TRUE(holds(refusal("agents-2"), "not for the namespace agents-2"));
  EXPECT_TRUE(holds(refusal(""), "only for pods"));
}

TEST_F(ContainerPolicies, ADeniedHomeIsEveryHome) {
  expect_rights(resolved("files.deny = ['~/.ssh']"),
                {"-- /root/.ssh/id", "-- /srv/bot/.ssh/id", "-- /home/node/.ssh/id", "rw /srv/bot/notes"});
}

TEST_F(ContainerPolicies, OnlyADenialFollowsTheImagesLinks) {
  link(image() + "/var/run", "/run");
  link(image() + "/out", "/private/inner");
  link(image() + "/loop", "loop");
  expect_rights(resolved("files.deny = ['/var/run/token', '/private', '/loop/x']\nfiles.write = ['/out']"),
                {"-- /run/token", "-- /private/inner/note", "rw /run/other"});
}

TEST_F(ContainerPolicies, AChainOfLinksAddsFewRules) {
  const size_t plain = resolved("files.deny = ['/0/key']").rules.size();
  for (int step = 0; step < 30; step++)
    link(image() + "/" + std::to_string(step), "/" + std::to_string(step + 1));
  const Policy policy = resolved("files.deny = ['/0/key']");
  EXPECT_EQ(policy.rules.size(), plain + 5);
  expect_rights(policy, {"-- /30/key"});
}

TEST_F(ContainerPolicies, AVolumeMayMoveOnlyByADistributionsLinks) {
  const Policy policy = resolved("files.deny = ['/data/key']");
  for (const char* place : {"/run/a", "/run/lock/a", "/usr/lib/a", "/usr/share/zoneinfo/UTC", "/tmp/a"})
    put(image() + place, "");
  for (const auto& [name, target] :
       std::map<std::string, std::string>{{"/var/run", "../run"},
                                          {"/var/lock", "/run/lock"},
                                          {"/lib", "usr/lib"},
                                          {"/etc/localtime", "/usr/share/zoneinfo/UTC"},
                                          {"/data", "/tmp"},
                                          {"/bin", "/tmp"}})
    link(image() + name, target);
  const auto refusal = [&](const std::string& destination, const std::string& place) {
    return failure_of([&] { require_volumes_in_place(policy, {{destination, image() + place}}, image()); });
  };
  EXPECT_EQ(refusal("/tmp/a", "/tmp/a") + refusal("/var/run/a", "/run/a") +
                refusal("/var/lock/a", "/run/lock/a") + refusal("/lib/a", "/usr/lib/a") +
                refusal("/etc/localtime", "/usr/share/zoneinfo/UTC"),
            "");
  for (const char* moved : {"/data/a", "/bin/a", "/run/a"})
    EXPECT_TRUE(holds(refusal(moved, "/tmp/a"), "is not at that path"));
}

TEST(ContainerMounts, AVolumesFilesHaveTheHostsNamesTooAndTheImagesDoNot) {
  const MountTable table = MountTable::parse(
      with_hosts_mounts("1 0 0:40 / / rw - overlay o rw\n2 1 8:1 /srv/data /work rw - ext4 d rw\n"
                        "3 1 0:41 / /dev rw - tmpfs t rw\n4 1 0:41 /null /proc/keys rw - tmpfs t rw\n",
                        "7 0 8:1 / /disk rw - ext4 d rw\n8 7 0:40 / /merged rw - overlay o rw\n"));
  EXPECT_EQ(table.aliases_of("/work/x"), (std::vector<std::string>{"/work/x", "/disk/srv/data/x"}));
  EXPECT_EQ(table.aliases_of("/etc/x"), std::vector<std::string>{"/etc/x"});
  EXPECT_EQ(table.aliases_of("/dev/null"), std::vector<std::string>{"/dev/null"});
}

TEST(ContainerNames, OnlyAClustersServicesCompleteADottedName) {
  const ResolverSettings pod{
      .search_domains = {"agents.svc.cluster.local", "svc.cluster.local", "corp.example"}};
  EXPECT_TRUE(pod.may_complete("web", "web.corp.example"));
  EXPECT_TRUE(pod.may_complete("web.agents", "web.agents.svc.cluster.local"));
  EXPECT_FALSE(pod.may_complete("example.com", "example.com.corp.example"));
  EXPECT_FALSE(pod.may_complete("api.example.com", "api.example.com.svc.cluster.local"));
  EXPECT_FALSE(
      ResolverSettings{.search_domains = {"a.corp.example"}}.may_complete("x.y", "x.y.corp.example"));
}

}  // namespace
}  // namespace cordon
