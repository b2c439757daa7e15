#include "launch/vetting.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <gsl/util>

#include "base/surroundings.h"
#include "base/text.h"
#include "base/untrusted_folder.h"
#include "base/user_files.h"
#include "host/ownership.h"
#include "launch/change.h"
#include "launch/connection.h"
#include "launch/github_notes.h"
#include "launch/screener.h"
#include "policy/model/glob.h"
#include "policy/model/secret_shapes.h"
#include "policy/resolve/git_changes.h"
#include "policy/resolve/git_config.h"
#include "policy/resolve/github_repository.h"

namespace cordon {
namespace {

constexpr const char* kConfig = "config";
constexpr const char* kLock = "config.lock";

// A user's own rule means what it says.
bool is_vettable(const VetRequest& request, const Policy& policy) {
  return request.rule.starts_with("preset base") && !policy.protects_own() &&
         std::ranges::none_of(policy.rules, [&request](const Rule& rule) {
           return rule.kind == RuleKind::kProtect && !rule.origin.starts_with("preset base") &&
                  covers(rule.pattern, request.destination);
         });
}

// Only the user's own counts as naming a host.
std::string declared_submodules(const std::string& git_folder) {
  const std::string file = join_path(parent_path(git_folder), ".gitmodules");
  if (!git_folder.ends_with("/.git") || is_made_by_sandbox(file)) return {};
  return read_without_links(file, kMaxSettingsBytes).value_or("");
}

// With a secret in it, the file has looked absent to git, which has then written only the new settings.
bool has_looked_absent(const std::string& old_text, const std::string& new_text) {
  return holds_secret(old_text) && !holds_secret(new_text);
}

// Only the mark on its inode guards a copy. Behind FUSE, 9p or CIFS, another spelling of its name may get
// another inode.
bool gives_a_file_one_inode(const Fd& folder) {
  constexpr uint32_t kZfs = 0x2fc12fc1;
  constexpr uint32_t kBcachefs = 0xca451a4e;
  constexpr auto kKinds = std::to_array<uint32_t>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                                   F2FS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC,
                                                   NFS_SUPER_MAGIC, ECRYPTFS_SUPER_MAGIC, kZfs, kBcachefs});
  struct statfs status {};
  return fstatfs(folder.get(), &status) == 0 &&
         std::ranges::count(kKinds, static_cast<uint32_t>(status.f_type)) != 0;
}

struct Copy {
  Fd folder;
  Fd file;
  std::string draft = kVettedDraftPrefix + random_hex(8);
  std::vector<std::string> difference;
  bool would_lose_settings = false;
  std::optional<std::string> former_origin;  // if it changes which repository on GitHub that is
};

// No sandbox can have opened it before cordond has marked it: it has no name, or else a protected one.
void make_copy(Copy& copy, const VetRequest& request, const std::vector<Policy>& policies) {
  const std::string folder = parent_path(request.destination);
  const bool is_gits = folder.ends_with(".git") || folder.find(".git/modules/") != std::string::npos;
  if (!is_gits || request.destination != join_path(folder, kConfig) ||
      request.source != join_path(folder, kLock))
    return;
  copy.folder = open_without_links(folder, O_PATH | O_DIRECTORY);
  if (!gives_a_file_one_inode(copy.folder)) return;
  const Fd lock = open_without_links(kLock, O_PATH, copy.folder.get());
  const Fd config = open_without_links(kConfig, O_PATH, copy.folder.get());
  struct stat status {};
  if (fstat(copy.folder.get(), &status) != 0 || status.st_ino != request.folder ||
      !is_the_suspect(lock.get(), request.file) || fstat(config.get(), &status) != 0)
    throw Error("the files have changed");
  const std::string old_text = read_plain_file(config, kMaxSettingsBytes).value();
  const std::string new_text = read_plain_file(lock, kMaxSettingsBytes).value();
  copy.would_lose_settings = has_looked_absent(old_text, new_text);
  if (copy.would_lose_settings) return;
  const std::string submodules = declared_submodules(folder);
  for (const Policy& policy : policies) {
    if (!is_vettable(request, policy)) return;
    if (copy.difference.empty())
      copy.difference = harmful_git_difference(old_text, new_text, NetworkRules(policy), submodules);
  }
  constexpr size_t kMostShown = 8192;
  if (std::vector<std::string> lines = copy.difference; shorten_arguments(lines, kMostShown))
    throw Error("the change is too large to show");
  if (const std::string before = github_origin_in(old_text); before != github_origin_in(new_text))
    copy.former_origin = before;
  copy.file = Fd(openat(copy.folder.get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR));
  // What a nested launcher makes is its sandbox's own, and so not protected.
  if (!copy.file && !seems_confined())
    copy.file = open_file(copy.draft, O_CREAT | O_EXCL | O_WRONLY, copy.folder.get(), S_IRUSR | S_IWUSR);
  write_all(copy.file.get(), new_text, request.source);
  checked(fchmod(copy.file.get(), status.st_mode & ACCESSPERMS), "set the mode of", request.source);
}

void install(Copy& copy) {
  const int folder = copy.folder.get();
  const char* draft = copy.draft.c_str();
  if (struct stat status{}; fstat(copy.file.get(), &status) == 0 && status.st_nlink == 0) {
    checked(linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", copy.file.get()).c_str(), folder, draft,
                   AT_SYMLINK_FOLLOW),
            "name a vetted copy");
  }
  copy.file.reset();
  // If git has given up meanwhile, a lock must not be left behind. File servers exchange nothing.
  if (renameat2(folder, draft, folder, kLock, RENAME_EXCHANGE) != 0 && errno == EINVAL &&
      faccessat(folder, kLock, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
    renameat(folder, draft, folder, kLock);
}

}  // namespace

void vet(const std::string& sandbox, const VetRequest& request) {
  Copy copy;
  const auto remove_draft = gsl::finally([&copy] {
    copy.file.reset();
    unlinkat(copy.folder.get(), copy.draft.c_str(), 0);
  });
  try {
    // An approval holds for the sandboxes within this one too.
    std::vector<Policy> policies;
    for (Description::Layer& layer : describe_sandbox(request.innermost).layers) {
      if (layer.kind == CORDON_SANDBOX) policies.push_back({std::move(layer.rules)});
    }
    make_copy(copy, request, policies);
    if (copy.former_origin) note_former_origin(parent_path(request.destination), *copy.former_origin);
  } catch (const std::exception&) {
    copy.file.reset();  // It is then refused, or asked about, as any protected file is.
  }
  Channel channel = connect_to_daemon();
  channel.send(Vetted{sandbox, request.thread, request.file, copy.file.get(),
                      copy.file ? copy.difference : std::vector<std::string>(), copy.would_lose_settings});
  if (std::holds_alternative<Done>(receive_reply(channel))) install(copy);
}

}  // namespace cordon
