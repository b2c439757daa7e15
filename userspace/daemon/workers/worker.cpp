#include "daemon/workers/worker.h"

#include <sys/socket.h>

#include <mutex>

#include "base/paths.h"
#include "base/spawn.h"
#include "kernel/log.h"

namespace cordon {

std::string pinned_program(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, Fd> files;
  const std::lock_guard lock(mutex);
  Fd& file = files[name];
  if (!file) file = open_file(join_path(parent_path(own_program()), name), O_PATH);
  // By our own number, since the child's descriptors are closed by then.
  return fmt::format("/proc/{}/fd/{}", getpid(), file.get());
}

void Worker::start_if_ended() {
  if (process_ && !process_->has_ended()) return;
  stop();
  auto [ours, theirs] = make_socket_pair();
  // One that stops halfway through must not hold its caller up for good.
  const timeval patience{kPatience.count(), 0};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    checked(setsockopt(ours.get(), SOL_SOCKET, option, &patience, sizeof(patience)), "limit a wait");
  process_ = spawn({.program = pinned_program(kWorkerName),
                    .command = {kWorkerName, kRoleNames.at(static_cast<size_t>(role_))},
                    .descriptors = {theirs.get(), -1, -1},
                    .has_own_session = true});
  channel_.emplace(std::move(ours), Channel::Descriptors::kRefuse, kMaxWorkerMessageBytes);
}

void Worker::stop() {
  channel_.reset();
  memory_ = {};
  if (const std::optional<Process> process = std::exchange(process_, std::nullopt)) process->kill();
}

Worker::Memory& Worker::memory() {
  start_if_ended();
  return memory_;
}

Message Worker::exchange(const Message& request, std::span<const int> descriptors, Timeout patience) {
  start_if_ended();
  std::optional<Message> reply;
  try {
    if (channel_->send(request, descriptors) && (patience || wait_for(channel_->fd(), POLLIN, kForever)))
      reply = channel_->receive(patience);
    if (!reply) throw Error("it has ended");
  } catch (const std::exception& error) {
    stop();
    log(LOG_WARNING, "a worker for {} gave no answer", kRoleNames.at(static_cast<size_t>(role_)));
    throw NoAnswer(fmt::format("{} gave no answer: {}", kWorkerName, error.what()), "Try again.");
  }
  if (const auto* failure = std::get_if<Failure>(&*reply)) throw Error(failure->what, failure->hint);
  return std::move(*reply);
}

void Worker::receive_into(std::span<std::byte> bytes) try {
  channel_.value().receive_into(bytes);
} catch (const Error& error) {
  stop();
  throw NoAnswer(error.what());
}

}  // namespace cordon
