#include "kernel/table_store.h"

#include <bpf/bpf.h>

#include <sys/random.h>
#include <algorithm>

namespace cordon {

TableStore::TableStore(int segments_map) : segments_map_(segments_map) {
  for (uint32_t index = 0, id = 0; bpf_map_lookup_elem(segments_map_, &index, &id) == 0; index++) {
    add_segment(Fd(checked(bpf_map_get_fd_by_id(id), "open a policy segment")));
  }
  if (segments_.empty()) create_segment();
}

void TableStore::add_segment(Fd array) {
  segments_.push_back(map_array<cordon_segment>(array.get()));
  if (!first_segment_) first_segment_ = std::move(array);
}

void TableStore::create_segment() {
  const auto index = static_cast<uint32_t>(segments_.size());
  if (index == CORDON_MAX_SEGMENTS) throw Error("there is no room for more policies", "End some sandboxes.");
  const bpf_map_create_opts options{.sz = sizeof(options), .map_flags = BPF_F_MMAPABLE};
  Fd array(checked(bpf_map_create(BPF_MAP_TYPE_ARRAY, "cordon_segment", sizeof(uint32_t),
                                  sizeof(cordon_segment), 1, &options),
                   "create a policy segment"));
  const int fd = array.get();
  checked(bpf_map_update_elem(segments_map_, &index, &fd, BPF_ANY), "add a policy segment");
  add_segment(std::move(array));
}

uint32_t TableStore::put(const CheckedTable& checked_table) {
  const size_t words = checked_table.size();
  const auto within_one_segment = [words](uint32_t start) {
    const uint32_t room = CORDON_SEGMENT_WORDS - start % CORDON_SEGMENT_WORDS;
    return room >= words ? start : start + room;
  };
  uint32_t table = 0;
  for (const auto& [start, size] : used_) {
    if (table + words <= start) break;
    table = std::max(table, within_one_segment(start + size));
  }
  while (table >> CORDON_SEGMENT_SHIFT >= segments_.size()) create_segment();
  uint32_t* place = &segments_[table >> CORDON_SEGMENT_SHIFT]->words[table % CORDON_SEGMENT_WORDS];
  checked_table.copy_to({place, words});
  // The hooks remember folders' states under this, and another table may have been in this place.
  checked(getrandom(place + offsetof(cordon_table, serial) / sizeof(*place), sizeof(cordon_table::serial), 0),
          "get random bytes");
  keep(table, words);
  return table;
}

void TableStore::drop(uint32_t table) {
  used_.erase(table);
  const size_t needed = used_.empty() ? 1 : (used_.rbegin()->first >> CORDON_SEGMENT_SHIFT) + 1;
  while (segments_.size() > needed) {
    const auto index = static_cast<uint32_t>(segments_.size() - 1);
    checked(bpf_map_delete_elem(segments_map_, &index), "free a policy segment");
    segments_.pop_back();
  }
}

// The kernel ends every map-in-map update with an RCU grace period, and hooks run under RCU.
void TableStore::wait_for_hooks() const {
  const uint32_t index = 0;
  const int fd = first_segment_.get();
  checked(bpf_map_update_elem(segments_map_, &index, &fd, BPF_ANY), "wait for running hooks");
}

}  // namespace cordon
