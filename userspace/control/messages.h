#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "events/event.h"
#include "policy/model.h"

namespace cordon {

inline constexpr size_t kMaxInheritedDescriptors = 200;

// Requests. A connection carries one, and its replies.

// Descriptors go by their numbers in the caller: closing one that it had sent could block cordond for good.
// Answered by Started, then an Event for each, then Finished.
struct StartRequest {
  std::string name;  // empty asks for one to be made up
  std::vector<std::string> command;
  std::string folder;
  bool audit = false;
  std::vector<Rule> rules;
  int child = -1;              // a pidfd of the caller's waiting child
  std::vector<int> inherited;  // by that child
};

// Takes a run's events up again after cordond has restarted.
struct ResumeRequest {
  std::string id;
};
// Follows a StartRequest or ResumeRequest when the command has ended.
struct FinishRequest {};
struct TailRequest {
  std::string name;
};
struct ListRequest {};
struct KillRequest {
  std::string name;
};
struct DescribeRequest {
  std::string name;
};

// Replies.

struct Failure {
  std::string what;
  std::string mend;
};
struct Done {};
// Comes with the cgroup's `cgroup.kill` and `cgroup.events`, so that the run can end without cordond.
struct Started {
  std::string id;
  std::string name;
  uint32_t slot = 0;
};
struct Finished {
  uint64_t happened = 0;
};
struct SandboxInfo {
  std::string id;
  std::string name;
  uint32_t uid = 0;
  int32_t pid = 0;
  int64_t started_us = 0;
  bool audit = false;
  std::string folder;
  std::vector<std::string> command;
  std::string cgroup;
  uint64_t events = 0;
};
struct SandboxList {
  std::vector<SandboxInfo> sandboxes;
};
// The sandbox asked about, then each one around it.
struct Description {
  struct Layer {
    std::string name;
    bool audit = false;
    std::vector<Rule> rules;
  };
  std::vector<Layer> layers;
};

// What cordond keeps on disk of a running sandbox, in the same encoding.
struct SandboxRecord {
  SandboxInfo info;
  uint32_t group = 0;
  int32_t launcher = 0;
  uint64_t launcher_start = 0;
  uint64_t cgroup_id = 0;  // 0 until the sandbox is ready for its command
  std::vector<Rule> rules;
  std::vector<cordon_inherited> inherited;
};

inline constexpr const char* kGatewayName = "cordon-gateway";
inline constexpr const char* kGatewayFlag = "--gateway";

// Between cordond and a gateway that it starts: GatewaySetup, Done once it has no privileges, Started once it
// is confined, and GatewayReady.

// Comes with the launcher's network namespace, root folder and pidfd.
struct GatewaySetup {
  uint32_t uid = 0;
  uint32_t gid = 0;
  bool audit = false;
  std::vector<Rule> rules;
};
struct GatewayReady {
  std::array<std::array<uint16_t, 2>, 2> ports{};  // as in cordon_layer
};

// The position in this list is the message's number on the wire: add at the end.
using Message = std::variant<Failure, Done, StartRequest, ResumeRequest, FinishRequest, TailRequest,
                             ListRequest, KillRequest, DescribeRequest, Started, Finished, SandboxList,
                             Description, Event, SandboxRecord, GatewaySetup, GatewayReady>;

std::string encode(const Message& message);
// Throws for anything malformed.
Message decode(std::string_view bytes);

}  // namespace cordon
