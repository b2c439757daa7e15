#include "daemon/dispatcher.h"

#include <set>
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
  sandbox.events.push(event);
  for (const auto& held : watchers_) {
    const auto watcher = held.lock();
    if (watcher && watcher->caller.may_see(info) &&
        (watcher->name.empty() || watcher->name == info.name || watcher->name == info.id)) {
      watcher->events.push(event);
    }
  }
}

void Dispatcher::report_losses(Sandbox& sandbox, cordon_layer& layer) {
  const uint64_t lost = shared(layer.lost).load();
  if (lost == layer.lost_reported) return;
  publish(sandbox, layer, lost_event({}, lost - std::exchange(layer.lost_reported, lost)));
}

bool Dispatcher::pump() {
  const std::lock_guard lock(mutex_);
  const std::vector<KernelEvent> batch = ring_.take();
  std::set<std::pair<SandboxPtr, uint32_t>> heard;
  for (const KernelEvent& raw : batch) {
    const SandboxPtr sandbox = registry_.by_cgroup(raw.head.sandbox);
    if (!sandbox || layers_[raw.head.slot].cgroup != raw.head.sandbox) continue;
    const Sandbox* judge = sandbox.get();
    while (judge->enclosing && judge->cgroup && judge->cgroup->id() != raw.head.layer)
      judge = judge->enclosing.get();
    cordon_layer& layer = layers_[raw.head.slot];
    publish(*sandbox, layer, decode_event(raw, *sandbox, *judge));
    shared(layer.bytes_read) += raw.bytes;
    heard.emplace(sandbox, raw.head.slot);
  }
  // A sandbox loses events only while others of its own are waiting, or else hears of it when it ends.
  for (const auto& [sandbox, slot] : heard) report_losses(*sandbox, layers_[slot]);
  return !batch.empty();
}

void Dispatcher::catch_up() {
  constexpr int kBatchesInFullRing = 5;
  for (int batch = 0; batch < kBatchesInFullRing && pump(); batch++) {
  }
  // The earlier cordond may have died between taking a batch and counting it.
  for (const SandboxPtr& sandbox : registry_.all()) {
    if (!sandbox->slot) continue;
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

void Dispatcher::drain(Sandbox& sandbox, uint32_t slot) {
  cordon_layer& layer = layers_[slot];
  // Another sandbox's unfinished record can hold the ring up for a moment.
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  do {
    if (!pump() && shared(layer.bytes_read) < shared(layer.bytes_sent)) std::this_thread::sleep_for(1ms);
  } while (shared(layer.bytes_read) < shared(layer.bytes_sent) &&
           std::chrono::steady_clock::now() < deadline);
  const std::lock_guard lock(mutex_);
  report_losses(sandbox, layer);
}

void Dispatcher::watch(const std::shared_ptr<Watcher>& watcher) {
  const std::lock_guard lock(mutex_);
  std::erase_if(watchers_, [](const auto& held) { return held.expired(); });
  watchers_.push_back(watcher);
}

}  // namespace cordon
