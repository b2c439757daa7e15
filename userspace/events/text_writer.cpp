#include "events/text_writer.h"

#include <fmt/chrono.h>
#include <fmt/color.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.h"
#include "base/wording.h"
#include "events/advice.h"

namespace cordon {
namespace {

std::string styled(std::string_view text, fmt::text_style style, bool colour) {
  return colour ? fmt::format(style, "{}", text) : std::string(text);
}

std::string marked(const Event& event, std::string_view word, bool colour) {
  constexpr std::array kColours = {fmt::terminal_color::red, fmt::terminal_color::yellow,
                                   fmt::terminal_color::green, fmt::terminal_color::cyan};
  return styled(word, fmt::fg(kColours.at(event.decision)) | fmt::emphasis::bold, colour);
}

std::string times(const Event& event) { return event.count > 1 ? fmt::format(" x{}", event.count) : ""; }

std::string cause(const Event& event) {
  return printable(event.layer == kOwnLayer ? event.rule : fmt::format("in {}: {}", event.layer, event.rule));
}

}  // namespace

bool wants_colour(int fd) {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(fd) != 0 && (refusal == nullptr || *refusal == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string describe_container(const Container& container) {
  std::string text =
      container.image.empty() ? fmt::format("container {:.12}", container.id) : container.image;
  if (!container.pod.empty()) text += fmt::format(" in {}/{}", container.pod_namespace, container.pod);
  return printable(text);
}

std::string describe_action(const Event& event) {
  if (event.is(CORDON_OP_REQUEST))
    return printable(fmt::format("{} {} {}", event.op, event.method(), event.target));
  std::string action = fmt::format("{} {}", event.op, event.target);
  if (!event.destination.empty()) action += " -> " + event.destination;
  if (event.target.find(event.name) == std::string::npos) action += fmt::format(" [{}]", event.name);
  return printable(action);
}

std::string run_line(const Event& event, bool colour) {
  constexpr std::array<std::string_view, 4> kWords = {"refused", "would refuse", "allowed", "asks for"};
  const std::string program = printable(event.exe.substr(event.exe.rfind('/') + 1));
  const std::string detail = fmt::format("({}{}{})", program, program.empty() ? "" : "; ", cause(event));
  return fmt::format("cordon: {} {} {}\n",
                     marked(event, event.op == kLimitOp ? "reached" : kWords.at(event.decision), colour),
                     describe_action(event), styled(detail, fmt::emphasis::faint, colour));
}

std::string describe_event(const Event& event, bool colour) {
  const std::string sandbox =
      event.sandbox.empty() ? "cordond"
                            : printable(event.sandbox) +
                                  (event.container ? " (" + describe_container(event.container) + ")" : "");
  if (event.op == kLostOp) {
    return fmt::format("{} {} {} events came too fast to report", sandbox, marked(event, "lost ", colour),
                       event.count);
  }
  const std::string command =
      event.op == kAnswerOp
          ? " " + printable(event.target)
          : (event.argv.empty() || event.is(CORDON_OP_REQUEST) ? "" : "  " + shell_words(event.argv));
  if (event.is_notice()) {
    return fmt::format("{} {}{}  {}", sandbox, styled(event.op, fmt::emphasis::bold, colour), command,
                       styled(printable(event.rule), fmt::emphasis::faint, colour));
  }
  const std::string& program = event.parent_exe.empty() ? event.exe : event.parent_exe;
  const std::string process = event.pid != 0 ? fmt::format("{}[{}]  ", printable(program),
                                                           event.parent_exe.empty() ? event.pid : event.ppid)
                                             : "";
  return fmt::format("{} {} {}{}{}  {}{}", sandbox,
                     marked(event, fmt::format("{:5}", kDecisionNames.at(event.decision)), colour),
                     describe_action(event), times(event), command, process,
                     styled(cause(event), fmt::emphasis::faint, colour));
}

std::string tail_line(const Event& event, bool colour) {
  const std::string hint = allow_command_for(event);
  return fmt::format("{:%T} {}{}\n", fmt::localtime(event.time_us / 1'000'000), describe_event(event, colour),
                     hint.empty() ? "" : "  " + styled(hint, fmt::emphasis::bold, colour));
}

std::string log_line(const Event& event, bool colour) {
  return fmt::format("{:%F %T} {}\n", fmt::localtime(event.time_us / 1'000'000),
                     describe_event(event, colour));
}

}  // namespace cordon
