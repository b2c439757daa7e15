// The bytes of one message on the control socket.
#include "fuzz.h"
#include "protocol/messages.h"

namespace cordon {

void fuzz(std::string_view input) {
  const std::optional<Message> message = unless_refused([&] { return decode(input); });
  if (!message) return;
  const std::string bytes = encode(*message);
  const Message again = decode(bytes);
  require(again.index() == message->index() && encode(again) == bytes, "a message is read back as it was");

  // These index tables of names.
  if (const auto* event = std::get_if<Event>(&*message)) {
    require(event->decision <= CORDON_DECISION_ASK, "a decision is a known one");
    require(event->reason < CORDON_REASON_COUNT, "a reason is a known one");
  }
  if (const auto* start = std::get_if<StartRequest>(&*message)) {
    for (const Rule& rule : start->rules.unpack())
      require(rule.kind < RuleKind::kCount, "a rule's kind is a known one");
  }
}

}  // namespace cordon
