#pragma once

#include "control/channel.h"
#include "daemon/administration.h"
#include "daemon/keeper.h"

namespace cordon {

// Answers the control socket, with a thread for each connection, so that a stalled one delays no other.
class Server {
 public:
  Server(const Layers& layers, const Marks& marks, const Registry& registry, Dispatcher& dispatcher,
         Keeper& keeper, Recorder& recorder, Administration& administration, std::string cgroup_root);

  [[noreturn]] void run();

 private:
  void accept_one();
  [[nodiscard]] Caller identify(const Channel& channel) const;
  void serve(Channel& channel, const Caller& caller);
  void answer(Channel& channel, const Caller& caller, Message request);
  void administer(Channel& channel, const Caller& caller, Message request);
  void stream_log(Channel& channel, const Caller& caller, const Filter& filter);
  void reply(Channel& channel, const Caller& caller, const std::function<Message()>& compose);
  void stream_run(Channel& channel, const SandboxPtr& sandbox);
  void stream_tail(Channel& channel, const Caller& caller, const std::string& name);
  [[nodiscard]] SandboxPtr launched_by(const Caller& caller, const std::string& id) const;
  [[nodiscard]] SandboxList list(const Caller& caller) const;
  [[nodiscard]] Description describe(const Caller& caller, const std::string& name) const;
  [[nodiscard]] Description describe_oversight(const Caller& caller) const;
  void add_attachments(Description& description, const std::string& cgroup) const;

  const Layers& layers_;
  const Marks& marks_;
  const Registry& registry_;
  Dispatcher& dispatcher_;
  Keeper& keeper_;
  Recorder& recorder_;
  Administration& administration_;
  const std::string cgroup_root_;
  Fd listener_;
  Quota connection_quota_{1100, "you already have 1,100 connections to cordond"};
  Quota request_quota_{64 << 20, "your requests to cordond already take 64 MiB"};
  Quota tail_quota_{16, "you already run 16 tails"};
  Quota log_quota_{4, "you already run 4 searches of the audit store"};
  Turns composers_{6, 2};
};

}  // namespace cordon
