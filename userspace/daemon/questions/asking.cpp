#include "daemon/questions/asking.h"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <thread>

#include "base/paths.h"
#include "base/text.h"
#include "daemon/questions/answers.h"
#include "daemon/questions/hold.h"
#include "daemon/sandbox/changes.h"
#include "daemon/sandbox/start.h"
#include "kernel/log.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;
using Clock = Questions::Clock;
using Waiter = Questions::Waiter;

constexpr auto kTimeToAnswer = 2min;
constexpr auto kSilenceAfterTimeout = 10min;

// One program's flood must leave room for another's question.
struct Shares {
  ptrdiff_t program;
  size_t sandbox;

  [[nodiscard]] bool have_room(const auto& taken, const std::string& exe, const auto& exe_of) const {
    return taken.size() < sandbox && std::ranges::count(taken, exe, exe_of) < program;
  }
};
constexpr Shares kWaiters{64, 256};
constexpr Shares kOpen{3, 12};
constexpr Shares kUnansweredInAMinute{10, 60};

Questions::Key key_of(const WaitingCall& call) {
  return std::hash<std::string>()(fmt::format("{}", fmt::join(call.event.grant, " ")));
}

bool may_be_asked(const Questions& questions, const Event& event, Questions::Key key) {
  const auto settled = questions.settled.find(key);
  if (!questions.is_heard || (settled != questions.settled.end() && Clock::now() < settled->second.until))
    return false;
  return questions.open.contains(key) ||
         kUnansweredInAMinute.have_room(questions.unanswered, event.exe,
                                        [](const auto& one) { return one.second; });
}

// While the user thinks, a worker makes the table and keeps it.
void compile_ahead(Daemon& daemon, Sandbox& sandbox, const std::vector<std::string>& grant) {
  std::future<void>& last = sandbox.questions.compiling;
  if (last.valid() && last.wait_for(0s) != std::future_status::ready) return;
  CompileRequest request{
      .rules = sandbox.revision()->rules, .table = table_request_for(daemon, sandbox), .grant = grant};
  // If it fails, so will the answer, which says why.
  std::packaged_task<void()> task([&daemon, owner = sandbox.quota_owner, request = std::move(request)] {
    daemon.workers.compile(owner, request);
  });
  last = task.get_future();
  std::thread(std::move(task)).detach();
}

// If there is no room, its call tries again each time that it is heard of.
void open_question(Daemon& daemon, Sandbox& sandbox, Event event, Questions::Key key) {
  Questions& questions = sandbox.questions;
  if (questions.open.contains(key) ||
      !kOpen.have_room(questions.open, event.exe, [](const auto& one) { return one.second.event.exe; }))
    return;
  event.decision = CORDON_DECISION_ASK;
  event.time_us = now_us();
  event.count = 1;
  // Spelled out here, so that no worker can show one rule and add another.
  event.rule = event.grant.empty() ? "this change alone" : fmt::format("{}", fmt::join(event.grant, " "));
  const Event& asked = (questions.open[key] = {daemon.dispatcher.report(sandbox, std::move(event)),
                                               Clock::now() + kTimeToAnswer})
                           .event;
  if (!asked.grant.empty() && !is_about_network(asked) && !asked.is(CORDON_OP_REQUEST))
    compile_ahead(daemon, sandbox, asked.grant);
}

bool awaits_vetting(const Daemon& daemon, Sandbox& sandbox, Waiter& waiter) {
  const auto& [call, event] = waiter.call;
  if (call.change != CORDON_CHANGE_UNVETTED || sandbox.is_container()) return false;
  if (std::memcmp(&call.file, &waiter.last_sent, sizeof(call.file)) != 0) {
    waiter.key = 0;
    waiter.copy.reset();
    const SandboxPtr innermost = innermost_sandbox_around(
        daemon, join_path(daemon.cgroup_root, cgroup_of_thread(static_cast<pid_t>(call.thread))));
    // One at a time, or a file that keeps changing would leave the launcher far behind.
    if (innermost && !waiter.is_with_launcher && sandbox.errands.size() < kMaxErrands) {
      waiter.is_with_launcher = true;
      waiter.last_sent = call.file;
      sandbox.errands.push(VetRequest{call.thread, call.file, call.folder, event.target, event.destination,
                                      event.rule, innermost->record.info.id});
    }
  }
  return waiter.key == 0 || waiter.copy;
}

bool try_to_hold(Daemon& daemon, const Sandbox& sandbox, Waiter& waiter, std::chrono::milliseconds time) try {
  waiter.hold = hold_thread(static_cast<pid_t>(waiter.call.waiter.thread),
                            sandbox.record.info.cgroup.substr(daemon.cgroup_root.size()), time,
                            daemon.hold_quota.take(sandbox.quota_owner, 1));
  return true;
} catch (const Error&) {
  return false;
}

