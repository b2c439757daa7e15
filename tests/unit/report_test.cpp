// The page of `cordon report`: it tells the truth, says what it leaves out, and no name in it becomes markup.
#include "report/report.h"

#include <fmt/ranges.h>
#include <malloc.h>

#include <set>

#include "scene.h"

namespace cordon {
namespace {

constexpr int64_t kStart = 1767323045000000;
constexpr int64_t kSecond = 1'000'000;
constexpr auto kDeny = CORDON_DECISION_DENY;
constexpr auto kAudit = CORDON_DECISION_AUDIT;
constexpr auto kAllow = CORDON_DECISION_ALLOW;

Event decided(cordon_decision decision, cordon_op op, const std::string& target, uint64_t count = 1) {
  return {.time_us = kStart,
          .host = "ws1",
          .sandbox = "agent",
          .sandbox_id = "f00",
          .decision = decision,
          .op = std::string(kOpNames.at(op)),
          .target = target,
          .layer = "run",
          .rule = "p.toml:7",
          .pid = 41,
          .ppid = 40,
          .exe = "/bin/cat",
          .count = count};
}

Event notice_at(std::string_view op, int64_t second = 0, const std::string& policy = "") {
  return {.time_us = kStart + second * kSecond,
          .sandbox = "agent",
          .sandbox_id = "f00",
          .op = std::string(op),
          .count = 0,
          .policy = policy};
}

Event by(Event event, int64_t second, uint32_t pid, uint32_t ppid, const std::string& exe) {
  event.time_us = kStart + second * kSecond;
  event.pid = pid;
  event.ppid = ppid;
  event.exe = exe;
  return event;
}

Event exec(int64_t second, uint32_t pid, uint32_t ppid, const std::string& exe) {
  return by(decided(kAllow, CORDON_OP_EXEC, exe), second, pid, ppid, exe);
}

Event refusal(int64_t second, uint32_t pid, uint32_t ppid, const std::string& exe) {
  return by(decided(kDeny, CORDON_OP_READ, "/key"), second, pid, ppid, exe);
}

std::string page_of(const std::vector<Event>& events, const std::string& filters = "") {
  Report report;
  for (const Event& event : events) report.add(event);
  return report.html(filters);
}

std::vector<std::string> all_between(const std::string& text, const std::string& start,
                                     const std::string& end) {
  std::vector<std::string> pieces;
  for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at)) {
    at += start.size();
    pieces.push_back(text.substr(at, text.find(end, at) - at));
  }
  return pieces;
}

std::string section(const std::string& page, const std::string& id) {
  return all_between(page, fmt::format("<section id=\"{}\">", id), "</section>").at(0);
}

// "DEPTH PROGRAM" for each row, and "!" if it has refusals.
std::string outline(const std::vector<Event>& events) {
  std::vector<std::string> rows;
  for (const std::string& row : all_between(section(page_of(events), "processes"), "--depth:", "\n")) {
    rows.push_back(fmt::format("{} {}{}", std::stoi(row), all_between(row, "<b>", "</b>").at(0),
                               holds(row, " refused<") ? "!" : ""));
  }
  return fmt::to_string(fmt::join(rows, ", "));
}

std::vector<Event> with_every_text(const std::string& text) {
  std::vector<std::string_view> ops = {kLimitOp, kLostOp, text};
  ops.insert(ops.end(), kOpNames.begin(), kOpNames.end());
  ops.insert(ops.end(), kNoticeOps.begin(), kNoticeOps.end());
  std::vector<Event> events;
  for (const std::string_view op : ops) {
    for (const auto decision : {kDeny, kAudit, kAllow}) {
      Event event{.decision = decision, .op = std::string(op), .argv = {text, text}, .pid = 2, .ppid = 1};
      event.host = event.sandbox = event.sandbox_id = event.layer = event.rule = event.policy = text;
      event.target = event.exe = event.parent_exe = fmt::format("/{0}/{0}", text);
      event.destination = event.name = text;
      events.push_back(event);
      event.quiet = true;
      events.push_back(event);
    }
  }
  return events;
}

