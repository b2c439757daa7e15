#include "gateway/hooks.h"

#include <sys/socket.h>

#include <algorithm>
#include <cstring>

namespace cordon {
namespace {

cordon_admission admission_for(const std::string& name, const NameClasses& classes, uint32_t revision) {
  cordon_admission admission{};
  cordon_classes& bank = admission.classes[revision & 1];
  bank.revision = revision;
  for (size_t bit = 0; bit < classes.size(); bit++) bank.bits[bit / 64] |= uint64_t{classes[bit]} << bit % 64;
  name.copy(static_cast<char*>(admission.name), sizeof(admission.name) - 1);
  return admission;
}

cordon_request_call call_for(const cordon_endpoint& client, const Refusal& refusal) {
  cordon_request_call call{
      {client, refusal.target.endpoint,
       static_cast<uint32_t>(refusal.ruling.reason | refusal.ruling.rule << CORDON_RULE_SHIFT),
       static_cast<uint16_t>(refusal.op), refusal.is_routine, refusal.guardrail,
       admission_for(refusal.target.name, {}, 0)}};
  refusal.request.copy(static_cast<char*>(call.text), sizeof(call.text) - 1);
  return call;
}

}  // namespace

Hooks::Hooks() : socket_(checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket")) {}

void Hooks::admit(const Address& address, const std::string& name, const NameClasses& classes,
                  uint32_t revision) const {
  cordon_admission_call call{.admission = admission_for(name, classes, revision)};
  std::ranges::copy(address, std::begin(call.address));
  checked(setsockopt(socket_.get(), CORDON_SOL_GATEWAY, CORDON_SET_ADMISSION, &call, sizeof(call)),
          "admit an address of", name);
}

void Hooks::report(const cordon_endpoint& client, const Refusal& refusal) const {
  const cordon_request_call call = call_for(client, refusal);
  const bool is_request = refusal.op == CORDON_OP_REQUEST;
  checked(setsockopt(socket_.get(), CORDON_SOL_GATEWAY, is_request ? CORDON_SET_REQUEST : CORDON_SET_REFUSAL,
                     &call, is_request ? sizeof(call) : sizeof(call.refusal)),
          "report a refusal");
}

Hooks::Held Hooks::hold(const cordon_endpoint& client, const Refusal& refusal, uint64_t fingerprint,
                        uint32_t place) const {
  cordon_request_call call = call_for(client, refusal);
  call.fingerprint = fingerprint;
  call.place = place;
  if (setsockopt(socket_.get(), CORDON_SOL_GATEWAY, CORDON_SET_REQUEST, &call, sizeof(call)) == 0)
    return Held::kWaiting;
  return errno == EALREADY ? Held::kAllowedOnce : Held::kRefused;
}

bool Hooks::has_listener() const {
  int nothing = 0;
  socklen_t size = sizeof(nothing);
  return getsockopt(socket_.get(), CORDON_SOL_GATEWAY, CORDON_GET_LISTENER, &nothing, &size) == 0;
}

std::optional<Target> Hooks::origin_of(int connection) {
  cordon_origin_call call{};
  socklen_t size = sizeof(call);
  if (getsockopt(connection, CORDON_SOL_GATEWAY, CORDON_GET_ORIGIN, &call, &size) != 0) return std::nullopt;
  const auto* name = static_cast<const char*>(call.name);
  return Target{call.destination, {name, strnlen(name, sizeof(call.name))}, call.is_nested != 0};
}

}  // namespace cordon
