#pragma once

#include "daemon/sandbox.h"
#include "kernel/layers.h"
#include "kernel/marks.h"

namespace cordon {

// Starts and ends gateways. Each is a process in a cgroup beside its sandbox's, under a layer of its own.
// Call these with the sandbox's `change` held, and only for one that has a slot.
class Gateways {
 public:
  Gateways(const Programs& programs, Layers& layers, const Marks& marks)
      : programs_(programs), layers_(layers), marks_(marks) {}

  // Returns once a new gateway serves, in place of any earlier one.
  void start(Sandbox& sandbox, const Revision& revision);
  // Before the sandbox's table is switched: has a gateway ready for the new policy, if that needs one. The
  // running one is kept where it can be, with its connections and the addresses that it knows.
  void prepare(Sandbox& sandbox, const Revision& revision);
  // After the switch.
  void proceed(Sandbox& sandbox);
  // Takes over what an earlier cordond left, whether or not that still runs.
  void adopt(Sandbox& sandbox);
  // Leaves no process, cgroup or layer. The addresses that it admitted stay admitted.
  void end(Sandbox& sandbox);

 private:
  [[nodiscard]] Table compile_for(const Sandbox& sandbox, const Revision& revision) const;
  uint32_t confine(Sandbox& sandbox, const Revision& revision);
  bool revise(Sandbox& sandbox, const Revision& revision);

  const Programs& programs_;
  Layers& layers_;
  const Marks& marks_;
};

}  // namespace cordon
