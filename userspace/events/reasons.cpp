#include "events/reasons.h"

#include <array>

#include "protocol/event.h"

namespace cordon {

std::string_view describe_reason(cordon_reason reason) {
  static constexpr std::array<std::string_view, CORDON_REASON_COUNT> kTexts = {
      "allowed",
      "a protected name that is the sandbox's own",
      "recorded",
      "no rule allows it",
      "denied",
      "in a scratch folder, and not the sandbox's own",
      "a protected name",
      "a device needs a rule that starts with /dev",
      "the new name would give other access than the old",
      "a link would make a read-only file writable",
      "only the gateway may go there, and it is not running in this network",
      "the client gave no host name, by HTTP or TLS",
      "a name does not admit this machine's own, link-local or multicast addresses",
      "QUIC is not checked, so clients must fall back to TCP",
      "Cordon's own files are never writable",
      "no policy may change the kernel's controls or the host's devices",
      "it belongs to something outside the sandbox",
      "no policy can allow it",
      "its filesystem is not in the mount table of the run",
      "its path is more than 512 names deep, or could not be worked out",
      "the request is malformed, or could be read in two ways",
      "it is past a limit of the gateway",
      "the proxy refused it, or cannot be reached",
      "it could lead to the proxy itself, or show its log-in",
      "a nested sandbox goes only to the address that it chose",
      kCallersLimit,
      "a folder above it was renamed from outside during the run; rename that back, or start the run again",
      "it has other hard links, which would change too; replace it with a copy first",
      "the request names another host or port than its connection does",
      "it carries a credential that Cordon did not issue for this host",
      "it could give a secret away",
      "the server's certificate cannot be verified",
      "the client broke off at the gateway's certificate, as one does that pins its own roots",
      "a rule must read this host's requests, and they cannot be decrypted in this run",
  };
  static_assert(!kTexts.back().empty());
  return kTexts.at(reason);
}

}  // namespace cordon
