#include "events/grants.h"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "protocol/event_queue.h"

namespace cordon {
namespace {

std::string offered(Event refusal, bool is_folder = false) {
  if (refusal.reason == CORDON_ALLOWED) refusal.reason = CORDON_NO_GRANT;
  return fmt::format("{}", fmt::join(grant_for(refusal, is_folder, "/home/u/src/app", {"/home/u"}), " "));
}

std::string to_read(const std::string& path) { return offered({.op = "file.read", .target = path}); }

TEST(Grants, CoverAFilesNeighbours) {
  EXPECT_EQ(to_read("/home/u/src/lib/a.h"), "--read /home/u/src/lib");
  EXPECT_EQ(to_read("/srv/a*b/c"), R"(--read /srv/a\*b)");
  EXPECT_EQ(offered({.op = "file.read", .target = "/home/u/src/lib/sub"}, true),
            "--read /home/u/src/lib/sub");
  EXPECT_EQ(offered({.op = "file.remove", .target = "/tmp/build/a", .reason = CORDON_NOT_OWN}),
            "--write /tmp/build");
}

TEST(Grants, NameTheFileAloneWhereItsFolderHoldsMuchElse) {
  for (const char* path :
       {"/home/u/notes", "/home/u/src/notes", "/home/u/Documents/tax.pdf", "/home/u/.config/a", "/home/v/a",
        "/tmp/a", "/mnt/c/a", "/dev/dri/card0", "/run/user/1000/a", "/var/log/a"})
    EXPECT_EQ(to_read(path), std::string("--read ") + path);
  EXPECT_EQ(offered({.op = "file.write", .target = "/home/u/lib/x/.envrc", .reason = CORDON_PROTECTED_NAME}),
            "--write /home/u/lib/x/.envrc");
  EXPECT_EQ(offered({.op = "file.rename", .target = "/home/u/a.tmp", .destination = "/home/u/a"}),
            "--write /home/u/a.tmp --write /home/u/a");
}

TEST(Grants, NoneLiftsADenialOrGivesAwayTheHost) {
  EXPECT_EQ(offered({.op = "file.read", .target = "/home/u/.ssh/id", .reason = CORDON_DENIED}), "");
  EXPECT_EQ(offered({.op = "file.read", .target = "/home/u/lib/a", .quiet = true}), "");
  EXPECT_EQ(offered({.op = "file.read", .target = ".../a/b", .truncated = true}), "");
  EXPECT_EQ(offered({.op = "file.write", .target = "/etc/sudoers.d/a"}), "");
  EXPECT_EQ(offered({.op = "unix.connect", .target = "/run/docker.sock"}), "");
  EXPECT_EQ(offered({.op = "net.connect", .target = "169.254.169.254:80"}), "");
  EXPECT_EQ(offered({.op = "unix.connect", .target = "/run/app/app.sock"}), "--unix /run/app/app.sock");
}

TEST(Grants, AQuestionGetsThroughAFullQueue) {
  EventQueue queue(10000);
  for (int count = 0; count < 1000; count++)
    queue.push({.sandbox_id = std::to_string(count % 3), .op = "file.read"});
  queue.push({.sandbox_id = "0", .decision = CORDON_DECISION_ASK, .op = "file.read"});
  const std::vector<Event> events = queue.take();
  EXPECT_EQ(std::ranges::count_if(events, &Event::is_question), 1);
  EXPECT_LT(events.size(), 100U);
}

}  // namespace
}  // namespace cordon
