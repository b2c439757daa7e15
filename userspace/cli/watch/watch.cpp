#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <deque>

#include "base/text.h"
#include "base/wording.h"
#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/event_feed.h"
#include "cli/question_text.h"
#include "cli/watch/notification.h"
#include "cli/watch/screen.h"
#include "events/text_writer.h"
#include "launch/connection.h"
#include "launch/terminal_guard.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;
using Style = Line::Style;

class Watch {
 public:
  explicit Watch(const TailRequest& request) : request_(request), feed_(request) {}

  void run() {
    for (;;) {
      if (feed_.fd() < 0) feed_.reconnect();
      if (Clock::now() >= next_listing_) list_sandboxes();
      follow_selection();
      draw();
      std::array<pollfd, 2> watched = {{{STDIN_FILENO, POLLIN, 0}, {feed_.fd(), POLLIN, 0}}};
      // A change of size ends this early.
      poll(watched.data(), watched.size(), kFrameMs);
      if ((watched[0].revents & (POLLHUP | POLLERR)) != 0) return;
      for (int key = 0; (key = Screen::read_key()) != Screen::kNone;) {
        if (key == 'q') return;
        press(key);
      }
      take_events();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kFrameMs = 250;
  // A key that was meant for the last question must not answer the next.
  static constexpr auto kTimeToRead = 500ms;

  void list_sandboxes() try {
    next_listing_ = Clock::now() + 1s;
    Channel channel = connect_to_daemon();
    sandboxes_ = ask<SandboxList>(channel, ListRequest{}).sandboxes;
    std::erase_if(sandboxes_, [&name = request_.name](const SandboxInfo& info) {
      return !name.empty() && info.name != name && info.id != name;
    });
  } catch (const Error&) {
    sandboxes_.clear();  // The top line says that cordond is away.
  }

  // A flood is drawn ten times a second, and not once for each event.
  void take_events() {
    constexpr size_t kMostKept = 200;
    for (const auto end = Clock::now() + 100ms;
         Clock::now() < end && feed_.fd() >= 0 && wait_for(feed_.fd(), POLLIN, 0ms);) {
      const std::optional<Event> event = feed_.read();
      if (!event || event->quiet) continue;
      if (event->op == kStartOp || event->op == kEndOp) next_listing_ = {};
      if (event->is_question()) notify_desktop(*event);
      const bool is_refusal = event->has_decision() && event->decision == CORDON_DECISION_DENY;
      events_.push_back(
          {fmt::format("{:%T} {}", fmt::localtime(event->time_us / 1'000'000), describe_event(*event, false)),
           is_refusal ? Style::kRefusal : Style::kPlain});
      if (events_.size() > kMostKept) events_.pop_front();
    }
  }

  void select(const Event& question) {
    selected_ = question.question_id();
    details_ = describe_question(question);
    answerable_from_ = Clock::now() + kTimeToRead;
    message_.clear();
  }

  void follow_selection() {
    if (feed_.question(selected_) == nullptr && !feed_.questions().empty())
      select(*feed_.questions().front());
  }

  void press(int key) {
    const Event* question = feed_.question(selected_);
    message_.clear();
    // The rest of a sequence that the terminal has sent by itself could hold any letter.
    if (key == '\033') answerable_from_ = Clock::now() + kTimeToRead;
    if (question == nullptr) return;
    if (key == Screen::kUp || key == Screen::kDown) {
      const std::vector<const Event*> all = feed_.questions();
      const size_t position = std::ranges::find(all, question) - all.begin();
      return select(*all[(position + (key == Screen::kDown ? 1 : all.size() - 1)) % all.size()]);
    }
    std::optional<AnswerRequest> answer = answer_for_key(key);
    if (!answer || Clock::now() < answerable_from_) return;
    answer->terminal = request_.terminal;
    try {
      if (answer->allows && !is_shown_whole_)
        throw Error("the question does not fit; make the window larger to allow it");
      message_ = printable(fmt::format("{}", fmt::join(give_answer(*question, *answer), "; ")));
    } catch (const Error& error) {
      message_ = printable(error.what());
    }
  }

  [[nodiscard]] std::vector<Line> question_lines() const {
    const Event* question = feed_.question(selected_);
    if (question == nullptr) return {};
    const std::vector<const Event*> all = feed_.questions();
    std::vector<Line> lines = {
        {fmt::format("Question {} of {}  ({})", std::ranges::find(all, question) - all.begin() + 1,
                     all.size(), selected_),
         Style::kQuestion}};
    for (const std::string& detail : details_) lines.push_back({detail});
    return lines;
  }

  [[nodiscard]] std::vector<Line> sandbox_lines(size_t most) const {
    constexpr const char* kRow = "{:16.16}  {:>7}  {:>7}  {:>7}  {}";
    std::vector<Line> lines = {
        {fmt::format(kRow, "SANDBOX", "PID", "EVENTS", "REFUSED", "COMMAND"), Style::kHeading}};
    for (const SandboxInfo& info : sandboxes_)
      lines.push_back(
          {fmt::format(kRow, info.name, info.pid, info.events, info.refused, shell_words(info.command))});
    if (most > 1 && lines.size() > most)
      lines[most - 1] = {fmt::format("and {} more", lines.size() - most + 1)};
    lines.resize(most > 1 ? std::min(lines.size(), most) : 0);
    return lines;
  }

  // The question has the first claim on the rows.
  void draw() {
    std::vector<Line> question = question_lines();
    const size_t needed = Screen::rows_for(question) + 2;
    is_shown_whole_ = needed <= Screen::rows();
    const size_t spare = Screen::rows() - std::min(needed, Screen::rows());
    std::vector<Line> above = sandbox_lines(spare / 3);
    if (!above.empty()) above.emplace_back();
    std::vector<Line> below;
    if (!question.empty()) below.emplace_back();
    below.push_back({"EVENTS", Style::kHeading});
    const size_t room = spare - std::min(spare, above.size() + below.size());
    below.insert(below.end(), events_.end() - static_cast<ptrdiff_t>(std::min(room, events_.size())),
                 events_.end());
    above.insert(above.begin(),
                 {feed_.fd() < 0 ? " Cordon: cordond has stopped. Policies still hold, and nothing is asked."
                                 : fmt::format(" Cordon   sandboxes: {}   questions: {}", sandboxes_.size(),
                                               feed_.questions().size()),
                  Style::kBar});
    const char* keys = question.empty()
                           ? " q quit"
                           : " o allow once   r allow for this run   s save   d deny   Up/Down   q quit";
    Screen::draw(above, question, below, {message_.empty() ? keys : " " + message_, Style::kBar});
  }

  const TailRequest request_;
  EventFeed feed_;
  const Screen screen_;
  std::vector<SandboxInfo> sandboxes_;
  Clock::time_point next_listing_;
  std::deque<Line> events_;
  std::string selected_;
  std::vector<std::string> details_;
  Clock::time_point answerable_from_;
  bool is_shown_whole_ = false;
  std::string message_;  // in place of the keys, until the next is pressed or another question is shown
};

}  // namespace

int watch_command(const Arguments& arguments) {
  const uint64_t terminal = terminal_of(STDOUT_FILENO);
  if (terminal == 0 || terminal_of(STDIN_FILENO) != terminal)
    throw Error("`cordon watch` needs a terminal", "A program can use `cordon tail --ask --json`.");
  start_daemon_if_root();
  Watch({arguments.name, true, terminal}).run();
  return 0;
}

}  // namespace cordon