TEST(Report, NoNameAddsMarkupOrControlCharacters) {
  const auto tags_of = [](const std::string& text) {
    const std::vector<std::string> tags = all_between(page_of(with_every_text(text), text), "<", ">");
    return std::set(tags.begin(), tags.end());
  };
  for (const std::string text : {"<script>alert(1)<\\script>", "\"><img src=x onerror='y'>", "<!--", "&lt;{}",
                                 "\x1b[2J\r\x7f", "\u202egpj\u202c", "\xe8<\xff"}) {
    EXPECT_EQ(tags_of(text), tags_of("plain")) << printable(text);
    for (const std::string& line : split(page_of(with_every_text(text), text), '\n'))
      EXPECT_EQ(printable(line), line);
  }
  EXPECT_TRUE(holds(page_of({decided(kDeny, CORDON_OP_READ, "<a>&\n\u202e\u202c")}),
                    R"(&#60;a&#62;&#38;\n\u202e\u202c)"));
}

TEST(Report, ThePageNeedsNothingElse) {
  const std::string page = page_of(with_every_text("x"));
  EXPECT_TRUE(holds(page, R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none';)"));
  for (const char* loader : {"<script", "<link", "src=", "url(", "@import"})
    EXPECT_FALSE(holds(page, loader));
  for (const std::string& link : all_between(page, "href=\"", "\"")) {
    EXPECT_TRUE(holds(page, fmt::format("id=\"{}\"", link.substr(1))));
  }
}

TEST(Report, EmptySectionsSayHowToRecord) {
  const std::string page = page_of({}, "--since 1h");
  EXPECT_TRUE(holds(page, "No events match"));
  EXPECT_TRUE(holds(page, "--since 1h"));
  EXPECT_TRUE(holds(page, "no hosts recorded"));
  EXPECT_FALSE(holds(page, "<aside>"));
  EXPECT_TRUE(holds(section(page, "processes"), R"(record = ["exec"])"));
  EXPECT_TRUE(holds(section(page, "hosts"), R"(record = ["net.connect"])"));
  EXPECT_TRUE(holds(section(page, "files"), R"(record = ["file.write PATH"])"));
  EXPECT_FALSE(holds(page_of(with_every_text("x")), "record = "));
}

TEST(Report, RefusalsAreRankedAndToldApartFromAuditsAndRoutine) {
  Event routine = decided(kDeny, CORDON_OP_INSPECT, "/proc/1", 500);
  routine.quiet = true;
  const std::string page = page_of(
      {decided(kDeny, CORDON_OP_READ, "/rare"), decided(kDeny, CORDON_OP_READ, "/often", 1000),
       decided(kAudit, CORDON_OP_READ, "/audited", 7), routine, decided(kAllow, CORDON_OP_READ, "/allowed")});
  EXPECT_TRUE(holds(page, "<b>1,001</b>refused"));
  EXPECT_TRUE(holds(page, "<b>7</b>audit only"));
  const std::string refusals = section(page, "refusals");
  EXPECT_EQ(all_between(refusals, "<code>", "<"),
            (std::vector<std::string>{"/often", "/rare", "/audited", "/proc/1"}));
  EXPECT_TRUE(holds(refusals, "7 audit only"));
  EXPECT_TRUE(holds(refusals, "500 routine"));
}

TEST(Report, ARefusedHostWasNotContacted) {
  std::vector<Event> events = {decided(kDeny, CORDON_OP_CONNECT, "192.0.2.9:22"),
                               decided(kAudit, CORDON_OP_CONNECT, "udp://192.0.2.8:53")};
  for (const char* address : {"192.0.2.1:443", "[2001:db8::1]:443"}) {
    events.emplace_back(decided(kAllow, CORDON_OP_CONNECT, address)).name = "example.com";
  }
  const std::string page = page_of(events);
  EXPECT_TRUE(holds(page, "<b>2</b>hosts contacted"));
  const std::vector<std::string> tables = all_between(section(page, "hosts"), "<table", "</table>");
  EXPECT_EQ(all_between(tables.at(0), "<code>", "<"),
            (std::vector<std::string>{"example.com:443", "udp://192.0.2.8:53"}));
  EXPECT_EQ(all_between(tables.at(1), "<code>", "<"), std::vector<std::string>{"192.0.2.9:22"});
}

TEST(Report, FilesWrittenAreThoseThatChanged) {
  std::vector<Event> events = {decided(kDeny, CORDON_OP_WRITE, "/d/refused"),
                               decided(kAllow, CORDON_OP_READ, "/d/read"),
                               decided(kAudit, CORDON_OP_WRITE, "/d/audited")};
  events.emplace_back(decided(kAllow, CORDON_OP_RENAME, "/d/old")).destination = "/d/new";
  events.emplace_back(decided(kAllow, CORDON_OP_LINK, "/d/source")).destination = "/d/link";
  EXPECT_EQ(all_between(section(page_of(events), "files"), "<code>", "<"),
            (std::vector<std::string>{"/d/", "audited", "link", "new", "old"}));
}

TEST(Report, AProtectedFileShowsAmongManyOthers) {
  std::vector<Event> events;
  events.emplace_back(decided(kAllow, CORDON_OP_CREATE, "/a/b/.git/hooks/pre-push")).reason =
      CORDON_OWN_PROTECTED;
  for (int index = 0; index < 100; index++)
    events.push_back(decided(kAllow, CORDON_OP_WRITE, fmt::format("/{}/x", index), 9));
  const std::string files = section(page_of(events), "files");
  EXPECT_TRUE(holds(files, "pre-push"));
  EXPECT_TRUE(holds(files, "Left out: 71 files."));
}

TEST(Report, LossesAndProblemsComeFirst) {
  Event gap = notice_at(kGapOp);
  gap.rule = "nothing was stored for 5 min";
  Event proven = notice_at(kHeartbeatOp);
  proven.is_proven = true;
  EXPECT_FALSE(holds(page_of({proven}), "<aside>"));
  const std::string page =
      page_of({lost_event(gap, 12), gap, notice_at(kHeartbeatOp), notice_at(kProblemOp)});
  const std::string warnings = all_between(page, "<aside>", "</aside>").at(0);
  for (const char* part : {"12 events lost, 1 gap", "stored for 5 min", "not proven", "Policy error"}) {
    EXPECT_TRUE(holds(warnings, part));
  }
  EXPECT_TRUE(holds(page, "<b>0</b>refused"));
}

TEST(Report, ASandboxShowsItsCommandAndPolicies) {
  Event start = notice_at(kStartOp, 0, "aaaa");
  start.argv = {"make", "a b"};
  Event end = notice_at(kEndOp, 90, "bbbb");
  end.total = 5;
  Event outside = decided(kAudit, CORDON_OP_READ, "/key", 2);
  outside.is_attached = true;
  const std::string sandboxes =
      section(page_of({end, notice_at(kChangeOp, 5, "bbbb"), outside, start}), "sandboxes");
  for (const char* part : {"make &#39;a b&#39;", "Policy</dt><dd><code>aaaa", "Changed to</dt><dd><code>bbbb",
                           "1 min 30 s", "2 of its 5 events", "2 events came from outside"}) {
    EXPECT_TRUE(holds(sandboxes, part));
  }
}

TEST(Report, TheTimelineKeepsItsCountsAsItWidens) {
  std::vector<Event> events;
  events.reserve(1000);
  for (int second = 0; second < 1000; second++) events.push_back(refusal(second * 7 % 1000, 2, 1, "/x"));
  const std::string timeline = section(page_of(events), "timeline");
  int total = 0;
  for (const std::string& bar : all_between(timeline, ": ", "</title>")) total += std::stoi(bar);
  EXPECT_EQ(total, 1000);
  EXPECT_TRUE(holds(timeline, "A bar is 10 s."));
}

TEST(Report, AbsurdTimesAndCountsAreHeldInRange) {
  std::vector<Event> events(2, decided(kDeny, CORDON_OP_READ, "/key", UINT64_MAX));
  events[0].time_us = INT64_MIN;
  events[1].time_us = INT64_MAX;
  EXPECT_TRUE(holds(page_of(events), "1970-01-01 00:00:00 to 9999-12-31"));
  EXPECT_TRUE(holds(page_of(events), "<b>18,446,744,073,709,551,615</b>refused"));
}

TEST(Report, TheTreeFollowsExecsAndReusedPidsInAnyOrder) {
  std::vector<Event> events = {exec(0, 10, 1, "/sh"),   exec(1, 11, 10, "/env"),   exec(2, 11, 10, "/make"),
                               exec(3, 12, 11, "/cc"),  refusal(4, 12, 11, "/cc"), exec(5, 12, 10, "/git"),
                               exec(6, 13, 12, "/ssh"), refusal(7, 14, 10, "/sh")};
  const std::string expected = "0 sh, 1 env, 2 make, 3 cc!, 1 git, 2 ssh, 1 sh!";
  EXPECT_EQ(outline(events), expected);
  std::ranges::reverse(events);
  EXPECT_EQ(outline(events), expected);
}

TEST(Report, AParentNeedsNoEventOfItsOwn) {
  std::vector<Event> events = {exec(0, 10, 1, "/earlier"), exec(1, 11, 10, "/a"), exec(2, 12, 10, "/b")};
  events[1].parent_exe = events[2].parent_exe = "/subshell";
  EXPECT_EQ(outline(events), "0 earlier, 0 subshell, 1 a, 1 b");
  EXPECT_EQ(outline({refusal(0, 11, 10, "/child"), refusal(1, 10, 1, "/parent")}), "0 parent!, 1 child!");
}

TEST(Report, SandboxesDoNotShareProcessesAndARefusedExecStartsNone) {
  std::vector<Event> events = {exec(0, 10, 1, "/sh"), exec(2, 11, 10, "/other"),
                               by(decided(kDeny, CORDON_OP_EXEC, "/ssh"), 1, 10, 1, "/sh")};
  events[1].sandbox_id = "ba7";
  EXPECT_EQ(outline(events), "0 sh!, 0 other");
}

TEST(Report, CyclicAndDeepChainsEnd) {
  EXPECT_EQ(outline({exec(0, 1, 2, "/a"), exec(0, 2, 1, "/b"), exec(1, 3, 3, "/self")}), "0 a, 1 b, 0 self");
  std::vector<Event> chain;
  for (uint32_t pid = 2; pid < 20'002; pid++) chain.push_back(exec(pid, pid, pid - 1, "/sh"));
  EXPECT_TRUE(holds(section(page_of(chain), "processes"), "Left out: 19,800 processes."));
}

size_t heap_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

TEST(Report, AFloodIsBoundedAndHidesNoLateRefusal) {
  Report report;
  const auto flood = [&report](uint32_t first, uint32_t last) {
    for (uint32_t index = first; index < last; index++) {
      Event event =
          decided(index % 3 == 0 ? kDeny : kAllow, index % 2 == 0 ? CORDON_OP_WRITE : CORDON_OP_CONNECT,
                  fmt::format("/{}/x", index));
      event.sandbox_id = std::to_string(index);
      event.time_us += index * kSecond;
      report.add(event);
    }
  };
  const size_t before = heap_in_use();
  flood(0, 100'000);
  const size_t when_full = heap_in_use() - before;
  flood(100'000, 300'000);
  EXPECT_LE(heap_in_use() - before, when_full * 3 / 2);
  report.add(decided(kDeny, CORDON_OP_READ, "/late", 2));
  const std::string page = report.html("");
  EXPECT_LT(page.size(), 200'000U);
  EXPECT_TRUE(holds(page, "<b>100,002</b>refused"));
  EXPECT_TRUE(holds(section(page, "refusals"), "/late"));
  for (const char* id : {"sandboxes", "timeline", "refusals", "hosts", "files", "processes"}) {
    EXPECT_TRUE(holds(section(page, id), "Left out: ")) << id;
  }
}

TEST(Report, ASubjectThatRepeatsAfterAFloodIsCountedWhole) {
  reporting::Tally tally(10);
  for (int index = 0; index < 1000; index++)
    tally.add(decided(kDeny, CORDON_OP_READ, "/flood"), std::to_string(index));
  ASSERT_TRUE(tally.has_forgotten());
  Event first = decided(kDeny, CORDON_OP_WRITE, "/one");
  Event later = decided(kDeny, CORDON_OP_READ, "/other");
  first.time_us += kSecond;
  later.time_us += 2 * kSecond;
  for (const Event& event : {first, later, later}) tally.add(event, "repeated");
  const reporting::Tally::Row& row = *tally.ranked().front();
  EXPECT_EQ(row.subject, "repeated");
  EXPECT_EQ(row.counts.refused, 3U);
  EXPECT_EQ(row.period.first_us, first.time_us);
  EXPECT_EQ(row.ops, 1U << CORDON_OP_READ | 1U << CORDON_OP_WRITE);
  EXPECT_TRUE(row.has_other_targets);
  EXPECT_FALSE(row.has_other_programs);

  tally.add(later, "important", "", 1);
  EXPECT_EQ(tally.ranked().front()->subject, "important");
}

TEST(Report, ALongNameKeepsBothEndsAndWholeCharacters) {
  const std::string name = fmt::format("/{}.pem", fmt::join(std::vector<std::string>(2000, "資"), ""));
  const std::string shown =
      all_between(page_of({decided(kDeny, CORDON_OP_READ, name)}), "<code>/", "<").at(0);
  EXPECT_TRUE(shown.ends_with("資.pem") && shown.size() < 400) << shown;
  EXPECT_TRUE(holds(shown, "資 […] 資"));
}

}  // namespace
}  // namespace cordon