void take_up(Daemon& daemon, Sandbox& sandbox, WaitingCall call) {
  Questions& questions = sandbox.questions;
  const cordon_waiter heard = call.waiter;
  if (heard.thread == 0) {
    if (!call.event.grant.empty() && may_be_asked(questions, call.event, key_of(call)))
      open_question(daemon, sandbox, call.event, key_of(call));
    return;
  }
  if (!daemon.waits.is(heard, CORDON_WAITING)) return;
  const bool has_room = questions.waiters.contains(heard.thread) ||
                        kWaiters.have_room(questions.waiters, call.event.exe,
                                           [](const auto& one) { return one.second.call.event.exe; });
  if (!has_room) return daemon.waits.answer(heard, CORDON_TURNED_DOWN);

  Waiter& waiter = questions.waiters[heard.thread];
  if (waiter.call.waiter.call != heard.call) waiter = {.since = Clock::now()};
  // Each is let go at intervals, to take its signals, and many at once would keep the processors busy.
  const auto nap = 250ms + 20ms * questions.waiters.size();
  waiter.missed_at = Clock::now() + nap + 5s;
  if (waiter.copy) {
    call.event.argv = std::move(waiter.call.event.argv);
    call.event.grant.clear();
  }
  waiter.call = std::move(call);
  questions.next_look = std::min(questions.next_look, Clock::now() + 1s);
  if (awaits_vetting(daemon, sandbox, waiter)) {
    // Going round, it would take a busy machine's time from the launcher.
    if (waiter.is_with_launcher) try_to_hold(daemon, sandbox, waiter, nap);
    return;
  }

  const Event& event = waiter.call.event;
  if (!waiter.copy) waiter.key = key_of(waiter.call);
  // The gateway holds a request itself.
  if ((event.grant.empty() && !waiter.copy) || !may_be_asked(questions, event, waiter.key) ||
      !(event.is(CORDON_OP_REQUEST) || try_to_hold(daemon, sandbox, waiter, nap)))
    return turn_down(daemon, questions, heard.thread);
  open_question(daemon, sandbox, event, waiter.key);
}

void give_up(Daemon& daemon, Sandbox& sandbox, Questions::Key key, const std::string& why) {
  Questions& questions = sandbox.questions;
  questions.unanswered.emplace_back(Clock::now(), questions.open.at(key).event.exe);
  close_question(daemon, sandbox, key, "not answered: " + why);
  for (const uint32_t thread : threads_of(questions, key)) turn_down(daemon, questions, thread);
}

void end_overdue_waits(Daemon& daemon, Sandbox& sandbox) {
  Questions& questions = sandbox.questions;
  const auto now = Clock::now();
  std::erase_if(questions.waiters, [now](const auto& entry) { return entry.second.missed_at < now; });
  std::erase_if(questions.unanswered, [now](const auto& entry) { return entry.first + 1min < now; });
  std::erase_if(questions.settled, [now](const auto& entry) { return entry.second.until < now; });
  for (const auto& [key, open] : std::map(questions.open)) {
    if (open.deadline < now) {
      questions.settled[key] = {now + kSilenceAfterTimeout};
      give_up(daemon, sandbox, key, "two minutes have passed");
    } else if (!open.event.is(CORDON_OP_LISTEN) && threads_of(questions, key).empty()) {
      give_up(daemon, sandbox, key, "the call no longer waits");
    }
  }
  std::vector<uint32_t> passed_over;
  for (const auto& [thread, waiter] : questions.waiters) {
    if (waiter.since + kTimeToAnswer < now && !questions.open.contains(waiter.key))
      passed_over.push_back(thread);
  }
  for (const uint32_t thread : passed_over) turn_down(daemon, questions, thread);
}

void refuse_all(Daemon& daemon, Sandbox& sandbox, const std::string& why) {
  Questions& questions = sandbox.questions;
  if (std::exchange(questions.is_heard, false)) daemon.waits.remove_listener(sandbox.record.cgroup_id);
  while (!questions.open.empty()) give_up(daemon, sandbox, questions.open.begin()->first, why);
  questions.unanswered.clear();
  std::erase_if(questions.waiters, [](const auto& entry) { return entry.second.key != 0; });
}

}  // namespace

