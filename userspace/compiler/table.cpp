#include "compiler/table.h"

#include <cstring>

#include "address.h"
#include "base/text.h"
#include "compiler/matcher_cells.h"
#include "policy/model/glob.h"

namespace cordon {

template <typename Record>
Record Table::read(size_t offset) const {
  Record record{};
  std::memcpy(&record, &words_.at(offset), sizeof(record));
  return record;
}

cordon_table Table::header() const { return read<cordon_table>(0); }

cordon_state Table::state_at(size_t offset) const { return read<cordon_state>(offset); }

cordon_state Table::step(cordon_state state, std::string_view name, size_t folds) const {
  const MatcherCells cells(words_, header().cells);
  for (int round = 0; round < CORDON_MATCH_ROUNDS; round++) {
    const uint32_t outcome = cells.outcome(state.matcher[folds], name);
    const uint32_t target = outcome != 0 || state.fallback == 0 ? words_.at(state.targets[folds] + outcome)
                                                                : state.fallback | CORDON_MATCH_AGAIN;
    state = state_at(target & ~CORDON_MATCH_AGAIN);
    if ((target & CORDON_MATCH_AGAIN) == 0) return state;
  }
  return {};
}

cordon_state Table::state_of(const FilesystemPath& place, bool ignores_case) const {
  const cordon_span filesystems = header().filesystems;
  for (size_t index = 0; index < filesystems.count; index++) {
    const auto placement = read<cordon_placement>(filesystems.offset + index * kWordsIn<cordon_placement>);
    if (placement.device != place.device) continue;
    auto state = state_at(placement.state);
    for (const std::string& name : split(place.path, '/')) {
      state = ignores_case ? step(state, fold_name(name), 1) : step(state, name, 0);
    }
    return state;
  }
  return {};
}

cordon_state Table::state_of_abstract(std::string_view name) const {
  return step(state_at(header().abstract_state), name, 0);
}

cordon_move Table::folder_move(const cordon_state& from, const cordon_state& to) const {
  const cordon_span moves = header().moves;
  if (from.move_class == to.move_class) return CORDON_MOVE_FREELY;
  if (from.move_class >= moves.count || to.move_class >= moves.count) return CORDON_MOVE_NEVER;
  return static_cast<cordon_move>(words_.at(moves.offset + from.move_class * moves.count + to.move_class));
}

std::optional<cordon_address_rule> Table::address_rule(const cordon_endpoint& endpoint,
                                                       bool listening) const {
  const cordon_span rules = header().addresses;
  for (size_t index = 0; index < rules.count; index++) {
    const auto rule = read<cordon_address_rule>(rules.offset + index * kWordsIn<cordon_address_rule>);
    if ((rule.action == CORDON_ADDRESS_LISTEN) == listening && rule.name_class == 0 &&
        cordon_rule_matches(&rule, &endpoint, cordon_scope_of(endpoint.address)) != 0) {
      return rule;
    }
  }
  return std::nullopt;
}

}  // namespace cordon
