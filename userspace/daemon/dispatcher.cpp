#include "daemon/dispatcher.h"

#include <thread>

#include "daemon/event_decoder.h"

namespace cordon {

using namespace std::chrono_literals;

Dispatcher::Dispatcher(const Programs& programs, const Layers& layers, const Registry& registry)
    : layers_(layers), registry_(registry), ring_(programs) {}

void Dispatcher::publish(Sandbox& sandbox, cordon_layer& layer, Event event) {
  const SandboxInfo& info = sandbox.record.info;
  event.host = host_;
  event.sandbox = info.name;
  event.sandbox_id = info.id;
  event.seq = ++layer.sequence;
  const bool is_refusal =
      event.op == kLostOp ? !info.audit : event.decision == CORDON_DECISION_DENY && event.op != kLimitOp;
  if (is_refusal && !event.quiet) shared(layer.refused) += event.count;
  sandbox.events.push(event);
  const std::lock_guard lock(watchers_mutex_);
  for (const auto& held : watchers_) {
    const auto watcher = held.lock();
    if (watcher && watcher->caller.may_see(info) &&
        (watcher->name.empty() || watcher->name == info.name || watcher->name == info.id)) {
      watcher->events.push(event);
    }
  }
}

void Dispatcher::deliver(Sandbox& sandbox) {
  const std::lock_guard lock(sandbox.delivery);
  const std::vector<KernelEvent> batch = sandbox.inbox.take();
  // After that its slot may be another's.
  if (sandbox.is_drained || !sandbox.slot) return;
  cordon_layer& layer = layers_[*sandbox.slot];
  for (const KernelEvent& raw : batch) {
    const Sandbox* judge = &sandbox;
    while (judge->enclosing && judge->record.cgroup_id != raw.head.layer) judge = judge->enclosing.get();
    publish(sandbox, layer, decode_event(raw, sandbox, *judge));
    shared(layer.bytes_read) += raw.bytes;
  }
  // A sandbox loses events only while others of its own are waiting, or else hears of it when it ends.
  if (const uint64_t lost = shared(layer.lost).load(); lost != layer.lost_reported) {
    publish(sandbox, layer, lost_event({}, lost - std::exchange(layer.lost_reported, lost)));
  }
}

void Dispatcher::report(Sandbox& sandbox, Event event) {
  deliver(sandbox);
  const std::lock_guard lock(sandbox.delivery);
  if (sandbox.is_drained) return;
  cordon_layer& layer = layers_[*sandbox.slot];
  shared(layer.happened) += event.count;
  publish(sandbox, layer, std::move(event));
}

bool Dispatcher::pump() {
  const std::lock_guard lock(ring_mutex_);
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
  const std::lock_guard lock(sandbox.delivery);
  sandbox.is_drained = true;
}

void Dispatcher::watch(const std::shared_ptr<Watcher>& watcher) {
  const std::lock_guard lock(watchers_mutex_);
  std::erase_if(watchers_, [](const auto& held) { return held.expired(); });
  watchers_.push_back(watcher);
}

}  // namespace cordon
