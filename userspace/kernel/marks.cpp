#include "kernel/marks.h"

#include <bpf/bpf.h>
#include <sys/random.h>

#include <charconv>

#include "base/error.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon {

namespace {

constexpr size_t kMaxBytes = 2 << 20;

// The third field of a line, in the kernel's own encoding.
uint32_t device_in(std::string_view line) {
  constexpr unsigned kMinorBits = 20;
  take_piece(line, ' ');
  take_piece(line, ' ');
  line = take_piece(line, ' ');
  uint32_t major = 0;
  uint32_t minor = 0;
  const char* colon = std::from_chars(line.begin(), line.end(), major).ptr;
  if (colon != line.end()) std::from_chars(colon + 1, line.end(), minor);
  return major << kMinorBits | minor;
}

bool has(std::string_view line, const char* text) { return line.find(text) != std::string_view::npos; }
bool is_nfs(std::string_view line) { return has(line, " - nfs ") || has(line, " - nfs4 "); }
bool is_cifs(std::string_view line) { return has(line, " - cifs ") || has(line, " - smb3 "); }

// An automounter may mount such a filesystem at a sandbox's first touch. systemd has some for other purposes.
bool may_truncate_unasked(std::string_view line) {
  return is_nfs(line) || is_cifs(line) || has(line, " - ceph ") ||
         (has(line, " - autofs ") && !has(line, " /proc/") && !has(line, " /boot") && !has(line, " /efi "));
}

}  // namespace

Marks::Marks(const Programs& programs)
    : programs_(programs),
      filesystems_(programs.map("filesystems")),
      inode_marks_(programs.map("inode_marks")),
      socket_marks_(programs.map("socket_marks")) {}

uint32_t Marks::serial_of(uint32_t device) const {
  cordon_filesystem filesystem{};
  while (bpf_map_lookup_elem(filesystems_, &device, &filesystem) != 0) {
    checked(getrandom(&filesystem.serial, sizeof(filesystem.serial), 0), "get random bytes");
    if (bpf_map_update_elem(filesystems_, &device, &filesystem, BPF_NOEXIST) == 0) break;
    if (errno != EEXIST) throw system_error("record a filesystem");
  }
  return filesystem.serial;
}

// A device number may pass to another filesystem between reading the table and taking its serial, so the
// table must read the same afterwards, unless each serial is known to be older than the reading.
Marks::Placement Marks::place_filesystems(const std::function<std::string()>& read_table) const {
  constexpr int kMaxTries = 20;

  std::unique_lock lock(serials_mutex_);
  const Serials earlier = last_serials_;
  lock.unlock();
  std::string text = read_table();
  for (int tries = 0; tries <= kMaxTries; tries++) {
    if (text.size() > kMaxBytes)
      throw Error("the mount table is larger than 2 MiB", "Unmount what is not needed.");
    Placement placement{std::move(text), {}};
    for (std::string_view rest = placement.mountinfo, line; !(line = take_piece(rest, '\n')).empty();) {
      if (const auto [entry, is_new] = placement.serials.try_emplace(device_in(line)); is_new)
        entry->second = is_nfs(line) ? CORDON_NFS_SERIAL(serial_of(entry->first)) : serial_of(entry->first);
      if (may_truncate_unasked(line)) programs_.guard_truncation();
      if (has(line, " - 9p ")) programs_.follow("9p_client_res");
      if (is_cifs(line)) programs_.follow("smb3_close_done");
    }
    if (placement.serials == earlier) return placement;
    text = read_table();
    if (text != placement.mountinfo) continue;
    lock.lock();
    last_serials_ = placement.serials;
    return placement;
  }
  throw Error("the mount table keeps changing", "Try again.");
}

std::string Marks::read_mounts(int mountinfo) { return reread(mountinfo, "the mount table", kMaxBytes); }

cordon_inherited Marks::mark_inherited(const Process& holder, int number) {
  const int flags = holder.flags_of(number);
  return (flags & O_PATH) != 0 ? cordon_inherited{} : mark_inherited(holder, number, flags & O_ACCMODE);
}

cordon_inherited Marks::mark_inherited(const Process& holder, int number, int mode) {
  // O_PATH asks nothing of the file's driver or server.
  const Fd file = holder.open_entry("fd/" + std::to_string(number), O_PATH);
  const int descriptor = file.get();
  const std::lock_guard lock(inode_mutex_);
  cordon_inode_mark mark{};
  bpf_map_lookup_elem(inode_marks_, &descriptor, &mark);
  if (mark.token[0] == 0 && mark.token[1] == 0) {
    checked(getrandom(static_cast<void*>(mark.token), sizeof(mark.token), 0), "get random bytes");
    checked(bpf_map_update_elem(inode_marks_, &descriptor, &mark, BPF_ANY), "mark an inherited descriptor");
  }
  const uint32_t reads = mode == O_RDONLY || mode == O_RDWR ? +CORDON_READ : 0;
  const uint32_t writes = mode == O_WRONLY || mode == O_RDWR ? +CORDON_WRITE : 0;
  return {{mark.token[0], mark.token[1]}, reads | writes};
}

void Marks::mark_control_socket(int listener) const {
  const cordon_socket_mark mark{.is_control = 1};
  checked(bpf_map_update_elem(socket_marks_, &listener, &mark, BPF_ANY), "mark the control socket");
}

uint64_t Marks::caller_of(int connection) const {
  cordon_socket_mark mark{};
  if (bpf_map_lookup_elem(socket_marks_, &connection, &mark) != 0 && errno != ENOENT) {
    throw system_error("tell whether the caller is confined");
  }
  return mark.caller;
}

}  // namespace cordon
