// Usage: cordon-bench-landlock COMMAND...
//
// As near to `workspace` as Landlock comes: read everything, and write the working directory, /tmp and /dev.
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

namespace {

long must(long result, const char* action) {
  if (result >= 0) return result;
  std::perror(action);
  std::exit(125);
}

void grant(long ruleset, const char* path, __u64 access) {
  const landlock_path_beneath_attr rule{access, static_cast<int>(must(open(path, O_PATH | O_CLOEXEC), path))};
  must(syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0), path);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  // Each of the later versions of its interface that matter here adds one right.
  const long version =
      must(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION), "Landlock");
  const int rights = 13 + (version >= 2 ? 1 : 0) + (version >= 3 ? 1 : 0) + (version >= 5 ? 1 : 0);
  const landlock_ruleset_attr handled{.handled_access_fs = (1ULL << rights) - 1};
  const long ruleset = must(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0), "Landlock");
  grant(ruleset, "/",
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR);
  for (const char* path : {".", "/tmp", "/dev"}) grant(ruleset, path, handled.handled_access_fs);
  must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs");
  must(syscall(SYS_landlock_restrict_self, ruleset, 0), "Landlock");
  return static_cast<int>(must(execvp(argv[1], argv + 1), argv[1]));
}
