#include "client/reporter.h"

#include <termios.h>

#include "base/error.h"
#include "base/io.h"
#include "base/text.h"
#include "events/json_writer.h"
#include "events/text_writer.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLinesInBurst = 20;
constexpr auto kBurstTime = 10s;

// A full-screen program owns such a terminal, and a stray line would wreck its display.
bool is_raw_terminal() {
  termios modes{};
  return tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) == 0;
}

// Nobody reading standard error is no reason to end the command.
void print(const std::string& text) {
  try {
    write_all(STDERR_FILENO, text, "standard error");
  } catch (const Error&) {
    return;
  }
}

}  // namespace

Reporter::Reporter(bool quiet, Fd events_file, std::vector<std::string> removed_variables)
    : quiet_(quiet), file_(std::move(events_file)) {
  summary_.note_removed_variables(std::move(removed_variables));
}

void Reporter::write_to_file(const Event& event) {
  try {
    if (file_) write_all(file_.get(), json_line(event), "the file of --events");
  } catch (const Error& error) {
    file_.reset();
    file_failure_ = error.what();
  }
}

bool Reporter::may_print_now() {
  if (quiet_ || is_raw_terminal()) return false;
  const auto now = std::chrono::steady_clock::now();
  if (lines_in_burst_ == 0 || now - burst_start_ > kBurstTime) {
    burst_start_ = now;
    lines_in_burst_ = 0;
  }
  if (++lines_in_burst_ == kLinesInBurst + 1)
    print("cordon: more refusals follow; `cordon tail` shows them all\n");
  return lines_in_burst_ <= kLinesInBurst;
}

void Reporter::report(const Event& event, bool is_to_show) {
  write_to_file(event);
  // The run around this one prints its own refusals.
  if (is_to_show && summary_.add(event) && (event.layer == kOwnLayer || event.is_administrators()) &&
      may_print_now())
    print(run_line(event, wants_colour(STDERR_FILENO)));
}

void Reporter::warn(const std::string& message) const {
  if (!quiet_) print("cordon: warning: " + printable(message) + "\n");
}

void Reporter::conclude(bool has_all_events) const {
  if (!quiet_) print(summary_.text());
  if (!has_all_events)
    print("cordon: cordond stopped during the run; the policy held, but events are missing\n");
  if (!file_failure_.empty()) print("cordon: events are missing: " + printable(file_failure_) + "\n");
}

}  // namespace cordon
