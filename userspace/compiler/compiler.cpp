#include "compiler/compiler.h"

#include <cstring>
#include <set>

#include "compiler/moves.h"
#include "policy/model/network_rules.h"
#include "policy/model/recording.h"

namespace cordon {
namespace {

// A table must fit in one segment.
class TooLarge : public std::exception {};

// Lays the matchers' nodes out in one array, each where its cells fall in gaps that others left.
class CellPacker {
 public:
  // Gives the root's place.
  Id add(const NameMatcher& matcher, const Ids& outcomes) {
    Ids places(matcher.nodes().size());
    for (Id node = 1; node < places.size(); node++) places[node] = claim(matcher, node);
    for (Id node = 1; node < places.size(); node++) {
      visit_cells(matcher, node, [&](Id symbol, Id value) {
        cells_[places[node] + symbol] =
            (symbol == CORDON_SYMBOL_END ? outcomes[value] : places[value]) << CORDON_SYMBOL_BITS | symbol;
      });
    }
    return places[matcher.root()];
  }

  // Padded, so that no look-up runs into what follows.
  Ids finish() {
    cells_.resize(end_ + CORDON_SYMBOL_COUNT);
    return std::move(cells_);
  }

 private:
  // How far before the end a node's last cell may fall.
  static constexpr size_t kSearchWindow = 48;

  template <typename Visit>
  static void visit_cells(const NameMatcher& matcher, Id id, const Visit& visit) {
    const NameMatcher::Node& node = matcher.nodes()[id];
    if (node.outcome != 0) visit(CORDON_SYMBOL_END, node.outcome);
    if (node.other != NameMatcher::kDead) visit(CORDON_SYMBOL_OTHER, node.other);
    for (const auto& edge : matcher.edges(id)) visit(CORDON_SYMBOL_BYTE + edge.byte, edge.next);
  }

  Id claim(const NameMatcher& matcher, Id node) {
    symbols_.clear();
    visit_cells(matcher, node, [this](Id symbol, Id) { symbols_.push_back(symbol); });
    if (end_ > CORDON_SEGMENT_WORDS) throw TooLarge();
    const size_t room = end_ + size_t{2} * CORDON_SYMBOL_COUNT;
    if (cells_.size() < room) {
      cells_.resize(2 * room);
      is_taken_.resize(2 * room);
      is_place_.resize(2 * room);
    }
    const size_t last = symbols_.empty() ? 0 : symbols_.back();
    size_t place = std::max(end_, last + kSearchWindow + 1) - last - kSearchWindow;
    while (is_place_[place] != 0 ||
           std::ranges::any_of(symbols_, [&](Id symbol) { return is_taken_[place + symbol] != 0; })) {
      place++;
    }
    is_place_[place] = 1;
    for (const Id symbol : symbols_) is_taken_[place + symbol] = 1;
    end_ = std::max(end_, place + 1 + last);
    return place;
  }

