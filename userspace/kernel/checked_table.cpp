#include "kernel/checked_table.h"

#include <algorithm>
#include <cstring>

namespace cordon {
namespace {

using Words = std::span<const uint32_t>;

constexpr auto kFirstState = static_cast<uint32_t>(kWordsIn<cordon_table>);
constexpr auto kStateWords = static_cast<uint32_t>(kWordsIn<cordon_state>);

void require(bool condition) {
  if (!condition) throw Error("a worker gave a malformed table", "Report this, with the policy.");
}

template <typename Record>
Record record_at(Words words, size_t offset) {
  require(offset + kWordsIn<Record> <= words.size());
  Record record;
  std::memcpy(&record, &words[offset], sizeof(record));
  return record;
}

// 0 stands for none, and the hooks then refuse.
bool is_state(uint32_t offset, uint32_t states_end) {
  return offset == 0 ||
         (offset >= kFirstState && offset < states_end && offset % kStateWords == kFirstState % kStateWords);
}

struct Highest {
  uint32_t node = 0;
  uint32_t outcome = 0;
};

Highest highest_in(Words cells) {
  Highest highest;
  for (const uint32_t cell : cells) {
    const bool is_end = (cell & CORDON_SYMBOL_MASK) == CORDON_SYMBOL_END;
    highest.node = std::max(highest.node, is_end ? 0 : cell);
    highest.outcome = std::max(highest.outcome, is_end ? cell : 0);
  }
  return {highest.node >> CORDON_SYMBOL_BITS, highest.outcome >> CORDON_SYMBOL_BITS};
}

// The parts follow each other: header, states, targets, filesystems, moves, addresses, cells, descriptors.
void check_order(const cordon_table& table, size_t size) {
  const auto end_of = [](cordon_span span, uint64_t words) { return span.offset + span.count * words; };
  require(kFirstState + uint64_t{table.states} * kStateWords <= table.filesystems.offset);
  require(end_of(table.filesystems, kWordsIn<cordon_placement>) == table.moves.offset);
  require(end_of(table.moves, table.moves.count) == table.addresses.offset);
  require(end_of(table.addresses, kWordsIn<cordon_address_rule>) == table.cells);
  require(table.cells <= table.inherited.offset);
  require(table.inherited.offset == size && size <= CORDON_SEGMENT_WORDS);
}

// Gives the highest outcome, for which each state has a target.
uint32_t check_automaton(const cordon_table& table, Words words, bool is_admin_layer) {
  const uint32_t states_end = kFirstState + table.states * kStateWords;
  const Words cells = words.subspan(table.cells, table.inherited.offset - table.cells);
  Highest highest = highest_in(cells);
  for (uint32_t offset = kFirstState; offset < states_end; offset += kStateWords) {
    const auto state = record_at<cordon_state>(words, offset);
    highest.node = std::max({highest.node, state.matcher[0], state.matcher[1]});
    require(((state.access & CORDON_ADMIN_TABLE) != 0) == is_admin_layer &&
            is_state(state.fallback, states_end));
    for (const uint64_t targets : state.targets)
      require(targets >= states_end && targets + highest.outcome < table.filesystems.offset);
  }
  require(uint64_t{highest.node} + CORDON_SYMBOL_COUNT <= cells.size());
  uint32_t wrong = 0;
  for (const uint32_t target : words.subspan(states_end, table.filesystems.offset - states_end))
    wrong |= is_state(target & ~CORDON_MATCH_AGAIN, states_end) ? 0 : 1;
  require(wrong == 0);
  for (const uint32_t start :
       {table.abstract_state, table.proc_state, table.private_state, table.shared_state})
    require(is_state(start, states_end));
  return highest.outcome;
}

void check_filesystems(const cordon_table& table, Words words, const std::map<uint32_t, uint32_t>& serials) {
  for (size_t index = 0; index < table.filesystems.count; index++) {
    const auto placement =
        record_at<cordon_placement>(words, table.filesystems.offset + index * kWordsIn<cordon_placement>);
    // A mount that has gone keeps its place, with no serial.
    const auto serial = serials.find(placement.device);
    require(placement.serial == (serial != serials.end() ? serial->second : 0) &&
            is_state(placement.state, kFirstState + table.states * kStateWords) &&
            placement.letter_case <= CORDON_CASE_UNKNOWN);
  }
}

bool names_matcher(const cordon_table& table, uint32_t word) {
  constexpr uint32_t kFirstMatcher = offsetof(cordon_state, matcher) / sizeof(uint32_t);
  const uint32_t member = (word - kFirstState) % kStateWords;
  return word >= kFirstState && (word - kFirstState) / kStateWords < table.states &&
         (member == kFirstMatcher || member == kFirstMatcher + 1);
}

}  // namespace

CheckedTemplate::CheckedTemplate(std::vector<uint32_t> words, bool is_admin_layer)
    : words_(std::move(words)), header_(record_at<cordon_table>(words_, 0)) {
  check_order(header_, words_.size());
  highest_outcome_ = check_automaton(header_, words_, is_admin_layer);
}

CheckedTable::CheckedTable(std::shared_ptr<const CheckedTemplate> base, TablePatch patch,
                           const std::map<uint32_t, uint32_t>& serials,
                           std::vector<cordon_inherited> inherited, uint32_t revision)
    : base_(std::move(base)),
      patch_(std::move(patch)),
      inherited_(std::move(inherited)),
      revision_(revision) {
  require(size() <= CORDON_SEGMENT_WORDS);
  const cordon_table& header = base_->header_;
  check_filesystems(header, base_->words_, serials);
  Highest highest = highest_in(patch_.cells);
  for (const auto& [word, root] : patch_.roots) {
    require(names_matcher(header, word));
    highest.node = std::max(highest.node, root);
  }
  const size_t cells = header.inherited.offset - header.cells + patch_.cells.size();
  require(uint64_t{highest.node} + CORDON_SYMBOL_COUNT <= cells &&
          highest.outcome <= base_->highest_outcome_);
}

size_t CheckedTable::size() const {
  return base_->words_.size() + patch_.cells.size() + inherited_.size() * kWordsIn<cordon_inherited>;
}

void CheckedTable::copy_to(std::span<uint32_t> place) const {
  uint32_t* next = place.data();
  for (const Words part : {Words(base_->words_), Words(patch_.cells)})
    next = std::copy_n(part.data(), part.size(), next);
  std::ranges::copy(std::as_bytes(std::span(inherited_)), reinterpret_cast<std::byte*>(next));
  for (const auto& [word, root] : patch_.roots) place[word] = root;
  cordon_table header = base_->header_;
  header.inherited = {static_cast<uint32_t>(next - place.data()), static_cast<uint32_t>(inherited_.size())};
  header.revision = revision_;
  std::memcpy(place.data(), &header, sizeof(header));
}

}  // namespace cordon
