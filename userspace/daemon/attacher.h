#pragma once

#include "daemon/dispatcher.h"
#include "daemon/viewer.h"
#include "kernel/marks.h"

namespace cordon {

// Puts one policy on one cgroup, keeps its table up with the mounts, and takes it off. One thread at a time.
class Attacher {
 public:
  Attacher(Layers& layers, Marks& marks, Registry& registry, Dispatcher& dispatcher)
      : layers_(layers), marks_(marks), registry_(registry), dispatcher_(dispatcher) {}

  // Takes over from `replaced` in one step and ends that, or leaves it and throws. Gives `replaced` itself if
  // nothing would change.
  SandboxPtr attach(AttachmentRecord wanted, const std::string& cgroup, Viewer& viewer,
                    const SandboxPtr& replaced);
  // Null if it has no layer: an earlier cordond had another layout, or did not finish attaching it.
  SandboxPtr adopt(SandboxRecord record, Viewer& viewer);
  // Starts its thread.
  void watch_over(const SandboxPtr& attachment);
  void end(const SandboxPtr& attachment, const std::string& why);
  // Strays are attached, and were neither adopted nor attached by this cordond.
  [[nodiscard]] std::vector<std::string> cgroups_of_strays(const std::string& cgroup_root) const;
  void remove_strays();

 private:
  [[nodiscard]] std::vector<uint32_t> strays() const;
  Overseer compile_for(Sandbox& attachment);
  void follow_mounts(Sandbox& attachment, bool is_known_to_differ);
  void attend(Sandbox& attachment);
  void finish(const SandboxPtr& attachment, const std::string& why);

  Layers& layers_;
  Marks& marks_;
  Registry& registry_;
  Dispatcher& dispatcher_;
};

}  // namespace cordon
