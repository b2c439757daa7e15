// The messages of the control socket.
#pragma once

#include <string>
#include <vector>

#include "layout.h"
#include "protocol/event.h"
#include "protocol/packed_rules.h"

namespace cordon {

inline constexpr size_t kMaxInheritedDescriptors = 200;
// Of the words in which a caller says who it is.
inline constexpr size_t kMaxCallerBytes = 256;

// Requests. A connection carries one, and its replies.

// What a later policy for a running sandbox must take from its launcher.
struct LaunchContext {
  std::vector<std::string> homes;
  std::string tmpdir;
  std::string git_folder;
  std::vector<std::string> policies;  // that -p named
  std::string project;                // empty if the launcher screens no files
  std::string state;

  [[nodiscard]] size_t bytes() const;
};

// Descriptors go by their numbers in the caller: closing one that it had sent could block cordond for good.
// Answered by Started, then an Event for each and Started again after each change of policy, then Finished.
struct StartRequest {
  std::string name;  // empty asks for one to be made up
  std::vector<std::string> command;
  std::string folder;
  bool audit = false;
  PackedRules rules;
  int child = -1;              // a pidfd of the caller's waiting child
  std::vector<int> inherited;  // by that child
  bool learns = false;         // auditing leaves denials in force
  LaunchContext context;
  std::vector<std::string> logged_command;  // with its secrets masked
  int proxy_logins = -1;                    // see protocol/proxy_logins.h
  int environment = -1;                     // a memory file with the command's, for `cordon exec`
  bool asks = false;                        // the launcher listens to its questions
  uint64_t terminal = 0;                    // the device of one among those that are inherited
};

// Puts a container that has been created, and not yet started, under a policy. Answered by Started.
struct ContainerRequest {
  Container container;
  int init = -1;  // a pidfd of its first process
  PackedRules rules;
  std::vector<std::string> logged_command;
  std::string folder;
  LaunchContext context;  // whose `state` is the file that cordon-runc keeps
  int proxy_logins = -1;
};

// Answered by View, with the container's root folder if cordond holds it.
struct ViewRequest {
  std::string id;
};
struct View {
  std::string mountinfo;
};

// Puts the caller's waiting child into a running sandbox. Answered by Joined, with the `cgroup.kill` and
// `cgroup.events` of the child's cgroup, and the environment's file. That cgroup ends with the connection.
struct JoinRequest {
  std::string name;
  int child = -1;
  std::vector<std::string> logged_command;
  uint64_t terminal = 0;  // on which its output is shown
};
struct Joined {
  uint32_t slot = 0;
  std::string folder;
  std::vector<std::string> variables;  // filled in for the child
};

// Among a run's events: a process waits to use this file.
struct ScreenRequest {
  std::string path;
  cordon_suspect file{};
};
// The launcher's answer, on a connection of its own. Answered by Done.
struct Screened {
  std::string id;
  cordon_suspect file{};
  uint32_t finding = CORDON_WITHHELD;
};

// Among a run's events: a thread waits to rename this file over a protected one.
struct VetRequest {
  uint32_t thread = 0;
  cordon_suspect file{};
  uint64_t folder = 0;  // the inode number of the destination's
  std::string source;
  std::string destination;
  std::string rule;       // that protects it
  std::string innermost;  // the id of the thread's own sandbox, which may be a nested one
};
// The launcher's answer, on a connection of its own. Done asks it to put the copy in the source's place, and
// Outdated says that it is not needed.
struct Vetted {
  std::string id;
  uint32_t thread = 0;
  cordon_suspect file{};
  int copy = -1;                        // a file with no name yet, unless the source cannot be vetted
  std::vector<std::string> difference;  // empty if it is harmless
  bool must_fail = false;               // nobody is to be asked
};

// Takes a run's events up again after cordond has restarted.
struct ResumeRequest {
  std::string id;
};
// Follows a StartRequest or ResumeRequest when the command has ended.
struct FinishRequest {};
struct TailRequest {
  std::string name;
  bool asks = false;      // refusals become questions
  uint64_t terminal = 0;  // the device on which it would show them
};
// Answered by the question's Event.
struct QuestionRequest {
  std::string id;
};
// Answered by Done.
struct AnswerRequest {
  std::string id;
  bool allows = false;
  bool once = false;
  bool saves = false;
  uint64_t terminal = 0;  // on which it was asked, if on any
  bool is_added = false;  // the caller has changed the policy already
  std::string caller;     // as in KillRequest
};
struct ListRequest {};
struct KillRequest {
  std::string name;
  std::string caller;  // in its own words, which is enough: only the owner and root may ask
};
struct DescribeRequest {
  std::string name;
};

// Answered by Done, or by Outdated if the policy is no longer the one that the caller saw.
struct ChangeRequest {
  std::string id;
  uint32_t revision = 0;
  bool replaces = false;  // otherwise the rules are added
  PackedRules rules;
  std::vector<std::string> policies;  // as in LaunchContext; none keeps them, unless it replaces
  int proxy_logins = -1;
};

// Answered by a Description of the administrator's layers that a run by the caller would be under.
struct AdminLayersRequest {};
// Which stored events are wanted. All conditions must hold; in a list, any entry will do.
struct Filter {
  int64_t since_us = INT64_MIN;
  int64_t until_us = INT64_MAX;
  std::vector<std::string> sandboxes;  // names or ids
  std::vector<uint32_t> users;
  std::vector<std::string> operations;  // "file" stands for all that start with "file."
  std::vector<std::string> decisions;
  std::vector<std::string> targets;  // a part of it, or a glob for the whole
  bool only_unconfined = false;
  uint64_t last = 0;                    // only so many of the newest; 0 for all
  std::vector<std::string> containers;  // names, or the starts of ids
  std::vector<std::string> images;      // a part of each
  std::vector<std::string> pods;
  std::vector<std::string> namespaces;
};

// Answered by an EventPage for each part of the result, then Notes.
struct LogRequest {
  Filter filter;
};
struct StatusRequest {};

// Only root may make these, and Notes answer them.
struct AttachRequest {
  AdminPolicy policy;
};
struct DetachRequest {
  std::string name;
};
struct ReloadRequest {};

// Replies.

struct Notes {
  std::vector<std::string> lines;
  std::vector<std::string> problems;
};
struct EventPage {
  std::vector<Event> events;
};
struct AdminLayerInfo {
  std::string layer;  // as in events
  bool audit = false;
  std::string policy;  // its hash
  std::string cgroup;
  bool is_waiting = false;  // for that cgroup
};
struct Status {
  std::vector<AdminLayerInfo> layers;
  std::vector<std::string> problems;
  std::string metrics;
};

struct Failure {
  std::string what;
  std::string hint;
};
struct Done {};
struct Outdated {};
// Comes with the cgroup's `cgroup.kill` and `cgroup.events`, so that the run can end without cordond.
struct Started {
  std::string id;
  std::string name;
  uint32_t slot = 0;
  int64_t time_left_ms = -1;  // negative with no limit
};
struct Finished {
  uint64_t happened = 0;
  bool timed_out = false;
  std::string ended_by;  // who asked for that with a KillRequest, in words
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
  uint64_t refused = 0;
  bool learns = false;
  bool is_attachment = false;
  Container container;
  bool has_stopped = false;  // a container that its engine has yet to remove
};
struct SandboxList {
  std::vector<SandboxInfo> sandboxes;
};
// The sandbox asked about, then each layer around it.
struct Description {
  struct Layer {
    std::string name;
    bool audit = false;
    std::vector<Rule>
        rules;  // an administrator's are as written: resolved, they would show what root can see
    uint32_t kind = CORDON_SANDBOX;
    int32_t mounts_pid = 0;   // whose paths an attachment or a container goes by, unless the host's
    bool is_unknown = false;  // an attachment whose record cannot be read
  };
  std::vector<Layer> layers;
  // Of the first.
  std::string id;
  uint32_t uid = 0;
  uint32_t revision = 0;
  std::string folder;
  LaunchContext context;
  Container container;
  bool has_logins = false;  // cordond holds a memory file for its gateway
};

}  // namespace cordon
