#include "worker/table_template.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "compiler/matcher_cells.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

// Makes nodes that follow the table's own, and changes none that is there.
class MatcherEditor : public MatcherCells {
 public:
  explicit MatcherEditor(const Table& table)
      : MatcherCells(table.words(), table.header().cells),
        first_new_node_(table.words().size() - table.header().cells) {}

  // The root of a matcher that differs from this one in that name alone.
  uint32_t with_outcome(uint32_t node, std::string_view name, uint32_t outcome) {
    const uint32_t symbol =
        name.empty() ? +CORDON_SYMBOL_END : CORDON_SYMBOL_BYTE + static_cast<unsigned char>(name[0]);
    const uint32_t value =
        name.empty() ? outcome : with_outcome(next(node, name[0]), name.substr(1), outcome);
    std::vector<uint32_t> row = {value << CORDON_SYMBOL_BITS | symbol};
    for (uint32_t other = 0; node != 0 && other < CORDON_SYMBOL_COUNT; other++) {
      if (other != symbol && cell(node, other) != 0) row.push_back(cell(node, other));
    }
    return add_node(row);
  }

  std::vector<uint32_t> take_new_cells() { return std::move(new_cells_); }

 private:
  // Each node has a place of its own, so a cell that it meets with its symbol in it is its own.
  uint32_t add_node(const std::vector<uint32_t>& row) {
    for (;;) {
      const size_t place = free_place_++;
      new_cells_.resize(place + CORDON_SYMBOL_COUNT);
      const auto word_for = [&](uint32_t cell) -> uint32_t& {
        return new_cells_[place + (cell & CORDON_SYMBOL_MASK)];
      };
      if (std::ranges::any_of(row, [&](uint32_t cell) { return word_for(cell) != 0; })) continue;
      for (const uint32_t cell : row) word_for(cell) = cell;
      return first_new_node_ + place;
    }
  }

  size_t first_new_node_;
  size_t free_place_ = 0;
  std::vector<uint32_t> new_cells_;
};

// Those that could match a private folder's name. A table may hold no trace of one, if only that folder is
// writable there.
std::vector<std::string> protecting_globs_of(const Policy& policy) {
  std::vector<std::string> globs;
  for (const Rule& rule : policy.rules) {
    if (!takes_names(rule.kind)) continue;
    for (std::string_view rest = rule.pattern, glob; !(glob = take_piece(rest, '/')).empty();) {
      const bool needs_dot = glob.find('.') < glob.find('[');
      if (!needs_dot && glob != kAnyDepth && glob != "*" && has_wildcard(glob))
        globs.insert(globs.end(), {std::string(glob), fold_glob(glob, true)});
    }
  }
  return globs;
}

}  // namespace

TableTemplate::TableTemplate(Table table, const Policy& policy, std::string private_name)
    : table_(std::move(table)), private_name_(std::move(private_name)) {
  if (private_name_.empty()) return;
  protecting_globs_ = protecting_globs_of(policy);
  find_matchers();
  take_name_out();
}

void TableTemplate::find_matchers() {
  const cordon_table header = table_.header();
  const MatcherCells cells(table_.words(), header.cells);
  std::map<std::pair<uint32_t, bool>, std::vector<uint32_t>> uses;
  for (size_t id = 0; id < header.states; id++) {
    const size_t offset = kWordsIn<cordon_table> + id * kWordsIn<cordon_state>;
    const cordon_state state = table_.state_at(offset);
    uint32_t word = offset + offsetof(cordon_state, matcher) / sizeof(uint32_t);
    // Globs are tried last, so a state that falls back matches literal names only.
    for (const uint32_t root : state.matcher) uses[{root, state.fallback != 0}].push_back(word++);
  }
  for (auto& [matcher, words] : uses) {
    const auto [root, is_literal] = matcher;
    matchers_.push_back({root, is_literal, cells.outcome(root, private_name_), std::move(words)});
  }
}

void TableTemplate::take_name_out() {
  MatcherEditor editor(table_);
  std::vector<uint32_t> words(table_.words().begin(), table_.words().end());
  for (Matcher& matcher : matchers_) {
    if (!matcher.spells_it()) continue;
    matcher.root = editor.with_outcome(matcher.root, private_name_, 0);
    for (const uint32_t use : matcher.uses) words[use] = matcher.root;
  }
  std::ranges::copy(editor.take_new_cells(), std::back_inserter(words));
  cordon_table header = table_.header();
  header.inherited.offset = words.size();
  std::memcpy(words.data(), &header, sizeof(header));
  table_ = Table(std::move(words));
}

std::optional<TablePatch> TableTemplate::patch_for(const std::string& name) const {
  if (name.empty() != private_name_.empty()) return std::nullopt;
  for (const std::string& glob : protecting_globs_) {
    if (glob_matches(glob, name) != glob_matches(glob, private_name_)) return std::nullopt;
  }
  MatcherEditor editor(table_);
  TablePatch patch;
  for (const Matcher& matcher : matchers_) {
    if (editor.outcome(matcher.root, name) != (matcher.is_literal ? 0 : matcher.outcome)) return std::nullopt;
    if (!matcher.spells_it()) continue;
    const uint32_t root = editor.with_outcome(matcher.root, name, matcher.outcome);
    for (const uint32_t use : matcher.uses) patch.roots.emplace_back(use, root);
  }
  patch.cells = editor.take_new_cells();
  return patch;
}

}  // namespace cordon
