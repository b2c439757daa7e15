#include "daemon/questions/answers.h"

#include <fmt/core.h>

#include "daemon/sandbox/changes.h"

namespace cordon {
namespace {

using Clock = Questions::Clock;

std::string describe(const AnswerRequest& answer, const Event& question) {
  const bool is_once = answer.once || question.grant.empty();
  return fmt::format("{} {} by {}: {}", answer.allows ? "allowed" : "refused",
                     is_once ? "once" : (answer.saves ? "and saved" : "for this run"),
                     answer.caller.substr(0, kMaxCallerBytes), question.rule);
}

// An open that may create is judged as a creation first, and as a write once the file is found.
bool is_the_call_shown(const Event& call, const Event& question) {
  return call.target == question.target && call.destination == question.destination &&
         call.method() == question.method() &&
         (call.op == question.op || (call.is(CORDON_OP_WRITE) && question.is(CORDON_OP_CREATE)));
}

// Its neighbours go on waiting, and ask anew.
void allow_once(Daemon& daemon, Sandbox& sandbox, Questions::Key key, const Event& question) {
  Questions& questions = sandbox.questions;
  const auto found = std::ranges::find_if(questions.waiters, [&](const auto& entry) {
    return entry.second.key == key && is_the_call_shown(entry.second.call.event, question);
  });
  if (found == questions.waiters.end()) return;
  if (question.is(CORDON_OP_REQUEST)) {
    daemon.waits.answer(found->second.call.waiter, CORDON_ALLOWED_ONCE);
    questions.waiters.erase(found);
    return;
  }
  const RevisionPtr revision = sandbox.revision();
  Compiled compiled = compile(daemon, sandbox, {.number = revision->number},
                              {.rules = revision->rules, .grant = question.grant});
  const Questions::Pass& pass = questions.passes.emplace_back(
      Questions::Pass{found->second.call.waiter, daemon.layers.add_spare(compiled.table),
                      Clock::now() + Waits::kTimeToResume, std::move(compiled.memory)});
  daemon.waits.answer(pass.waiter, CORDON_ALLOWED_ONCE, pass.table);
  questions.waiters.erase(found);
}

void resume(Daemon& daemon, Sandbox& sandbox, Questions::Key key) {
  Questions& questions = sandbox.questions;
  for (const uint32_t thread : threads_of(questions, key)) {
    const Questions::Waiter& waiter = questions.waiters.at(thread);
    if (waiter.copy) mark_copy(daemon, sandbox, waiter, true);
    daemon.waits.forget(waiter.call.waiter);
    questions.waiters.erase(thread);
  }
}

}  // namespace

const Event* find_question(const Sandbox& sandbox, const std::string& id) {
  for (const auto& [key, open] : sandbox.questions.open) {
    if (open.event.question_id() == id) return &open.event;
  }
  return nullptr;
}

void answer_question(Daemon& daemon, Sandbox& sandbox, const AnswerRequest& answer, const Caller& caller) {
  Questions& questions = sandbox.questions;
  const auto found = std::ranges::find(questions.open, answer.id,
                                       [](const auto& entry) { return entry.second.event.question_id(); });
  const Questions::Key key = found->first;
  const Event question = found->second.event;
  // Its worker is about to have the table, and another would start from nothing.
  if (answer.allows && questions.compiling.valid()) questions.compiling.wait();
  if (!answer.allows) {
    for (const uint32_t thread : threads_of(questions, key)) turn_down(daemon, questions, thread);
  } else if (answer.is_added || question.grant.empty()) {
    resume(daemon, sandbox, key);
  } else if (answer.once && !is_about_network(question)) {
    allow_once(daemon, sandbox, key, question);
  } else {
    CompileRequest request = request_for(sandbox);
    request.grant = question.grant;
    request.is_brief = answer.once;
    amend_policy(daemon, sandbox, std::move(request), "rules added", [&] { resume(daemon, sandbox, key); });
  }
  // Were a rule to have no effect, the same call would otherwise ask for it without end.
  if (!answer.once && !question.grant.empty())
    questions.settled[key] = {Clock::time_point::max(), answer.allows};
  close_question(daemon, sandbox, key, describe(answer, question), caller);
}

void drop_spent_passes(Daemon& daemon, Questions& questions) {
  std::erase_if(questions.passes, [&daemon](const Questions::Pass& pass) {
    if (daemon.waits.is(pass.waiter, CORDON_ALLOWED_ONCE)) {
      if (Clock::now() < pass.until) return false;
      daemon.waits.forget(pass.waiter);
    }
    daemon.layers.drop_spare(pass.table);
    return true;
  });
}

void withdraw_spent_grants(Daemon& daemon, Sandbox& sandbox) {
  drop_spent_passes(daemon, sandbox.questions);
  if (sandbox.revision()->facts.brief_rules == 0 || Clock::now() < sandbox.questions.brief_rules_end) return;
  CompileRequest request = request_for(sandbox);
  request.drops_brief_rules = true;
  amend_policy(daemon, sandbox, std::move(request), "what was allowed once is withdrawn");
}

void close_question(Daemon& daemon, Sandbox& sandbox, Questions::Key key, std::string text,
                    const Caller& caller) {
  Event closing = notice(kAnswerOp, std::move(text));
  closing.target = sandbox.questions.open.extract(key).mapped().event.question_id();
  closing.pid = caller.pid;
  closing.uid = caller.uid;
  daemon.dispatcher.announce(sandbox, std::move(closing));
}

std::vector<uint32_t> threads_of(const Questions& questions, Questions::Key key) {
  std::vector<uint32_t> threads;
  for (const auto& [thread, waiter] : questions.waiters) {
    if (waiter.key == key) threads.push_back(thread);
  }
  return threads;
}

void turn_down(Daemon& daemon, Questions& questions, uint32_t thread) {
  daemon.waits.answer(questions.waiters.at(thread).call.waiter, CORDON_TURNED_DOWN);
  questions.waiters.erase(thread);
}

void mark_copy(Daemon& daemon, const Sandbox& sandbox, const Questions::Waiter& waiter, bool is_approved) {
  daemon.waits.mark_copy(waiter.copy.get(),
                         {waiter.call.waiter.place, is_approved ? sandbox.record.cgroup_id : 0,
                          static_cast<uint64_t>(sandbox.record.launcher)});
}

bool is_about_network(const Event& question) {
  return question.is(CORDON_OP_CONNECT) || question.is(CORDON_OP_LISTEN);
}

}  // namespace cordon
