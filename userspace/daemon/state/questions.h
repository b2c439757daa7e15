#pragma once

#include <deque>
#include <future>
#include <list>
#include <map>

#include "base/fd.h"
#include "daemon/state/quota.h"
#include "layout.h"
#include "protocol/event.h"

namespace cordon {

// A call that the hooks have made wait. With no thread, it is a visitor that was kept out and may try again.
struct WaitingCall {
  cordon_waiter waiter{};
  Event event;
};

// What one sandbox has asked. It belongs to that sandbox's own thread.
struct Questions {
  using Clock = std::chrono::steady_clock;
  // Calls that want the same rule have the same key, and share a question.
  using Key = size_t;

  struct Waiter {
    WaitingCall call;
    Key key = 0;
    Clock::time_point since;
    Clock::time_point missed_at;  // if it is not heard of again
    std::promise<void> hold;      // the thread goes on when this goes
    Fd copy;                      // the vetted one that it would install
    cordon_suspect last_sent{};   // to the launcher, to be vetted
    bool is_with_launcher = false;
  };
  struct Open {
    Event event;
    Clock::time_point deadline;
  };
  struct Settled {
    Clock::time_point until;
    bool was_allowed = false;
  };
  // The table that judges a call which is allowed once.
  struct Pass {
    cordon_waiter waiter{};
    uint32_t table = 0;
    Clock::time_point until;
    Quota::Charge memory;
  };

  bool is_heard = false;
  bool was_ever_heard = false;
  uint32_t revision_without_gateway = 0;  // for which one could not be started
  std::vector<WaitingCall> news;
  std::map<uint32_t, Waiter> waiters;  // by thread
  std::map<Key, Open> open;
  std::map<Key, Settled> settled;                                    // these are not asked again
  std::deque<std::pair<Clock::time_point, std::string>> unanswered;  // lately, with their programs
  std::list<Pass> passes;
  std::future<void> compiling;  // the table that an answer would need
  Clock::time_point brief_rules_end;
  Clock::time_point next_look;
};

}  // namespace cordon
