#include "administered.h"

#include <fmt/core.h>

#include "protocol/event.h"

namespace cordon::test {

void Administered::SetUp() {
  Internet::SetUp();
  must("mkdir -p /etc/cordon/guardrails.d /etc/cordon/attachments.d /sys/fs/cgroup/team/inner", kRoot);
  started_ = format_time(now_us());
}

void Administered::TearDown() {
  must(R"sh(rm -rf /etc/cordon; cordon reload
    for team in /sys/fs/cgroup/team*; do
      case $team in *-gateway-*) continue; esac
      ! test -d $team || { echo 1 >$team/cgroup.kill; await "find $team -depth -type d -exec rmdir {} + 2>/dev/null"; }
    done
    await 'test -z "$(ls /run/cordon/attachments)"')sh",
       kRoot);
  Internet::TearDown();
}

void Administered::put(const std::string& name, const std::string& text) const {
  must(fmt::format("cat >/etc/cordon/{} <<'END'\n{}\nEND", name, text), kRoot);
}

void Administered::guard(const std::string& name, const std::string& text) const {
  put(fmt::format("guardrails.d/{}.toml", name), text);
  must("cordon reload", kRoot);
}

void Administered::attach(const std::string& text, const std::string& flags) const {
  put("team.toml", text);
  must("cordon attach --cgroup /team -p /etc/cordon/team.toml " + flags, kRoot);
}

std::string Administered::in_team(const std::string& script, const User& user,
                                  const std::string& cgroup) const {
  return sh(fmt::format("cat >/run/script <<'END'\n{}\nEND\necho $$ >/sys/fs/cgroup/{}/cgroup.procs\n"
                        "exec setpriv --reuid={} --regid={} --clear-groups sh /run/script 2>&1",
                        script, cgroup, user.uid, user.uid),
            kRoot)
      .out;
}

std::vector<Logged> Administered::logged(const std::string& filters, const User& user) const {
  const std::string lines = must(fmt::format("cordon log --json --since {} {}", started_, filters), user);
  write_all(open_file(home_ + "/logged", O_WRONLY | O_CREAT | O_TRUNC).get(), lines, "the log");
  return events("logged");
}

void Administered::restart_daemon(const std::string& meanwhile) const {
  must(fmt::format("{}\n{}\ncordon ps", kKillDaemon, meanwhile), kRoot);
}

}  // namespace cordon::test
