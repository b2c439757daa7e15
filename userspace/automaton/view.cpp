#include "automaton/view.h"

namespace cordon {
namespace {

constexpr uint16_t kReading = CORDON_READ | CORDON_READ_OWN;
constexpr uint16_t kWriting = CORDON_WRITE | CORDON_SCRATCH;
constexpr uint16_t kDevices = CORDON_READ_DEVICE | CORDON_WRITE_DEVICE;

uint16_t access_of(RuleKind grant) {
  if (grant == RuleKind::kRead) return kReading;
  return grant == RuleKind::kWrite ? kReading | kWriting : CORDON_READ_OWN | CORDON_SCRATCH;
}

// The bits of a denial that a grant lifts.
uint16_t lifted(const RuleEnd& grant, const View::Denial& denial) {
  const RuleEnd& rule = *denial.rule;
  if (denial.depth == View::kTooDeep || grant.literal_depth < denial.depth) return 0;
  // A denial of one name for some files holds under their other names. Only those that would match under
  // any name must be lifted under all.
  if (grant.is_alias && !rule.applies_anywhere) return 0;
  const bool is_later = grant.source > rule.source;
  if (rule.kind != RuleKind::kDeny) return grant.kind == RuleKind::kWrite && is_later ? denial.blocks : 0;
  const bool wins_in_same_source = grant.literal_depth > denial.depth || rule.has_wildcard;
  return is_later || (grant.source == rule.source && wins_in_same_source) ? access_of(grant.kind) : 0;
}

void apply_denial(View& view, const RuleEnd& end) {
  if (end.kind == RuleKind::kDeny) view.denials.push_back({&end, view.depth, kReading | kWriting});
  if (end.kind == RuleKind::kReadOnly) view.denials.push_back({&end, view.depth, kWriting});
  if (end.kind == RuleKind::kProtect) view.denials.push_back({&end, view.depth, CORDON_PROTECTED});
  if (end.kind == RuleKind::kExecDeny && view.exec_rule == 0) view.exec_rule = end.number;
  if (end.kind == RuleKind::kSealed) view.granted |= CORDON_SEALED;
}

void apply_grant(View& view, const RuleTrie& trie, const RuleEnd& end) {
  if (end.kind == RuleKind::kUnixConnect) view.granted |= CORDON_CONNECT;
  if (end.kind == RuleKind::kDisposable) view.granted |= CORDON_DISPOSABLE;
  if (end.kind == RuleKind::kRecordRead) view.granted |= CORDON_RECORDS_READ;
  if (end.kind == RuleKind::kRecordWrite) view.granted |= CORDON_RECORDS_WRITE;
  if (!is_file_grant(end.kind)) return;
  for (View::Denial& denial : view.denials) denial.blocks &= ~lifted(end, denial);
  if (end.kind == RuleKind::kWrite && !end.has_wildcard) {
    view.is_guard_lifted |=
        std::ranges::any_of(view.nodes, [&](Id node) { return trie[node].guarded_rule != 0; }) &&
        std::ranges::all_of(view.nodes, [&](Id node) { return trie[node].guarded_source < end.source; });
  }
  if (end.is_alias) return;
  view.granted |= access_of(end.kind);
  if (end.names_devices) view.granted |= end.kind == RuleKind::kRead ? +CORDON_READ_DEVICE : kDevices;
}

void drop_group(View& view, const RuleTrie& trie, Group group) {
  std::erase_if(view.nodes, [&](Id node) { return trie[node].group == group; });
}

// Takes in the nodes just reached, and the rules that end at them.
void arrive(View& view, const RuleTrie& trie, const Ids& reached) {
  for (const Id node : reached) {
    view.nodes.push_back(node);
    if (trie[node].any_depth != 0) view.nodes.push_back(trie[node].any_depth);
  }
  make_set(view.nodes);
  bool ends_protection = false;
  for (const Id node : reached) {
    for (const RuleEnd& end : trie[node].ends) {
      apply_denial(view, end);
      ends_protection |= end.kind == RuleKind::kUnprotected;
    }
  }
  // A grant can lift only denials that matched at or above its leading names, so all are known by now.
  for (const Id node : reached) {
    for (const RuleEnd& end : trie[node].ends) apply_grant(view, trie, end);
  }
  if (ends_protection) {
    std::erase_if(view.nodes, [&](Id node) {
      return trie[node].group == Group::kProtection && !trie[node].is_spelled_out;
    });
  }
  std::erase_if(view.nodes, [&](Id node) { return !trie[node].has_children_from(0); });
  view.simplify(trie);
}

// Gives the bits that are blocked for good.
uint16_t settle_denials(View& view, const RuleTrie& trie) {
  int reach = -1;
  for (const Id node : view.nodes) reach = std::max(reach, trie[node].deepest_grant);
  if (static_cast<int64_t>(view.depth) >= reach) view.depth = View::kTooDeep;
  uint16_t settled = 0;
  for (View::Denial& denial : view.denials) {
    if (static_cast<int64_t>(denial.depth) <= reach) continue;
    denial.depth = View::kTooDeep;
    denial.blocks &= ~settled;
    settled |= denial.blocks;
  }
  for (View::Denial& denial : view.denials) {
    if (denial.depth != View::kTooDeep) denial.blocks &= ~settled;
  }
  std::erase_if(view.denials, [](const View::Denial& denial) { return denial.blocks == 0; });
  return settled;
}

}  // namespace

View View::at(const RuleTrie& trie, const Ids& roots) {
  View view;
  arrive(view, trie, roots);
  return view;
}

View View::after(const RuleTrie& trie, const Ids& matched) const {
  View next{.denials = denials,
            .depth = depth == kTooDeep ? kTooDeep : depth + 1,
            .granted = granted,
            .exec_rule = exec_rule};
  for (const Id node : nodes) {
    if (trie[node].is_any_depth) next.nodes.push_back(node);
  }
  Ids reached;
  for (const Id node : matched) {
    if (std::ranges::binary_search(nodes, trie[node].parent)) reached.push_back(node);
  }
  arrive(next, trie, reached);
  return next;
}

void View::simplify(const RuleTrie& trie) {
  const uint16_t settled = settle_denials(*this, trie);
  if ((settled & CORDON_PROTECTED) != 0) drop_group(*this, trie, Group::kProtection);
  if ((settled & kWriting) == kWriting) {
    forget_protection(trie);
    granted &= ~(kWriting | CORDON_WRITE_DEVICE);
  }
  if ((settled & kReading) == kReading && (settled & kWriting) == kWriting) {
    drop_group(*this, trie, Group::kAccess);
    granted &= ~(kReading | kDevices);
    settle_denials(*this, trie);
  }
  if (exec_rule != 0) drop_group(*this, trie, Group::kExec);
  if ((granted & CORDON_CONNECT) != 0) drop_group(*this, trie, Group::kSockets);
  if ((granted & CORDON_SEALED) != 0) drop_group(*this, trie, Group::kSeals);
  if ((granted & CORDON_DISPOSABLE) != 0) drop_group(*this, trie, Group::kDisposal);
}

void View::forget_protection(const RuleTrie& trie) {
  drop_group(*this, trie, Group::kProtection);
  std::erase_if(denials, [](const Denial& denial) { return denial.blocks == CORDON_PROTECTED; });
}

void View::forget_recording(const RuleTrie& trie) {
  drop_group(*this, trie, Group::kRecording);
  granted &= ~(CORDON_RECORDS_READ | CORDON_RECORDS_WRITE);
}

bool View::can_lead_to_writing(const RuleTrie& trie) const {
  return (granted & kWriting) != 0 ||
         std::ranges::any_of(nodes, [&](Id node) { return trie[node].leads_to_writing; });
}

void View::append_key(Ids& key, bool with_rule_numbers) const {
  key.insert(key.end(), {static_cast<Id>(nodes.size()), static_cast<Id>(denials.size()), depth,
                         static_cast<Id>(granted << 1 | (is_guard_lifted ? 1 : 0)),
                         with_rule_numbers ? exec_rule : std::min<Id>(exec_rule, 1)});
  key.insert(key.end(), nodes.begin(), nodes.end());
  for (const Denial& denial : denials) {
    const Id number = with_rule_numbers || denial.depth != kTooDeep ? denial.rule->number : 0;
    key.insert(key.end(), {number << 16 | denial.blocks, denial.depth});
  }
}

cordon_state combine(const RuleTrie& trie, const std::vector<View>& views) {
  cordon_state state{};
  uint16_t blocked = 0;
  uint16_t protect_rule = 0;
  uint16_t guarded_rule = 0;
  const auto keep_first = [](uint16_t& kept, uint16_t number) { kept = kept != 0 ? kept : number; };
  for (const View& view : views) {
    state.access |= view.granted | CORDON_PLACED;
    keep_first(state.exec_rule, view.exec_rule);
    for (const View::Denial& denial : view.denials) {
      blocked |= denial.blocks;
      if ((denial.blocks & CORDON_READ) != 0) keep_first(state.read_rule, denial.rule->number);
      if ((denial.blocks & CORDON_WRITE) != 0) keep_first(state.write_rule, denial.rule->number);
      if (denial.blocks == CORDON_PROTECTED) keep_first(protect_rule, denial.rule->number);
    }
    for (const Id id : view.nodes) {
      const TrieNode& node = trie[id];
      if (node.group == Group::kSeals) state.access |= CORDON_ABOVE_SEALED;
      if (node.group == Group::kRecording) state.access |= CORDON_ABOVE_RECORDED;
      if (node.guarded_rule == 0 || view.is_guard_lifted) continue;
      state.access |= CORDON_GUARDS_LINK | (node.is_dot_git ? +CORDON_GUARDS_FILE : 0);
      keep_first(guarded_rule, node.guarded_rule);
    }
  }
  state.access &= ~blocked;
  if (state.exec_rule != 0) state.access |= CORDON_NO_EXEC;
  if ((state.access & kWriting) != 0) {
    state.access |= blocked & CORDON_PROTECTED;
    state.write_rule = protect_rule != 0 ? protect_rule : guarded_rule;
  }
  return state;
}

}  // namespace cordon
