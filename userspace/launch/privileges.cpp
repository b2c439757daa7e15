#include "launch/privileges.h"

#include <grp.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include <charconv>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "launch/command_filter.h"

namespace cordon {

void drop_privileges() {
  // Without these, root would get every capability back at exec. no_new_privs covers all other users.
  if (prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED, 0, 0, 0) == 0) {
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
      checked(cap_drop_bound(capability), "drop the capability bounding set");
    }
  }
  const std::unique_ptr<std::remove_pointer_t<cap_t>, decltype(&cap_free)> none(cap_init(), cap_free);
  checked(cap_set_proc(none.get()), "drop capabilities");
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
}

void filter_system_calls() {
  const std::span<const sock_filter> instructions = command_filter();
  const sock_fprog filter{static_cast<uint16_t>(instructions.size()),
                          const_cast<sock_filter*>(instructions.data())};
  checked(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0, 0), "install the system call filter");
}

void become_invoking_user() {
  const char* text = std::getenv("SUDO_UID");
  if (geteuid() != 0 || text == nullptr) return;
  uid_t uid = 0;
  const char* end = text + std::strlen(text);
  const auto parsed = std::from_chars(text, end, uid);
  const passwd* account = parsed.ec == std::errc() && parsed.ptr == end ? getpwuid(uid) : nullptr;
  if (account == nullptr)
    throw Error(std::string("SUDO_UID names no user: ") + text, "Unset it to run as root.");
  if (uid == 0) return;
  const gid_t gid = account->pw_gid;
  setenv("HOME", account->pw_dir, 1);
  setenv("SHELL", account->pw_shell, 1);
  setenv("USER", account->pw_name, 1);
  setenv("LOGNAME", account->pw_name, 1);
  for (const char* name : {"SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_COMMAND", "SUDO_HOME", "MAIL"})
    unsetenv(name);
  checked(initgroups(account->pw_name, gid), "take the invoking user's groups");
  checked(setresgid(gid, gid, gid), "take the invoking user's group");
  checked(setresuid(uid, uid, uid), "become the invoking user");
}

}  // namespace cordon
