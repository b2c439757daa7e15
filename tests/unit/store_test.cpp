// The audit store: keeping, trimming and finding.
#include "audit/store.h"

#include "audit/search.h"
#include "audit/store_writer.h"
#include "base/io.h"
#include "scene.h"

namespace cordon {
namespace {

Event refusal(uint32_t owner, const std::string& sandbox, uint64_t seq, std::string target = "/x") {
  return {.time_us = now_us(),
          .sandbox = sandbox,
          .sandbox_id = sandbox + "-id",
          .seq = seq,
          .op = "file.read",
          .target = std::move(target),
          .owner = owner,
          .is_flood = seq > 10'000};
}

std::vector<Event> many(uint32_t owner, const std::string& sandbox, uint64_t first, uint64_t last) {
  std::vector<Event> events;
  for (uint64_t seq = first; seq <= last; seq++) events.push_back(refusal(owner, sandbox, seq));
  return events;
}

class AuditStore : public Scene {
 protected:
  [[nodiscard]] std::string file() const { return root + "/store/audit.db"; }
  [[nodiscard]] Store open() const {
    std::filesystem::create_directories(parent_path(file()));
    return {file(), [](uint32_t owner) { return owner; }};
  }
  [[nodiscard]] std::vector<Event> found(const Filter& filter = {},
                                         std::optional<uint32_t> viewer = std::nullopt) const {
    std::vector<Event> events;
    search_store(file(), filter, viewer, [&events](const std::vector<Event>& page) {
      events.insert(events.end(), page.begin(), page.end());
      return true;
    });
    return events;
  }
  void write(std::vector<Event> events) {
    std::filesystem::create_directories(parent_path(file()));
    writer.write({file(), {}, std::move(events)});
  }

  StoreWriter writer{[](uint32_t owner) { return owner; }};
};

TEST_F(AuditStore, ABatchThatIsSentAgainIsStoredOnce) {
  const std::vector<Event> batch = many(1, "s", 1, 3);
  open().append(batch, {});
  write(batch);
  EXPECT_EQ(found({.sandboxes = {"s"}}), batch);
  write(many(1, "s", 4, 5));
  EXPECT_EQ(found({.sandboxes = {"s"}}).size(), 5);
}

TEST_F(AuditStore, GivesBackEveryByte) {
  const std::string hostile("'\"); DROP TABLE events;--\xff\0\n", 28);
  const Event event{.time_us = 1,
                    .host = "h",
                    .sandbox = "s",
                    .sandbox_id = "i",
                    .seq = 2,
                    .decision = CORDON_DECISION_AUDIT,
                    .op = "exec",
                    .target = hostile,
                    .destination = "007",
                    .name = "n",
                    .argv = {"", "\xfe", "1e3", ""},
                    .layer = "l",
                    .rule = hostile,
                    .reason = CORDON_PROTECTED_NAME,
                    .pid = 3,
                    .ppid = 4,
                    .uid = 5,
                    .exe = "e",
                    .count = 6,
                    .quiet = true,
                    .truncated = true,
                    .parent_exe = "p",
                    .policy = "0123",
                    .total = 7,
                    .owner = UINT32_MAX - 1,
                    .is_attached = true,
                    .is_confined = true,
                    .container = {"id", hostile, "image", "pod", "namespace", "policy"}};
  open().append({&event, 1}, {});
  EXPECT_EQ(found(), std::vector{event});
  EXPECT_EQ(found({.targets = {"'\"); DROP"}}).size(), 1U);
}

TEST_F(AuditStore, EachFilterNarrows) {
  std::vector<Event> events = {refusal(1, "a", 1, "/home/a/.ssh/id"), refusal(2, "b", 2, "/100%_[x]"),
                               refusal(1, "c", 3, "1.2.3.4:443"), notice(kGapOp, "")};
  events[0].time_us = 10;
  events[1].is_attached = true;
  events[2].op = "net.connect";
  events[2].name = "example.com";
  events[2].decision = CORDON_DECISION_ALLOW;
  events[3].owner = kEveryone;
  events[0].container = {"0123456789abcdef", "web", "example.org/agent:2"};
  events[2].container = {"fedcba9876543210", "main", "other", "worker-0", "agents"};
  open().append(events, {});
  const auto numbers = [this](const Filter& filter, std::optional<uint32_t> viewer = std::nullopt) {
    std::string text;
    for (const Event& event : found(filter, viewer)) text += std::to_string(event.seq);
    return text;
  };
  EXPECT_EQ(numbers({}), "1230");
  EXPECT_EQ(numbers({}, 2), "20");
  EXPECT_EQ(numbers({.users = {1}}, 2), "");
  EXPECT_EQ(numbers({.users = {1}}), "13");
  EXPECT_EQ(numbers({.since_us = 11}), "230");
  EXPECT_EQ(numbers({.until_us = 10}), "1");
  EXPECT_EQ(numbers({.sandboxes = {"a", "b-id"}}), "12");
  EXPECT_EQ(numbers({.operations = {"net", "gap"}}), "30");
  EXPECT_EQ(numbers({.operations = {"file.rea"}}), "");
  EXPECT_EQ(numbers({.decisions = {"deny"}}), "12");
  EXPECT_EQ(numbers({.targets = {"%_[x", "example"}}), "23");
  EXPECT_EQ(numbers({.targets = {"*/.ssh/*"}}), "1");
  EXPECT_EQ(numbers({.containers = {"web", "fedcba987654"}}), "13");
  EXPECT_EQ(numbers({.containers = {"0123", "we"}}), "");
  EXPECT_EQ(numbers({.images = {"agent:2"}}), "1");
  EXPECT_EQ(numbers({.pods = {"worker-0"}, .namespaces = {"agents"}}), "3");
  EXPECT_EQ(numbers({.pods = {"worker-0"}, .namespaces = {"other"}}), "");
  EXPECT_EQ(numbers({.only_unconfined = true}), "2");
  EXPECT_EQ(numbers({.decisions = {"deny"}, .last = 1}), "2");
  EXPECT_EQ(numbers({.last = 9}), "1230");
}

TEST_F(AuditStore, AFloodPushesOutOnlyItself) {
  const Retention retention{.max_bytes = 8 << 20, .max_user_bytes = 3 << 20};
  Store store = open();
  store.append(many(1, "neighbour", 1, 500), retention);
  store.append(many(2, "earlier", 1, 500), retention);
  for (uint64_t batch = 0; batch < 10; batch++)
    store.append(many(2, "flood", batch * 10'000 + 1, (batch + 1) * 10'000), retention);
  EXPECT_EQ(found({.users = {1}}).size(), 500U);
  EXPECT_EQ(found({.sandboxes = {"earlier"}}).size(), 500U);
  const std::vector<Event> flood = found({.sandboxes = {"flood"}});
  EXPECT_EQ(flood.size() + store.removed(), 100'000U);
  EXPECT_EQ(flood.front().seq, 1U);
  EXPECT_EQ(flood.back().seq, 100'000U);
  for (uint32_t user = 3; user < 8; user++) store.append(many(user, "others", 1, 30'000), retention);
  EXPECT_EQ(found({.users = {1}}).size(), 500U);
  store.expire(retention, now_us());
  EXPECT_LE(store.bytes(), retention.max_bytes);
  const Database database(file(), Database::Access::kRead);
  EXPECT_EQ(database.number("SELECT sum(bytes) FROM events"), store.bytes());
  EXPECT_LT(database.number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
            retention.max_bytes * 6 / 5);
}

TEST_F(AuditStore, OldEventsGo) {
  std::vector<Event> events = many(1, "a", 1, 2);
  events[0].time_us -= std::chrono::microseconds(std::chrono::days(91)).count();
  Store store = open();
  store.append(events, {});
  const uint64_t before = store.bytes();
  store.expire({}, now_us());
  EXPECT_EQ(found(), std::vector{events[1]});
  EXPECT_EQ(store.bytes(), before / 2);
}

TEST_F(AuditStore, AnUncleanStopIsAGapAndAnEndSettlesTheCount) {
  open().append(many(1, "a", 1, 3), {});
  Event end = refusal(1, "a", 3);
  end.op = kEndOp;
  end.count = 0;
  end.total = 10;
  {
    Store store = open();
    store.append({&end, 1}, {});
    store.close();
  }
  static_cast<void>(open());
  EXPECT_EQ(found({.operations = {"gap"}}, 7).size(), 1U);
  EXPECT_EQ(found({.operations = {"lost"}}, 1).at(0).count, 7U);
}

TEST_F(AuditStore, OneWithoutTheContainersColumnsIsReadAndExtended) {
  std::vector<Event> events = many(1, "a", 1, 3);
  open().append(events, {});
  for (const char* column : {"container_id", "container", "image", "pod", "namespace", "container_policy"})
    Database(file(), Database::Access::kWrite)
        .execute(std::string("ALTER TABLE events DROP COLUMN ") + column);
  EXPECT_EQ(found({.sandboxes = {"a"}}), events);
  EXPECT_TRUE(found({.pods = {"pod"}}).empty());
  events.emplace_back(refusal(1, "a", 4)).container = {"id", "name", "image", "pod", "namespace", "policy"};
  open().append({&events.back(), 1}, {});
  EXPECT_EQ(found({.sandboxes = {"a"}}), events);
}

TEST_F(AuditStore, ALaterVersionIsLeftAlone) {
  open().append(many(1, "a", 1, 3), {});
  Database(file(), Database::Access::kWrite).execute("PRAGMA user_version = 2");
  const std::string before = read_file(file());
  EXPECT_TRUE(holds(failure_of([this] { static_cast<void>(open()); }), "has version 2"));
  EXPECT_EQ(read_file(file()), before);
}

TEST_F(AuditStore, OneThatIsRemovedIsMadeAgainWithAGap) {
  for (const auto& endings : {std::vector{"", "-wal", "-shm"}, {""}}) {
    write(many(1, "before", 1, 3));
    for (const char* ending : endings) std::filesystem::remove(file() + ending);
    write(many(1, "after", 1, 3));
    EXPECT_EQ(found({.sandboxes = {"after"}}).size(), 3U);
    EXPECT_TRUE(holds(found({.operations = {"gap"}}).at(0).rule, "was removed"));
  }
}

TEST_F(AuditStore, ADamagedOneIsSetAside) {
  put(file(), std::string(5000, 'x'));
  const std::string said = failure_of([this] { write(many(1, "a", 1, 1)); });
  write(many(1, "a", 1, 1));
  EXPECT_EQ(found({.sandboxes = {"a"}}).size(), 1U);
  const size_t start = said.find(file());
  EXPECT_EQ(read_file(said.substr(start, said.find(' ', start) - start)), std::string(5000, 'x'));
}

}  // namespace
}  // namespace cordon
