#include "daemon/server/server.h"

#include <malloc.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>

#include "base/paths.h"
#include "daemon/questions/asking.h"
#include "daemon/sandbox/changes.h"
#include "daemon/sandbox/containers.h"
#include "daemon/sandbox/gateways.h"
#include "daemon/sandbox/join.h"
#include "daemon/sandbox/life_cycle.h"
#include "daemon/sandbox/resource_limits.h"
#include "daemon/sandbox/start.h"
#include "daemon/server/connection.h"
#include "daemon/server/control_socket.h"
#include "kernel/log.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;

constexpr auto kRequestTime = 10s;

void send_failure(Channel& channel, const std::exception& error) {
  try {
    channel.send_failure(error);
  } catch (const Error& second) {
    log(LOG_WARNING, "{}", second.what());
  }
}

bool send_all(Channel& channel, const std::vector<Event>& events) {
  return std::ranges::all_of(events, [&channel](const Event& event) { return channel.send(event); });
}

// Passes events on until the client speaks or hangs up, or one of `news` is readable. True in the last case.
bool forward_events(Channel& channel, EventQueue& queue, std::array<int, 2> news = {-1, -1}) {
  std::array<pollfd, 4> watched = {
      {{channel.fd(), POLLIN, 0}, {queue.fd(), POLLIN, 0}, {news[0], POLLIN, 0}, {news[1], POLLIN, 0}}};
  while (wait_for(watched, kForever) && watched[0].revents == 0 && send_all(channel, queue.take())) {
    if (watched[2].revents != 0 || watched[3].revents != 0) return true;
  }
  return false;
}

Started state_of(const Sandbox& sandbox) {
  Started started{sandbox.record.info.id, sandbox.record.info.name, *sandbox.slot};
  if (const auto deadline = deadline_of(sandbox)) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(*deadline - std::chrono::steady_clock::now());
    started.time_left_ms = std::max<int64_t>(left.count(), 0);
  }
  return started;
}

void refuse_attachment(const Sandbox& sandbox) {
  if (!sandbox.record.info.is_attachment) return;
  throw Error(fmt::format("{} is an attachment, not a sandbox", sandbox.record.info.name),
              "Take it off with `cordon detach`, or change its file and run `cordon reload`.");
}

void send_view(Channel& channel, const Caller& caller, const SandboxPtr& container) {
  if (!container->is_container() || (caller.uid != 0 && caller.uid != container->record.info.uid))
    throw Error("this is no container of yours");
  View view;
  Fd root;
  container->mailbox.perform([&] {
    if (container->has_stopped) throw Error("the container has ended");
    view.mountinfo = mounts_of(*container);
    if (container->root) root = copy_of(container->root.get());
  });
  const int number = root.get();
  channel.send(view, std::span(&number, root ? 1 : 0));
}

}  // namespace

bool is_launcher(const Caller& caller, const Sandbox& sandbox) {
  return !sandbox.is_container() && sandbox.record.launcher == caller.pid &&
         sandbox.enclosing == caller.sandbox && sandbox.launcher && !sandbox.launcher->has_ended();
}

Error refusal_inside() {
  return Error("inside a sandbox, you can only start a narrower one and ask `cordon why`",
               "Do this from a terminal outside.");
}

Server::Server(Daemon& daemon, Administration& administration)
    : daemon_(daemon), administration_(administration), listener_(open_control_socket(daemon.marks)) {}

void Server::run() {
  for (;;) {
    try {
      // Freed memory is given back in a lull, when the threads that cached some of it have ended.
      if (wait_for(listener_.get(), POLLIN, 5s)) {
        accept_one();
      } else {
        malloc_trim(0);
      }
    } catch (const std::exception& error) {
      log(LOG_WARNING, "{}", error.what());
      std::this_thread::sleep_for(100ms);  // Out of descriptors or threads.
    }
  }
}

