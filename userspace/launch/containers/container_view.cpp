#include "launch/containers/container_view.h"

#include <fmt/core.h>

#include "launch/connection.h"
#include "policy/load/container_policy.h"

namespace cordon {

ContainerView::ContainerView(pid_t init, ContainerState state)
    : state_(std::move(state)),
      root_(fmt::format("/proc/{}/root", init)),
      mountinfo_(read_file(fmt::format("/proc/{}/mountinfo", init))) {
  state_.resolver = resolver_settings_beneath(root_);
  state_.resolver_paths = find_resolver_files(root_);
}

ContainerView::ContainerView(const Description& running)
    : state_(ContainerState::load(running.context.state)) {
  Channel channel = connect_to_daemon();
  mountinfo_ = ask<View>(channel, ViewRequest{running.id}).mountinfo;
  std::vector<Fd> sent = channel.take_descriptors();
  if (!sent.empty()) held_root_ = std::move(sent.front());
  // A cordond that restarted after a chroot has none. The image then shows its links, though not a volume's.
  root_ = held_root_ ? fmt::format("/proc/self/fd/{}", held_root_.get()) : state_.rootfs;
}

Context ContainerView::context() const {
  Context context = container_context(root_, state_.home);
  context.resolver = state_.resolver;
  context.resolver_paths = state_.resolver_paths;
  return context;
}

}  // namespace cordon
