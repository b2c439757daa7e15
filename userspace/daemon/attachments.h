#pragma once

#include "daemon/attacher.h"

namespace cordon {

// The policies that are to be on cgroups, which come and go. Thread-safe.
class Attachments {
 public:
  Attachments(Layers& layers, Marks& marks, Registry& registry, Dispatcher& dispatcher,
              std::string cgroup_root);

  // Takes over from an earlier cordond.
  void adopt_all();
  // Until its cgroup goes. Gives a line for the user.
  std::string attach(AdminPolicy policy);
  void detach(const std::string& name);
  // These, and no other declared ones, are attached whenever their cgroups exist.
  void declare(const std::vector<AdminPolicy>& policies);
  void remove_all(const std::string& why);
  // Adds its layers and problems.
  void describe(Status& status);
  [[noreturn]] void run();

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    AttachmentRecord wanted;
    SandboxPtr attached;
    std::string view;  // its viewer's identity
    bool is_populated = false;
    Clock::time_point settled;  // until then, a container may still be building its root
    std::string problem;
    // The record of a `cordon attach` that lost its layer. It stays on disk until there is a new one.
    std::optional<SandboxRecord> layerless;

    [[nodiscard]] const SandboxRecord* record() const;
    void delete_layerless_record();
  };

  [[nodiscard]] std::string path_of(const AdminPolicy& policy) const;
  void refuse_unfit_cgroup(const Entry& entry) const;
  void put_on(Entry& entry, Viewer viewer);
  void take_off(Entry& entry, const std::string& why);
  void watch(const std::string& cgroup) const;
  void follow(Entry& entry, bool has_changed);
  void try_to_follow(Entry& entry, bool has_changed);
  void follow_all(bool have_changed);
  void adopt(SandboxRecord record);
  void retry_unreadable_records();

  Attacher attacher_;
  Registry& registry_;
  Dispatcher& dispatcher_;
  const std::string cgroup_root_;
  const Fd watches_;
  std::mutex mutex_;
  std::vector<std::string> unreadable_records_;
  std::map<std::string, Entry> entries_;
};

}  // namespace cordon
