#include "cli/prompter.h"

#include <fmt/ranges.h>
#include <termios.h>

#include "base/text.h"
#include "cli/answer.h"
#include "cli/question_text.h"
#include "launch/answering.h"
#include "launch/terminal_guard.h"

namespace cordon {
namespace {

constexpr const char* kChoices = "Allow [o]nce, for this [r]un, or [s]ave it; or [d]eny? ";

AnswerRequest parse_answer(const std::vector<std::string>& words) {
  const std::string option = words.size() == 3 ? words[2] : "";
  if (words.size() < 2 || words.size() > 3 || (words[1] != "allow" && words[1] != "deny") ||
      (!option.empty() && option != "--once" && option != "--save"))
    throw Error("that is no answer", "Write: ID allow|deny [--once|--save]");
  return {words[0], words[1] == "allow", option == "--once", option == "--save"};
}

}  // namespace

Prompter::Prompter(const EventFeed& feed, bool is_json, uint64_t terminal)
    : feed_(feed),
      is_interactive_(!is_json && terminal != 0 && terminal_of(STDIN_FILENO) == terminal),
      terminal_(terminal) {}

int Prompter::fd() const {
  // Reading in the background would stop us.
  const bool is_in_background = isatty(STDIN_FILENO) != 0 && tcgetpgrp(STDIN_FILENO) != getpgrp();
  return has_ended_ || is_in_background ? -1 : STDIN_FILENO;
}

void Prompter::prompt() {
  if (!is_interactive_ || fd() < 0 || is_prompting() || feed_.questions().empty()) return;
  const Event& question = *feed_.questions().front();
  // The sandbox can withdraw a question just as the user answers it.
  if (!shown_.empty() && !is_answered_)
    answerable_from_ = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  is_answered_ = false;
  shown_ = question.question_id();
  // What was typed for the last question must not answer this one.
  tcflush(STDIN_FILENO, TCIFLUSH);
  unread_.clear();
  write_all(STDOUT_FILENO, fmt::format("\n{}\n{}", fmt::join(describe_question(question), "\n"), kChoices),
            "standard output");
}

void Prompter::take_line(const std::string& line) try {
  const std::vector<std::string> words = split(replace_all(replace_all(line, "\r", ""), "\t", " "), ' ');
  std::optional<AnswerRequest> answer;
  if (is_prompting() && words.size() <= 1) {
    answer = words.empty() || words[0].size() != 1 ? std::nullopt : answer_for_key(words[0][0]);
    if (!answer || std::chrono::steady_clock::now() < answerable_from_)
      return write_all(STDOUT_FILENO, kChoices, "standard output");
    answer->id = shown_;
  } else if (!words.empty()) {
    answer = parse_answer(words);
  } else {
    return;
  }
  answer->terminal = terminal_;
  for (const std::string& said : give_answer(open_question(answer->id), *answer))
    fmt::print(stderr, "cordon: {}\n", printable(said));
  is_answered_ |= answer->id == shown_;
} catch (const Error& error) {
  print_error("cordon", error);
}

void Prompter::read_answers() {
  constexpr size_t kMaxLineBytes = 1024;
  std::array<char, kMaxLineBytes> bytes{};
  const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
  has_ended_ = count <= 0;
  unread_ += has_ended_ ? std::string_view("\n") : std::string_view(bytes.data(), count);
  for (size_t end = 0; (end = unread_.find('\n')) != std::string::npos; unread_.erase(0, end + 1))
    take_line(unread_.substr(0, end));
  unread_.resize(std::min(unread_.size(), kMaxLineBytes));
}

}  // namespace cordon
