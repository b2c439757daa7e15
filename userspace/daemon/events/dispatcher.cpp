#include "daemon/events/dispatcher.h"

#include <thread>

#include "daemon/events/decoding.h"
#include "daemon/events/parts.h"
#include "kernel/log.h"

namespace cordon {

using namespace std::chrono_literals;

namespace {

// A nested sandbox draws on the outermost one's allowance, or it could start afresh without end.
void weigh(const Sandbox& sandbox, Event& event) {
  constexpr uint64_t kOrdinaryBytes = 4 << 20;
  const Sandbox* outermost = &sandbox;
  while (outermost->enclosing) outermost = outermost->enclosing.get();
  const bool is_over = (outermost->event_bytes += event.bytes()) > kOrdinaryBytes;
  event.is_flood = is_over && (!(event.is_notice() || event.is_question()) || outermost != &sandbox);
}

}  // namespace

Dispatcher::Dispatcher(const Programs& programs, const Layers& layers, const Registry& registry,
                       Recorder& recorder, WorkerPool& workers)
    : layers_(layers), registry_(registry), recorder_(recorder), workers_(workers), ring_(programs) {}

void Dispatcher::publish(Sandbox& sandbox, cordon_layer& layer, Event& event) {
  const SandboxInfo& info = sandbox.record.info;
  event.host = host_name();  // It may be set late in a boot.
  event.sandbox = info.name;
  event.sandbox_id = info.id;
  event.seq = ++shared(layer.sequence);
  event.is_attached = info.is_attachment;
  event.container = info.container;
  event.owner = !info.is_attachment ? info.uid : (event.pid != 0 ? event.uid : kNoOwner);
  weigh(sandbox, event);
  const bool is_refusal = event.op == kLostOp
                              ? !sandbox.only_audits()
                              : event.decision == CORDON_DECISION_DENY && event.op != kLimitOp;
  if (is_refusal && !event.quiet) shared(layer.refused) += event.count;
  if (!info.is_attachment && !info.container) sandbox.events.push(event);
  broadcast(event);
}

void Dispatcher::broadcast(const Event& event) {
  recorder_.record(event);
  const std::lock_guard lock(watchers_mutex_);
  for (const auto& held : watchers_) {
    const auto watcher = held.lock();
    if (watcher && event.op != kHeartbeatOp &&
        (event.owner == kEveryone || watcher->caller.only_user().value_or(event.owner) == event.owner) &&
        watcher->follows(event.sandbox, event.sandbox_id)) {
      watcher->events.push(event);
    }
  }
}

void Dispatcher::announce(const Event& notice) { broadcast(notice); }

void Dispatcher::announce(const Sandbox& sandbox, std::string_view op, std::string text) {
  const SandboxInfo& info = sandbox.record.info;
  Event event = notice(op, std::move(text));
  event.uid = info.uid;
  event.pid = info.pid;
  if (op == kEndOp) event.total = shared(layers_[sandbox.slot.value()].happened);
  if (op == kStartOp) {
    event.target = info.is_attachment ? info.cgroup : info.folder;
    event.argv = sandbox.logged_command;
  }
  announce(sandbox, std::move(event));
}

void Dispatcher::announce(const Sandbox& sandbox, Event event) {
  const SandboxInfo& info = sandbox.record.info;
  event.sandbox = info.name;
  event.sandbox_id = info.id;
  event.seq = shared(layers_[sandbox.slot.value()].sequence);
  event.policy = sandbox.revision()->facts.hash;
  event.owner = info.uid;
  event.is_attached = info.is_attachment;
  event.container = info.container;
  event.truncated = shorten_arguments(event.argv, CORDON_TEXT_BYTES);
  weigh(sandbox, event);
  announce(event);
}

void Dispatcher::stop() {
  {
    const std::lock_guard lock(ring_mutex_);
    is_stopped_ = true;
  }
  std::vector<std::future<bool>> delivered;
  for (const SandboxPtr& sandbox : registry_.all())
    delivered.push_back(sandbox->mailbox.post([this, raw = sandbox.get()] { deliver(*raw); }));
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  for (const std::future<bool>& one : delivered) one.wait_until(deadline);
}

void Dispatcher::route(Sandbox& sandbox, const KernelEvent& raw, Event event) {
  if (raw.head.target == CORDON_TARGET_SUSPECT) {
    ScreenRequest suspect{.path = std::move(event.target)};
    raw.texts[CORDON_TEXT_ARGV].copy(reinterpret_cast<char*>(&suspect.file), sizeof(suspect.file));
    if (sandbox.errands.size() < kMaxErrands) sandbox.errands.push(std::move(suspect));
  } else if (!event.is_question()) {
    const bool is_visitor = event.is(CORDON_OP_LISTEN) && event.pid == 0 && event.layer == kOwnLayer;
    if (is_visitor && sandbox.questions.is_heard) sandbox.questions.news.push_back({{}, event});
    event.grant.clear();
    publish(sandbox, layers_[*sandbox.slot], event);
  } else if ((raw.head.verdict >> CORDON_REVISION_SHIFT & CORDON_REVISION_MASK) ==
             (sandbox.revision()->number & CORDON_REVISION_MASK)) {
    sandbox.questions.news.push_back({raw.waiter, std::move(event)});
  }
}

void Dispatcher::deliver_part(Sandbox& sandbox, std::span<KernelEvent> part) {
  cordon_layer& layer = layers_[*sandbox.slot];
  std::vector<Event> events;
  try {
    events = with_second_try([&] { return decode_events(part, sandbox, registry_, workers_); });
  } catch (const std::exception& error) {
    log(LOG_WARNING, "cannot read events of {}: {}", sandbox.record.info.name, error.what());
  }
  for (size_t index = 0; index < part.size(); index++) {
    const KernelEvent& raw = part[index];
    // A call that waits comes again by itself.
    const bool is_counted =
        raw.head.target != CORDON_TARGET_SUSPECT && raw.head.decision != CORDON_DECISION_ASK;
    if (!events.empty()) route(sandbox, raw, std::move(events[index]));
    if (events.empty() && is_counted) shared(layer.lost) += raw.count;
    shared(layer.unread[raw.head.uid % CORDON_USER_SHARES]) -= raw.bytes;
    shared(layer.bytes_read) += raw.bytes;
  }
}

void Dispatcher::deliver(Sandbox& sandbox, Losses losses) {
  std::vector<KernelEvent> batch = sandbox.inbox.take();
  if (sandbox.is_drained || !sandbox.slot) return;
  // Each byte of a part can become an argument, and a message holds only so many.
  in_parts(std::span(batch), 256 << 10, &KernelEvent::bytes, [&](auto part) { deliver_part(sandbox, part); });
  cordon_layer& layer = layers_[*sandbox.slot];
  // A sandbox loses events only while others of its own are waiting, or else hears of it when it ends.
  if (const uint64_t lost = shared(layer.lost).load();
      lost != layer.lost_reported && losses == Losses::kTell) {
    Event event = lost_event({}, lost - std::exchange(layer.lost_reported, lost));
    publish(sandbox, layer, event);
  }
}

Event Dispatcher::report(Sandbox& sandbox, Event event) {
  deliver(sandbox);
  if (sandbox.is_drained) return event;
  cordon_layer& layer = layers_[*sandbox.slot];
  shared(layer.happened) += event.count;
  publish(sandbox, layer, event);
  return event;
}

bool Dispatcher::pump() {
  const std::lock_guard lock(ring_mutex_);
  if (is_stopped_) return false;
  std::vector<KernelEvent> batch = ring_.take();
  for (KernelEvent& raw : batch) {
    if (const SandboxPtr sandbox = registry_.by_cgroup(raw.head.sandbox)) sandbox->inbox.push(std::move(raw));
  }
  return !batch.empty();
}

void Dispatcher::catch_up() {
  constexpr int kBatchesInFullRing = 5;
  for (int batch = 0; batch < kBatchesInFullRing && pump(); batch++) {
  }
  // The earlier cordond may have died between taking a batch and counting it.
  for (const SandboxPtr& sandbox : registry_.all()) {
    if (!sandbox->slot) continue;
    deliver(*sandbox);
    cordon_layer& layer = layers_[*sandbox->slot];
    shared(layer.bytes_read) = shared(layer.bytes_sent).load();
    for (__u64& unread : layer.unread) shared(unread) = 0;
  }
}

void Dispatcher::run() {
  for (;;) {
    wait_for(ring_.fd(), POLLIN, kForever);
    pump();
    // Lets the repeats of a flood gather, so that they are folded.
    std::this_thread::sleep_for(2ms);
  }
}

void Dispatcher::drain(Sandbox& sandbox) {
  cordon_layer& layer = layers_[*sandbox.slot];
  // Another sandbox's unfinished record can hold the ring up for a moment.
  for (const auto deadline = std::chrono::steady_clock::now() + 2s;; std::this_thread::sleep_for(1ms)) {
    pump();
    deliver(sandbox);
    if (shared(layer.bytes_read) >= shared(layer.bytes_sent) || std::chrono::steady_clock::now() > deadline)
      break;
  }
  sandbox.is_drained = true;
}

void Dispatcher::watch(const std::shared_ptr<Watcher>& watcher) {
  const std::lock_guard lock(watchers_mutex_);
  std::erase_if(watchers_, [](const auto& held) { return held.expired(); });
  watchers_.push_back(watcher);
}

bool Dispatcher::has_listener(const Sandbox& sandbox) {
  const SandboxInfo& info = sandbox.record.info;
  const std::lock_guard lock(watchers_mutex_);
  return std::ranges::any_of(watchers_, [&](const auto& held) {
    const auto watcher = held.lock();
    return watcher && watcher->request.asks && watcher->caller.may_see(info) &&
           watcher->follows(info.name, info.id) &&
           !registry_.is_shared(watcher->caller, watcher->request.terminal);
  });
}

}  // namespace cordon
