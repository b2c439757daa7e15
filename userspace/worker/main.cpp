// cordon-worker does for cordond all that needs no root, one request at a time.
#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/paths.h"
#include "host/unprivileged.h"
#include "worker/requests.h"
#include "worker/system_calls.h"

namespace cordon {
namespace {

void work(Role role) {
  const uint32_t user = role == Role::kStore ? kStoreUser : kWorkerUser;
  // The benchmark may start it without root, and so may a cordond that is about to refuse.
  if (geteuid() == 0) give_up_root(user, user, role == Role::kFiles ? Keep::kReadingAnyFile : Keep::kNothing);
  prctl(PR_SET_NAME, kWorkerName);
  // At a shutdown every process is signalled, and cordond has yet to hand its last events over.
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGPIPE}) std::signal(signal, SIG_IGN);
  if (role == Role::kStore) {
    // Or it would give each batch's pages back, and fault them in again for the next.
    constexpr int kKeptHeapBytes = 2 << 20;
    mallopt(M_TRIM_THRESHOLD, kKeptHeapBytes);
    mallopt(M_MMAP_THRESHOLD, kKeptHeapBytes);
  }
  restrict_worker(role);
  answer_requests();
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) try {
  using cordon::kRoleNames;
  const auto* role = std::ranges::find(kRoleNames, std::string_view(argc == 2 ? argv[1] : ""));
  if (role == kRoleNames.end()) throw cordon::Error("only cordond starts this program");
  cordon::work(static_cast<cordon::Role>(role - kRoleNames.begin()));
  return 0;
} catch (const std::exception& error) {
  cordon::print_error(cordon::kWorkerName, error);
  return 1;
}
