#include "daemon/events/outlet.h"

#include <fmt/core.h>

#include "daemon/events/parts.h"
#include "daemon/workers/worker.h"
#include "kernel/log.h"

namespace cordon {

using namespace std::chrono_literals;

Outlet::Outlet(std::string name, size_t share_bytes, Write write)
    : name_(std::move(name)), write_(std::move(write)), queue_(share_bytes), thread_([this] { run(); }) {}

// In parts, each of which fits in a message and in a small disk's log.
void Outlet::write_batch() {
  // With nothing to write, the store still prunes, and sees whether it has been removed.
  const auto write = [this](std::span<const Event> part) { with_second_try([&] { write_(part); }); };
  if (batch_.empty()) write({});
  in_parts(std::span(batch_).subspan(written_), 1 << 20, &Event::bytes, [&](std::span<const Event> part) {
    write(part);
    written_ += part.size();
  });
  batch_ = std::vector<Event>();
  written_ = 0;
}

void Outlet::try_to_write() {
  try {
    // While this fails the queue fills, and then counts what it cannot keep.
    if (!batch_.empty()) write_batch();
    batch_ = queue_.take();
    write_batch();
    if (failed_us_ == 0) return;
    const Event gap = gap_notice(fmt::format(
        "{} could not be written from {} until now: {}; what did not fit in memory is counted as lost", name_,
        format_time(failed_us_), failure()));
    write_({&gap, 1});
    log(LOG_INFO, "{} can be written again", name_);
    failed_us_ = 0;
    const std::lock_guard lock(mutex_);
    failure_.clear();
  } catch (const std::exception& error) {
    if (failed_us_ != 0) return;
    failed_us_ = now_us();
    log(LOG_ERR, "{} cannot be written, and enforcement goes on: {}", name_, error.what());
    const std::lock_guard lock(mutex_);
    failure_ = error.what();
  }
}

void Outlet::run() {
  for (bool is_last = false; !is_last;) {
    std::array<pollfd, 2> watched = {
        {{urgency_.fd(), POLLIN, 0}, {failed_us_ == 0 ? queue_.fd() : -1, POLLIN, 0}}};
    // Events gather for a moment, since each batch costs a write to the disk.
    if (wait_for(watched, 1s)) wait_for(urgency_.fd(), POLLIN, 25ms);
    std::unique_lock lock(mutex_);
    urgency_.clear();
    const uint64_t asked = asked_;
    is_last = is_stopping_;
    lock.unlock();
    try_to_write();
    lock.lock();
    answered_ = asked;
    has_tried_.notify_all();
  }
}

void Outlet::flush() {
  std::unique_lock lock(mutex_);
  const uint64_t asked = ++asked_;
  urgency_.ring();
  has_tried_.wait_for(lock, 10s, [&] { return answered_ >= asked; });
}

void Outlet::stop() {
  std::unique_lock lock(mutex_);
  if (std::exchange(is_stopping_, true)) return;
  urgency_.ring();
  lock.unlock();
  thread_.join();
}

std::string Outlet::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

}  // namespace cordon
