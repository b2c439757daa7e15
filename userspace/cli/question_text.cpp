#include "cli/question_text.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "base/process.h"
#include "base/text.h"
#include "events/text_writer.h"

namespace cordon {
namespace {

// Up to the sandbox's launcher. A process chooses its own name, so this goes by its file.
std::string parents_of(const Event& question) {
  constexpr size_t kMostShown = 6;
  std::vector<std::string> names;
  try {
    for (auto pid = static_cast<pid_t>(question.ppid); names.size() < kMostShown;) {
      const Process process = Process::open(pid);
      if (process.cgroup().find("/cordon-" + question.sandbox_id) == std::string::npos) break;
      std::error_code hidden;
      const std::string program =
          std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), hidden).filename();
      names.push_back(fmt::format("{:.32}[{}]", program, pid));
      pid = process.status().parent;
    }
  } catch (const Error&) {
    names.emplace_back("...");
  }
  return names.empty() ? "none in the sandbox" : fmt::format("{}", fmt::join(names, " < "));
}

}  // namespace

std::vector<std::string> describe_question(const Event& question) {
  std::vector<std::string> lines;
  const auto add = [&lines](std::string_view label, const std::string& text) {
    lines.push_back(fmt::format("{:9}{}", label, printable(text)));
  };
  add("Sandbox", question.sandbox);
  if (question.pid != 0) {
    add("Program", fmt::format("{}[{}]", question.exe, question.pid));
    add("Parents", parents_of(question));
  } else {
    add("From", "another machine");
  }
  add("Wants", describe_action(question));
  add("Allows", question.rule);
  if (question.is(CORDON_OP_RENAME)) {
    for (const std::string& line : question.argv) add("Change", line);
  }
  if (question.reason == CORDON_PROTECTED_NAME)
    add("Warning", "programs outside the sandbox run or obey this file");
  return lines;
}

std::optional<AnswerRequest> answer_for_key(int key) {
  if (key != 'o' && key != 'r' && key != 's' && key != 'd') return std::nullopt;
  return AnswerRequest{.allows = key != 'd', .once = key == 'o', .saves = key == 's'};
}

}  // namespace cordon
