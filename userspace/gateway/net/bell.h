#pragma once

#include "gateway/net/stream.h"
// The header above must come first.
#include <boost/asio/redirect_error.hpp>

namespace cordon {

// Wakes the tasks that wait for something to change. A ring that nobody waits for is lost, so each looks
// first.
class Bell {
 public:
  explicit Bell(const asio::any_io_executor& executor)
      : timer_(executor, asio::steady_timer::time_point::max()) {}

  Task<> wait() {
    boost::system::error_code ignored;
    co_await timer_.async_wait(asio::redirect_error(use_awaitable, ignored));
  }
  void ring() { timer_.cancel(); }

 private:
  asio::steady_timer timer_;
};

// Waits for that time, or until it is cancelled.
inline Task<> sleep_on(asio::steady_timer& timer, std::chrono::milliseconds time) {
  boost::system::error_code ignored;
  timer.expires_after(time);
  co_await timer.async_wait(asio::redirect_error(use_awaitable, ignored));
}

}  // namespace cordon