void follow_listeners(Daemon& daemon, Sandbox& sandbox) {
  Questions& questions = sandbox.questions;
  const SandboxRecord& record = sandbox.record;
  // A launcher with no project runs no command, or would not understand a question among its events.
  if (!sandbox.is_running() || (record.context.project.empty() && !sandbox.is_container())) return;
  const bool is_pause = sandbox.is_container() && record.info.container.policy.empty();
  if (sandbox.only_audits() || is_pause || (!record.asks && !daemon.dispatcher.has_listener(sandbox))) {
    if (questions.is_heard) refuse_all(daemon, sandbox, "nobody listens any more");
    return;
  }
  questions.is_heard = questions.was_ever_heard = true;
  questions.next_look = std::min(questions.next_look, Clock::now() + 1s);
  const RevisionPtr revision = sandbox.revision();
  if (revision->facts.lacks_names && questions.revision_without_gateway != revision->number) {
    try {
      amend_policy(daemon, sandbox, request_for(sandbox), "a gateway hears the host names that it wants");
    } catch (const Error& error) {
      questions.revision_without_gateway = revision->number;
      log(LOG_WARNING, "{} cannot ask about host names: {}", record.info.name, error.what());
    }
  }
  daemon.waits.renew_listener(record.cgroup_id);
}

void attend_to_questions(Daemon& daemon, Sandbox& sandbox) {
  Questions& questions = sandbox.questions;
  const bool is_time = Clock::now() >= questions.next_look;
  // No call must seem to have gone because this thread was busy.
  if (is_time && !questions.waiters.empty()) daemon.dispatcher.deliver(sandbox);
  // Opening a question delivers events, which can bring more.
  for (WaitingCall& call : std::exchange(questions.news, {})) take_up(daemon, sandbox, std::move(call));
  if (is_time) {
    questions.next_look = Clock::now() + 1s;
    follow_listeners(daemon, sandbox);
    end_overdue_waits(daemon, sandbox);
    withdraw_spent_grants(daemon, sandbox);
    if (!questions.is_heard && questions.waiters.empty() && questions.passes.empty() &&
        sandbox.revision()->facts.brief_rules == 0)
      questions.next_look = Clock::time_point::max();
  }
  if (!questions.news.empty()) questions.next_look = Clock::now();
}

void stop_asking(Daemon& daemon, Sandbox& sandbox, const std::string& why) {
  refuse_all(daemon, sandbox, why);
  for (Questions::Pass& pass : sandbox.questions.passes) pass.until = {};
  drop_spent_passes(daemon, sandbox.questions);
}

bool take_vetting(Daemon& daemon, Sandbox& sandbox, const Vetted& vetted) {
  Questions& questions = sandbox.questions;
  const auto found = questions.waiters.find(vetted.thread);
  if (found == questions.waiters.end()) return false;
  Waiter& waiter = found->second;
  if (std::exchange(waiter.is_with_launcher, false)) waiter.hold = {};
  auto& [call, event] = waiter.call;
  if (call.change != CORDON_CHANGE_UNVETTED || waiter.key != 0 ||
      std::memcmp(&call.file, &vetted.file, sizeof(call.file)) != 0)
    return false;
  if (vetted.must_fail) {
    turn_down(daemon, questions, vetted.thread);
    return false;
  }
  if (vetted.copy < 0 || (!vetted.difference.empty() && !questions.is_heard)) {
    waiter.key = key_of(waiter.call);
    return false;
  }
  Fd copy = sandbox.launcher.value().open_entry(fmt::format("fd/{}", vetted.copy), O_PATH);
  // This asks nothing of the file's server. A mark on another's file would keep sandboxes from it.
  struct statx status {};
  checked(statx(copy.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status), "inspect a vetted copy");
  const std::string name =
      std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", copy.get())).filename();
  const bool is_draft = status.stx_nlink == 0 || (!sandbox.enclosing && name.starts_with(kVettedDraftPrefix));
  if (!S_ISREG(status.stx_mode) || status.stx_uid != sandbox.record.info.uid || !is_draft)
    throw Error("a vetted copy must be the launcher's own, and have no name yet or a draft's");
  waiter.copy = std::move(copy);
  waiter.key = std::hash<std::string>()(random_hex(8));
  event.argv = vetted.difference;
  event.truncated = shorten_arguments(event.argv, 4 * CORDON_TEXT_BYTES);
  mark_copy(daemon, sandbox, waiter, vetted.difference.empty());
  if (!vetted.difference.empty()) return true;
  Event passed = event;
  passed.decision = CORDON_DECISION_ALLOW;
  passed.reason = CORDON_RECORDED;
  passed.rule = "a harmless change to git's configuration";
  passed.count = 1;
  passed.grant.clear();
  daemon.dispatcher.report(sandbox, std::move(passed));
  return true;
}

}  // namespace cordon
