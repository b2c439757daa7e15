// cordon-gateway checks one sandbox's host names and requests, as that sandbox's user.
#include <fmt/core.h>
#include <malloc.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "base/paths.h"
#include "gateway/server.h"
#include "gateway/tls/authority.h"
#include "host/unprivileged.h"

namespace cordon {
namespace {

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  checked(getrlimit(resource, &limit), "read a limit");
  limit.rlim_cur = limit.rlim_max = std::min(most, limit.rlim_max);
  checked(setrlimit(resource, &limit), "set a limit");
}

// Enters the launcher's network, and then becomes its user for good, or nobody in place of root.
void become_gateway_user(int network_namespace, uid_t uid, gid_t gid) {
  checked(setns(network_namespace, CLONE_NEWNET), "enter the launcher's network");
  checked(chdir("/"), "change to /");
  lower_limit(RLIMIT_NOFILE, 16384);
#ifndef CORDON_SANITIZED  // whose shadow memory would count
  lower_limit(RLIMIT_DATA, 512 << 20);
#endif
  lower_limit(RLIMIT_CORE, 0);
  // A nested sandbox's gateway lives in the sandbox around it, which must not be able to trace it.
  give_up_root(uid != 0 ? uid : kNobody, gid != 0 ? gid : kNobody);
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) {
  using namespace cordon;
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  // For a launcher, which would start more slowly if it linked OpenSSL.
  if (argc == 2 && argv[1] == std::string_view("--authority")) {
    fmt::print("{}", to_line(CertificateAuthority::create()));
    return 0;
  }
  if (argc != 3) {
    print_error(kGatewayName, Error("only cordond starts this program"));
    return 1;
  }
  Channel channel{Fd(kGatewayChannel), Channel::Descriptors::kAccept};
  try {
    become_gateway_user(Fd(kLauncherNetwork).get(), std::stoul(argv[1]), std::stoul(argv[2]));
    prctl(PR_SET_NAME, kGatewayName);
    std::signal(SIGPIPE, SIG_IGN);
    // Or each piece of a stream would be given back to the kernel, and cleared again.
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    channel.send(Done{});
    serve_sandbox(channel);
  } catch (const std::exception& error) {
    channel.send_failure(error);
  }
  return 1;
}
