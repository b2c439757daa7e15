// Usage: ask FILE COMMAND...
//
// Runs COMMAND under the default policy and prints its events. The first time that it is refused FILE, which
// is an absolute path with no wildcard, it is allowed to read that.
#include <cordon.h>
#include <stdio.h>
#include <string.h>

static int fail(void) {
  fprintf(stderr, "ask: %s\n", cordon_last_error());
  return 125;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  struct cordon_policy* policy = cordon_policy_load(NULL, NULL, NULL);
  if (!policy) return fail();
  struct cordon_sandbox* sandbox = cordon_spawn(policy, (const char* const*)argv + 2, NULL, NULL);
  cordon_policy_free(policy);
  if (!sandbox) return fail();

  const char* const grant[] = {"--read", argv[1], NULL};
  const struct cordon_sandbox_event* event = NULL;
  int is_granted = 0;
  int result = 0;
  while ((result = cordon_next_event(sandbox, -1, &event)) == CORDON_EVENT) {
    fprintf(stderr, "%s\n", event->json);
    if (is_granted || strcmp(event->target, argv[1]) != 0) continue;
    is_granted = 1;
    if (cordon_allow(sandbox, grant) != 0) fail();
  }
  if (result < 0) fail();
  const int status = cordon_wait(sandbox);
  cordon_sandbox_free(sandbox);
  return status < 0 ? fail() : status;
}