  Ids cells_;
  Ids symbols_;
  std::vector<uint8_t> is_taken_;
  std::vector<uint8_t> is_place_;
  size_t end_ = 1;
};

// For each matcher, new numbers for its outcomes. Those that lead to the same place from every state share
// one.
std::vector<Ids> merge_outcomes(const Automaton& automaton) {
  std::vector<Ids> numbers;
  for (const Automaton::Matcher& matcher : automaton.matchers) {
    // Outcome 0 has a meaning of its own.
    numbers.emplace_back(matcher.bytes.outcomes().size(), 1)[0] = 0;
  }
  std::set<std::pair<Id, Id>> seen;
  for (const Automaton::State& state : automaton.states) {
    for (const size_t folds : {0, 1}) {
      if (!seen.emplace(state.matcher.at(folds), state.targets.at(folds)).second) continue;
      const Ids& targets = automaton.targets[state.targets.at(folds)];
      std::unordered_map<uint64_t, Id> finer;
      for (size_t outcome = 0; Id & number : numbers[state.matcher.at(folds)])
        number = finer.try_emplace(uint64_t{number} << 32 | targets[outcome++], finer.size()).first->second;
    }
  }
  return numbers;
}

template <typename Record>
cordon_span append(Ids& words, const std::vector<Record>& records) {
  const cordon_span span{static_cast<Id>(words.size()), static_cast<Id>(records.size())};
  const size_t size = words.size() + records.size() * kWordsIn<Record>;
  if (size > CORDON_SEGMENT_WORDS) throw TooLarge();
  words.resize(size);
  if (!records.empty()) std::memcpy(&words[span.offset], records.data(), records.size() * sizeof(Record));
  return span;
}

}  // namespace

Table compile(const Policy& policy, const MountTable& mounts, const Bindings& bindings) try {
  if (policy.rules.size() > UINT16_MAX) throw TooLarge();
  const std::vector<cordon_address_rule> addresses =
      bindings.is_admin_layer && policy.last(RuleKind::kGatewayRead) == nullptr
          ? NetworkRules(policy).address_entries()
          : NetworkRules(policy).kernel_entries();
  Automaton automaton = build_automaton(policy, mounts);
  const MoveMatrix moves = compare_folders(automaton);

  // The states come straight after the header, so that their offsets are known first.
  const auto offset_of = [](size_t state) {
    return static_cast<Id>(kWordsIn<cordon_table> + state * kWordsIn<cordon_state>);
  };
  Ids words(offset_of(automaton.states.size()));
  cordon_table header{.states = static_cast<Id>(automaton.states.size()),
                      .abstract_state = offset_of(automaton.abstract_state),
                      .proc_state = offset_of(automaton.proc_state),
                      .private_state = offset_of(automaton.private_state),
                      .shared_state = offset_of(automaton.shared_state),
                      .recorded = recorded_operations(policy) & ~kFileOperations};

  const std::vector<Ids> outcomes = merge_outcomes(automaton);
  IdsMap<Id> target_offsets;
  const auto add_targets = [&](const Ids& targets, const Ids& numbers, Id mark) {
    Ids merged(std::ranges::max(numbers) + 1);
    for (size_t outcome = 0; outcome < targets.size(); outcome++)
      merged[numbers[outcome]] = offset_of(targets[outcome]) | mark;
    const auto [entry, is_new] = target_offsets.try_emplace(std::move(merged));
    if (is_new) entry->second = append(words, entry->first).offset;
    return entry->second;
  };
  const uint32_t everywhere = (policy.protects_own() ? +CORDON_PROTECTS_OWN : 0) |
                              (policy.is_on(RuleKind::kProtectHardLinks) ? +CORDON_GUARDS_HARD_LINKS : 0) |
                              (bindings.is_admin_layer ? +CORDON_ADMIN_TABLE : 0);
  CellPacker packer;
  std::vector<std::optional<Id>> roots(automaton.matchers.size());
  for (size_t id = 0; id < automaton.states.size(); id++) {
    const Automaton::State& state = automaton.states[id];
    cordon_state record = state.verdict;
    record.access |= everywhere;
    for (const size_t folds : {0, 1}) {
      std::optional<Id>& root = roots[state.matcher.at(folds)];
      if (!root)
        root =
            packer.add(automaton.matchers[state.matcher.at(folds)].bytes, outcomes[state.matcher.at(folds)]);
      record.matcher[folds] = *root;
      record.targets[folds] =
          add_targets(automaton.targets[state.targets.at(folds)], outcomes[state.matcher.at(folds)],
                      state.tier == kGlobHere ? CORDON_MATCH_AGAIN : 0);
    }
    record.fallback = is_literal_tier(state.tier) ? offset_of(state.fallback) : 0;
    std::memcpy(&words[offset_of(id)], &record, sizeof(record));
  }
  // With this, cordond can see at a glance that no outcome leads out of the targets.
  Id most_outcomes = 0;
  for (const Ids& numbers : outcomes) most_outcomes = std::max(most_outcomes, std::ranges::max(numbers));
  append(words, Ids(most_outcomes));

  std::map<uint32_t, cordon_case> letter_cases;
  for (const Mount& mount : mounts.mounts()) {
    if (mount.ignores_case) letter_cases[mount.device] = CORDON_CASE_IGNORED;
    if (mount.may_ignore_case()) letter_cases[mount.device] = CORDON_CASE_UNKNOWN;
  }
  std::vector<cordon_placement> placements;
  for (const auto& [device, state] : automaton.device_states) {
    const auto serial = bindings.serials.find(device);
    placements.push_back({device, serial != bindings.serials.end() ? serial->second : 0, offset_of(state),
                          letter_cases[device]});
  }
  header.filesystems = append(words, placements);
  header.moves = {append(words, moves.answers).offset, moves.size};
  header.addresses = append(words, addresses);
  header.cells = append(words, packer.finish()).offset;
  header.inherited.offset = words.size();  // cordond adds those
  std::memcpy(words.data(), &header, sizeof(header));
  return Table(std::move(words));
} catch (const TooLarge&) {
  throw too_complex(policy);
}

}  // namespace cordon