void Server::accept_one() {
  auto connection = std::make_unique<Connection>(Fd(checked(
      TEMP_FAILURE_RETRY(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)), "accept a connection")));
  // Even a refusal is left to a thread, since closing can take a moment.
  std::thread([this, connection = std::move(connection)] {
    Channel& channel = *connection->channel;
    try {
      const Caller caller = identify(channel);
      connection->charge = connection_quota_.take(caller.quota_owner, 1);
      serve(channel, caller);
    } catch (const std::exception& error) {
      send_failure(channel, error);
    }
  }).detach();
}

Caller Server::identify(const Channel& channel) const {
  ucred peer{};
  socklen_t size = sizeof(peer);
  checked(getsockopt(channel.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify the caller");
  const uint64_t cgroup = daemon_.marks.caller_of(channel.fd());
  const SandboxPtr sandbox = cgroup != 0 ? daemon_.registry.by_cgroup(cgroup) : nullptr;
  if (cgroup != 0 && !sandbox) throw Error("the caller's sandbox has ended");
  return {peer.uid, peer.gid, quota_owner_for(peer.uid, cgroup != 0), peer.pid, sandbox};
}

void Server::serve(Channel& channel, const Caller& caller) {
  Quota::Charge charge;
  std::optional<Message> request = channel.receive(
      kRequestTime, [&](size_t bytes) { charge = request_quota_.take(caller.quota_owner, bytes); });
  if (!request) return;
  if (auto* start = std::get_if<StartRequest>(&*request)) {
    const SandboxPtr sandbox = start_sandbox(daemon_, caller, std::move(*start));
    charge.reset();
    stream_run(channel, sandbox);
  } else {
    answer(channel, caller, std::move(*request));
  }
}

void Server::answer(Channel& channel, const Caller& caller, Message request) {
  if (const auto* resume = std::get_if<ResumeRequest>(&request)) {
    const SandboxPtr sandbox = daemon_.registry.find(caller, resume->id);
    if (!is_launcher(caller, *sandbox)) {
      throw Error("only its launcher can take a sandbox up again");
    }
    stream_run(channel, sandbox);
  } else if (const auto* screened = std::get_if<Screened>(&request)) {
    const SandboxPtr sandbox = launched_by(caller, screened->id);
    if (!sandbox) throw Error("only its launcher can screen a sandbox's files");
    note_screening(*sandbox, screened->file, screened->finding);
    channel.send(Done{});
  } else if (const auto* vetted = std::get_if<Vetted>(&request)) {
    const SandboxPtr sandbox = launched_by(caller, vetted->id);
    if (!sandbox) throw Error("only its launcher can vet a sandbox's files");
    bool is_wanted = false;
    sandbox->mailbox.perform([&] { is_wanted = take_vetting(daemon_, *sandbox, *vetted); });
    channel.send(is_wanted ? Message(Done{}) : Outdated{});
  } else if (const auto* question = std::get_if<QuestionRequest>(&request)) {
    Event asked;
    with_question(caller, question->id,
                  [&asked](Sandbox& /*sandbox*/, const Event& event) { asked = event; });
    channel.send(asked);
  } else if (const auto* given = std::get_if<AnswerRequest>(&request)) {
    take_answer(caller, *given);
    channel.send(Done{});
  } else if (const auto* described = std::get_if<DescribeRequest>(&request)) {
    reply(channel, caller, [&] { return describe(caller, described->name); });
  } else if (const auto* changed = std::get_if<ChangeRequest>(&request)) {
    change(channel, caller, *changed);
  } else if (caller.sandbox) {
    throw refusal_inside();
  } else if (const auto* tail = std::get_if<TailRequest>(&request)) {
    stream_tail(channel, caller, *tail);
  } else if (auto* container = std::get_if<ContainerRequest>(&request)) {
    channel.send(state_of(*start_container(daemon_, caller, std::move(*container))));
  } else if (const auto* viewed = std::get_if<ViewRequest>(&request)) {
    send_view(channel, caller, daemon_.registry.find(caller, viewed->id));
  } else if (const auto* joining = std::get_if<JoinRequest>(&request)) {
    join(channel, caller, *joining);
  } else if (std::holds_alternative<ListRequest>(request)) {
    reply(channel, caller, [&] { return list(caller); });
  } else if (const auto* kill = std::get_if<KillRequest>(&request)) {
    const SandboxPtr sandbox = daemon_.registry.find(caller, kill->name);
    refuse_attachment(*sandbox);
    sandbox->mailbox.perform([&] {
      sandbox->outcome.ended_by = kill->caller.substr(0, kMaxCallerBytes);
      sandbox->is_container() ? stop_container(daemon_, *sandbox) : end(daemon_, sandbox);
    });
    channel.send(Done{});
  } else if (const auto* log = std::get_if<LogRequest>(&request)) {
    stream_log(channel, caller, log->filter);
  } else if (std::holds_alternative<AdminLayersRequest>(request)) {
    reply(channel, caller, [&] { return describe_admin_layers(caller); });
  } else if (std::holds_alternative<StatusRequest>(request)) {
    reply(channel, caller, [&] { return administration_.status(); });
  } else {
    administer(channel, caller, std::move(request));
  }
}

void Server::change(Channel& channel, const Caller& caller, const ChangeRequest& request) {
  const SandboxPtr sandbox =
      caller.sandbox ? launched_by(caller, request.id) : daemon_.registry.find(caller, request.id);
  if (!sandbox) throw refusal_inside();
  refuse_attachment(*sandbox);
  Fd logins = open_memory_file(Process::open(caller.pid), request.proxy_logins, caller.uid);
  bool is_current = false;
  if (!sandbox->mailbox.perform(
          [&] { is_current = change_policy(daemon_, *sandbox, request, std::move(logins)); }))
    throw Error("the sandbox has ended");
  channel.send(is_current ? Message(Done{}) : Outdated{});
}

// Lets the processes go on that wait for this finding.
void Server::note_screening(Sandbox& sandbox, cordon_suspect file, uint32_t finding) {
  if (finding < CORDON_CLEARED || finding > CORDON_REPLACED)
    throw Error("the message holds an unknown finding");
  if (finding == CORDON_REPLACED) sandbox.access_hook.store(daemon_.screenings.hold_access_hook());
  // A launcher speaks for its own sandbox alone.
  file.tag = CORDON_RUN_TAG(sandbox.record.cgroup_id);
  daemon_.screenings.answer(file, static_cast<cordon_finding>(finding));
}

void Server::administer(Channel& channel, const Caller& caller, Message request) {
  auto* attach = std::get_if<AttachRequest>(&request);
  const auto* detach = std::get_if<DetachRequest>(&request);
  if (attach == nullptr && detach == nullptr && !std::holds_alternative<ReloadRequest>(request))
    throw Error("the message is not a request");
  if (caller.uid != 0) throw Error("only root can attach, detach and reload", "Use sudo.");
  Notes notes;
  if (attach != nullptr) {
    notes.lines = {administration_.attach(std::move(attach->policy))};
  } else if (detach != nullptr) {
    administration_.detach(detach->name);
  } else {
    notes.problems = administration_.reload();
  }
  channel.send(notes);
}

void Server::stream_log(Channel& channel, const Caller& caller, const Filter& filter) {
  const Quota::Charge charge = log_quota_.take(caller.quota_owner, 1);
  Caller asker = caller;
  asker.is_auditor = is_auditor(channel.fd(), caller.gid);
  const std::optional<uint32_t> only_user = asker.only_user();
  if (only_user && std::ranges::any_of(filter.users, [&](uint32_t user) { return user != *only_user; }))
    throw Error("you can see only your own events",
                fmt::format("Root and the group {} see all.", kAuditGroup));
  const std::string warning = daemon_.recorder.search(filter, only_user, channel.fd());
  channel.send(warning.empty() ? Notes{} : Notes{.problems = {warning}});
}

// A launcher in a sandbox may know and change the policy that it gave: it could have given any.
SandboxPtr Server::launched_by(const Caller& caller, const std::string& id) const {
  for (const SandboxPtr& sandbox : daemon_.registry.all()) {
    if (sandbox->record.info.id == id && is_launcher(caller, *sandbox)) return sandbox;
  }
  return nullptr;
}

// A reply can be large, and a caller that never reads must not make cordond keep a thousand of them.
void Server::reply(Channel& channel, const Caller& caller, const std::function<Message()>& compose) {
  auto turn = composers_.take(caller.quota_owner);
  std::string bytes = encode(compose());
  const Quota::Charge charge = request_quota_.take(caller.quota_owner, bytes.size());
  turn.reset();
  channel.send_encoded(std::move(bytes));
}

void Server::stream_run(Channel& channel, const SandboxPtr& sandbox) {
  if (!sandbox->cgroup || !sandbox->slot) throw Error("the sandbox has ended");
  {
    const KillSwitch kill = sandbox->cgroup->kill_switch();
    if (!channel.send(state_of(*sandbox), std::array{kill.kill.get(), kill.events.get()})) return;
  }
  while (forward_events(channel, sandbox->events, {sandbox->revised.fd(), sandbox->errands.fd()})) {
    if (wait_for(sandbox->revised.fd(), POLLIN, 0ms)) {
      sandbox->revised.clear();
      channel.send(state_of(*sandbox));
    }
    for (const Message& errand : sandbox->errands.take()) {
      if (!sandbox->record.context.project.empty()) {
        channel.send(errand);
      } else if (const auto* suspect = std::get_if<ScreenRequest>(&errand)) {
        note_screening(*sandbox, suspect->file, CORDON_WITHHELD);
      }
    }
  }
  // Finished or hung up, the run is over.
  sandbox->mailbox.perform([&] { end(daemon_, sandbox); });
  if (channel.receive(kRequestTime,
                      [](size_t bytes) {
                        if (bytes > encode(FinishRequest{}).size())
                          throw Error("a run takes no other request than to finish");
                      }) &&
      send_all(channel, sandbox->events.take())) {
    channel.send(sandbox->outcome);
  }
}

void Server::stream_tail(Channel& channel, const Caller& caller, const TailRequest& request) {
  const Quota::Charge charge = tail_quota_.take(caller.quota_owner, 1);
  auto watcher = std::make_shared<Dispatcher::Watcher>();
  watcher->caller = caller;
  watcher->caller.is_auditor = is_auditor(channel.fd(), caller.gid);
  watcher->request = request;
  daemon_.dispatcher.watch(watcher);
  if (request.asks) add_listener(watcher);
  if (channel.send(Done{})) forward_events(channel, watcher->events);
}

void Server::join(Channel& channel, const Caller& caller, const JoinRequest& request) {
  const SandboxPtr sandbox = daemon_.registry.find(caller, request.name);
  refuse_attachment(*sandbox);
  const SandboxRecord& record = sandbox->record;
  if (sandbox->is_container()) throw Error(record.info.name + " is a container", "Use its engine's exec.");
  if (!sandbox->launcher || record.environment < 0)
    throw Error("the sandbox's launcher does not offer its environment", "Start the sandbox again.");
  const Fd environment = open_memory_file(*sandbox->launcher, record.environment, record.info.uid);
  const auto shared = daemon_.registry.share_terminal(sandbox, request.terminal);
  const Cgroup cgroup = join_sandbox(daemon_, caller, *sandbox, request);
  const KillSwitch kill = cgroup.kill_switch();
  if (channel.send(Joined{*sandbox->slot, record.info.folder},
                   std::array{kill.kill.get(), kill.events.get(), environment.get()}))
    wait_for(channel.fd(), POLLIN, kForever);
  cgroup.destroy();
}

}  // namespace cordon
