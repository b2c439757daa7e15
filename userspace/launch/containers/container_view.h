#pragma once

#include "base/io.h"
#include "launch/containers/container_state.h"
#include "policy/resolve/context.h"
#include "protocol/control.h"

namespace cordon {

// A container's root and mounts. Its first process can change what /proc shows of them, so cordond holds
// those of its start.
class ContainerView {
 public:
  // Only before its first instruction.
  ContainerView(pid_t init, ContainerState state);
  explicit ContainerView(const Description& running);

  [[nodiscard]] const ContainerState& state() const { return state_; }
  // Where its / is found.
  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] const std::string& mountinfo() const { return mountinfo_; }
  [[nodiscard]] Context context() const;

 private:
  ContainerState state_;
  Fd held_root_;
  std::string root_;
  std::string mountinfo_;
};

}  // namespace cordon
