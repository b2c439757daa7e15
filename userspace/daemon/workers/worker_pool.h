#pragma once

#include <list>

#include "daemon/state/fair_semaphore.h"
#include "daemon/workers/worker.h"
#include "kernel/checked_table.h"

namespace cordon {

// Lends workers out. Each serves one role for one quota owner all its life, so what one user sends can never
// sway another's answers, nor an administrator's table. Thread-safe.
class WorkerPool {
 public:
  // Waits for a turn. The worker goes back when the result goes.
  [[nodiscard]] std::shared_ptr<Worker> borrow(Role role, QuotaOwner owner);

  struct Compiled {
    PackedRules rules;
    PolicyFacts facts;
    std::optional<CheckedTable> table;  // if one was asked for
  };
  Compiled compile(QuotaOwner owner, const CompileRequest& request, uint32_t revision = 0,
                   const std::vector<cordon_inherited>& inherited = {});
  Compiled resolve(QuotaOwner owner, const ResolveRequest& request, int root);

  // Ends those that have not been needed for a while.
  void retire_idle();

 private:
  using Clock = std::chrono::steady_clock;
  struct Idle {
    Role role;
    QuotaOwner owner;
    std::unique_ptr<Worker> worker;
    Clock::time_point since;
  };

  // Compiling takes much memory. The others mostly wait.
  FairSemaphore compilers_{6, 2};
  FairSemaphore others_{64, 4};
  // By role, and apart, so that no user can keep a new service from its attachment.
  FairSemaphore attachments_{SIZE_MAX, 2};
  std::mutex mutex_;
  std::list<Idle> idle_;  // the last used comes first
};

}  // namespace cordon
