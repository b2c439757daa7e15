#include "events/event_fields.h"

#include "events/json_writer.h"

namespace cordon {
namespace {

using Value = nlohmann::ordered_json;
using enum EventField::Type;
using enum EventField::Presence;

template <typename Given>
Value only_if(bool is_there, const Given& given) {
  return is_there ? Value(given) : Value();
}

Value if_decided(const Event& event, const std::string& text) {
  return only_if(!text.empty() && event.has_decision(), text);
}

bool names_process(const Event& event) { return event.pid != 0 && event.has_decision(); }

Value id_of(const Event& event) {
  return event.is_question() ? Value(event.question_id()) : only_if(event.op == kAnswerOp, event.target);
}

constexpr auto kEventFields = std::to_array<EventField>({
    {"version", kNumber, kAlways, "1. Ignore the fields and operations that you do not know.",
     [](const Event& /*event*/) { return Value(kEventVersion); }},
    {"time", kText, kAlways, "When it happened, in UTC.",
     [](const Event& event) { return Value(format_time(event.time_us)); }},
    {"host", kText, kAlways, "The machine's name.", [](const Event& event) { return Value(event.host); }},
    {"sandbox", kText, kAlways, "The sandbox's name, which a later run may reuse.",
     [](const Event& event) { return Value(event.sandbox); }},
    {"sandbox_id", kText, kAlways, "The sandbox's random id.",
     [](const Event& event) { return Value(event.sandbox_id); }},
    {"seq", kNumber, kAlways, "Its number among the sandbox's events, from 1.",
     [](const Event& event) { return Value(event.seq); }},
    {"container", kContainer, kSometimes, "What the engine says of the container.",
     [](const Event& event) { return event.container ? container_json(event.container) : Value(); }},
    {"decision", kDecision, kSometimes, "What was decided. A notice and a count of lost events have none.",
     [](const Event& event) { return only_if(event.has_decision(), kDecisionNames.at(event.decision)); }},
    {"id", kText, kSometimes, "The id of a question.", id_of},
    {"op", kText, kAlways, "The operation, such as file.read or net.connect.",
     [](const Event& event) { return Value(event.op); }},
    {"method", kText, kSometimes, "The method of a request.",
     [](const Event& event) { return event.is(CORDON_OP_REQUEST) ? Value(event.method()) : Value(); }},
    {"target", kName, kSometimes, "What it acted on. The command chose it, so escape it before you show it.",
     [](const Event& event) {
       return only_if(
           event.has_decision() || (event.is_notice() && !event.target.empty() && event.op != kAnswerOp),
           event.target);
     }},
    {"destination", kName, kSometimes, "The new name, for a rename or a link.",
     [](const Event& event) { return if_decided(event, event.destination); }},
    {"name", kName, kSometimes, "The host name of a connection.",
     [](const Event& event) { return if_decided(event, event.name); }},
    {"argv", kTexts, kSometimes, "A command's arguments, with secrets masked.",
     [](const Event& event) {
       return only_if(event.is(CORDON_OP_EXEC) || (!event.argv.empty() && event.is_notice()), event.argv);
     }},
    {"difference", kTexts, kSometimes, "The settings of git's that would go or come.",
     [](const Event& event) {
       return only_if(event.is(CORDON_OP_RENAME) && !event.argv.empty(), event.argv);
     }},
    {"layer", kText, kSometimes,
     "Which policy decided: run, guardrail:NAME, attachment:NAME or an enclosing sandbox.",
     [](const Event& event) {
       return only_if(event.has_decision() || (event.is_notice() && !event.layer.empty()), event.layer);
     }},
    {"rule", kText, kSometimes,
     "The rule or the reason. For a question, the rule that allowing it would add.",
     [](const Event& event) { return only_if(event.has_decision(), event.rule); }},
    {"policy", kText, kSometimes, "In a notice, the SHA-256 of the policy's rules.",
     [](const Event& event) { return only_if(!event.policy.empty() && event.is_notice(), event.policy); }},
    {"message", kText, kSometimes, "A notice's text.",
     [](const Event& event) { return only_if(event.is_notice(), event.rule); }},
    {"pid", kNumber, kSometimes, "The process, as the host sees it.",
     [](const Event& event) { return only_if(event.pid != 0 && event.op != kLostOp, event.pid); }},
    {"ppid", kNumber, kSometimes, "Its parent.",
     [](const Event& event) { return only_if(names_process(event), event.ppid); }},
    {"uid", kNumber, kSometimes, "Its user.",
     [](const Event& event) { return only_if(event.pid != 0 && event.op != kLostOp, event.uid); }},
    {"exe", kName, kSometimes, "Its program.",
     [](const Event& event) { return only_if(names_process(event), event.exe); }},
    {"parent_exe", kName, kSometimes, "The parent's program, for a recorded exec.",
     [](const Event&
            event) { return only_if(!event.parent_exe.empty() && names_process(event), event.parent_exe); }},
    {"confined", kFlag, kSometimes, "In an attachment's event, whether the process is in a sandbox too.",
     [](const Event& event) {
       return only_if(event.is_attached && event.has_decision(), event.is_confined);
     }},
    {"total", kNumber, kSometimes, "At a sandbox's end, the sum of its events' counts.",
     [](const Event& event) { return only_if(event.op == kEndOp, event.total); }},
    {"proven", kFlag, kSometimes, "A heartbeat's finding.",
     [](const Event& event) { return only_if(event.op == kHeartbeatOp, event.is_proven); }},
    {"count", kNumber, kAlways, "How many times it happened.",
     [](const Event& event) { return Value(event.count); }},
    {"quiet", kFlag, kSometimes,
     "Whether programs meet this refusal in passing, so that it is not displayed.",
     [](const Event& event) { return only_if(event.quiet, true); }},
    {"truncated", kFlag, kSometimes, "Whether a path or the arguments were cut short.",
     [](const Event& event) { return only_if(event.truncated, true); }},
});

}  // namespace

std::span<const EventField> event_fields() { return kEventFields; }

}  // namespace cordon
