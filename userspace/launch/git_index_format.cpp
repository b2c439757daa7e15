#include "launch/git_index_format.h"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <climits>
#include <cstdint>

namespace cordon {
namespace {

constexpr size_t kHeaderBytes = 12;
constexpr size_t kStatusBytes = 40;
constexpr size_t kFlagBytes = 2;

uint32_t big_endian(std::string_view bytes) {
  uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

// Version 4 starts each name with how many bytes of the one before to drop.
bool drop_ending(std::string& name, std::string_view entry, size_t& at) {
  size_t count = 0;
  for (; at < entry.size() && count <= name.size(); count++) {
    const unsigned char byte = entry[at++];
    count = count << 7 | (byte & 0x7f);
    if ((byte & 0x80) != 0) continue;
    if (count > name.size()) return false;
    name.resize(name.size() - count);
    return true;
  }
  return false;
}

struct IndexEntry {
  size_t offset = 0;
  uint32_t mode = 0;
  std::string_view hash;
  std::string_view name;
  bool has_whole_name = true;
};

// Gives where the entries end. Nothing if they are malformed, or if `visit` has returned false.
std::optional<size_t> read_entries(std::string_view index, size_t hash_bytes, const auto& visit) {
  constexpr size_t kModeOffset = 24;
  constexpr size_t kLongName = 0xfff;
  if (index.size() < kHeaderBytes || !index.starts_with("DIRC")) return std::nullopt;
  const bool is_compressed = big_endian(index.substr(4, 4)) == 4;
  const size_t flags = kStatusBytes + hash_bytes;
  size_t offset = kHeaderBytes;
  std::string joined;
  for (uint32_t count = big_endian(index.substr(8, 4)); count > 0; count--) {
    if (offset + flags + kFlagBytes > index.size()) return std::nullopt;
    const std::string_view bytes = index.substr(offset);
    const bool is_extended = (bytes[flags] & 0x40) != 0;
    size_t start = flags + kFlagBytes * (is_extended ? 2 : 1);
    if (is_compressed && !drop_ending(joined, bytes, start)) return std::nullopt;
    const size_t end = bytes.find('\0', start);
    if (end == std::string_view::npos) return std::nullopt;
    IndexEntry entry{offset, big_endian(bytes.substr(kModeOffset, 4)), bytes.substr(kStatusBytes, hash_bytes),
                     bytes.substr(start, end - start), joined.empty()};
    if (is_compressed) entry.name = joined += entry.name;
    // git goes by the length in the flags.
    if (entry.name.size() > PATH_MAX ||
        std::min(entry.name.size(), kLongName) != (big_endian(bytes.substr(flags, kFlagBytes)) & kLongName) ||
        !visit(entry))
      return std::nullopt;
    // The older versions pad each entry to a multiple of eight bytes.
    offset += is_compressed ? end + 1 : (end + 8) / 8 * 8;
  }
  return offset;
}

// With such a table, several threads read the entries, each from the place that it gives.
bool is_true_table(std::string_view table, const std::vector<size_t>& starts) {
  size_t entry = 0;
  for (size_t at = 4; at + 8 <= table.size(); at += 8) {
    const uint32_t offset = big_endian(table.substr(at, 4));
    if (entry >= starts.size() || offset == 0 || starts[entry] != offset) return false;
    entry += big_endian(table.substr(at + 4, 4));
  }
  return entry == starts.size();
}

bool stays_within(std::string_view name) {
  return !name.starts_with('/') && ("/" + std::string(name) + "/").find("/../") == std::string::npos;
}

}  // namespace

std::string_view hash_in_git_index(std::string_view index, std::string_view name, size_t hash_bytes) {
  std::string_view hash;
  read_entries(index, hash_bytes, [&](const IndexEntry& entry) {
    if (entry.name == name) hash = entry.hash;
    return hash.empty();
  });
  return hash;
}

std::optional<GitLinks> links_in_git_index(std::string_view index, size_t hash_bytes, Entries wanted) {
  constexpr uint32_t kSubmodule = S_IFLNK | S_IFDIR;
  constexpr size_t kMaxNameBytes = 64 << 20;
  GitLinks links;
  std::vector<size_t> starts;  // 0 where a thread could not start
  size_t name_bytes = 0;
  const std::optional<size_t> end = read_entries(index, hash_bytes, [&](const IndexEntry& entry) {
    starts.push_back(entry.has_whole_name ? entry.offset : 0);
    const bool is_folder = S_ISDIR(entry.mode);
    if (!is_folder && (entry.mode & S_IFMT) != kSubmodule && wanted != Entries::kAll) return true;
    (is_folder ? links.folders : links.submodules).emplace_back(entry.name);
    return stays_within(entry.name) && (name_bytes += entry.name.size()) <= kMaxNameBytes;
  });
  if (!end || *end + hash_bytes > index.size()) return std::nullopt;
  std::string_view extensions = index.substr(*end, index.size() - *end - hash_bytes);
  // git looks for this one from the end of the file, and starts on the others where it says.
  for (const size_t tail : {32 + hash_bytes, 12 + 2 * hash_bytes}) {
    const std::string_view last = index.size() >= tail ? index.substr(index.size() - tail) : "";
    if (last.starts_with("EOIE") && big_endian(last.substr(8, 4)) != *end) return std::nullopt;
  }
  while (extensions.size() >= 8) {
    const size_t size = big_endian(extensions.substr(4, 4));
    const std::string_view body = extensions.substr(8, size);
    if (body.size() < size || (extensions.starts_with("IEOT") && !is_true_table(body, starts)))
      return std::nullopt;
    if (const std::string_view hash = body.substr(0, hash_bytes);
        extensions.starts_with("link") && hash.find_first_not_of('\0') != std::string_view::npos) {
      links.shared.push_back(
          fmt::format("sharedindex.{:02x}", fmt::join(std::vector<uint8_t>(hash.begin(), hash.end()), "")));
    }
    extensions.remove_prefix(8 + size);
  }
  return links;
}

}  // namespace cordon
