#include "automaton/automaton.h"

#include <map>

#include "automaton/view.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/recording.h"

namespace cordon {
namespace {

// The costliest shapes of 10,000 ordinary rules take 19 million steps. This is 1 to 1.5 s and 160 MB.
constexpr size_t kStepLimit = 25'000'000;
constexpr size_t kTransitionCost = 12;
constexpr size_t kStateCost = 40;

// A path within one filesystem: the mount roots that may still lie ahead, and a view for each mount passed.
struct Position {
  Ids anchors;
  std::vector<View> views;
  uint8_t first_tier = 0;  // a fallback has ruled out the names of earlier tiers

  [[nodiscard]] Ids key(bool with_rule_numbers) const {
    Ids key = {first_tier, static_cast<Id>(anchors.size())};
    key.insert(key.end(), anchors.begin(), anchors.end());
    for (const View& view : views) view.append_key(key, with_rule_numbers);
    return key;
  }

  [[nodiscard]] Ids nodes() const {
    Ids all = anchors;
    for (const View& view : views) all.insert(all.end(), view.nodes.begin(), view.nodes.end());
    make_set(all);
    return all;
  }
};

class Builder {
 public:
  Builder(const Policy& policy, const MountTable& mounts)
      : policy_(policy), mounts_(mounts), trie_(policy, mounts) {}

  Automaton build() {
    try {
      add_start_states();
      for (Id state = 0; state < automaton_.states.size(); state++) expand(state);
    } catch (const Budget::Exhausted&) {
      throw explosion();
    }
    find_ordinary_folders();
    return std::move(automaton_);
  }

 private:
  // The trie nodes that one tier's names lead to, with the matchers that choose among them.
  struct Choice {
    Ids children;
    std::array<Id, 2> matcher{};
  };
  using Choices = std::array<const Choice*, kTierCount>;

  void add_start_states() {
    Ids roots;
    for (const Group group : {Group::kAccess, Group::kProtection, Group::kExec, Group::kSockets,
                              Group::kSeals, Group::kDisposal, Group::kRecording}) {
      roots.push_back(RuleTrie::root(group));
    }
    pay_for_rules_at(roots);
    top_ = View::at(trie_, roots);
    for (const auto& [device, root] : trie_.device_roots()) {
      Position position;
      reach_anchor(position, root);
      automaton_.device_states.emplace_back(device, state_for(std::move(position)));
    }
    const auto fixed = [this](uint16_t access) {
      return state_for({.views = {{.depth = View::kTooDeep, .granted = access}}});
    };
    automaton_.abstract_state = state_for({.views = {View::at(trie_, {RuleTrie::root(Group::kAbstract)})}});
    automaton_.proc_state = state_for({.views = {view_of("/proc")}});
    automaton_.private_state = fixed(CORDON_READ | CORDON_WRITE | CORDON_READ_DEVICE | CORDON_WRITE_DEVICE);
    automaton_.shared_state = fixed(CORDON_READ_OWN | CORDON_SCRATCH);
  }

  View view_of(const std::string& path) {
    budget_.spend(top_.denials.size());
    View view = top_;
    for (const std::string& name : split(path, '/')) {
      current_nodes_ = view.nodes;
      const Ids matched = matched_by_name(choices_at(view.nodes, 0), name, 0);
      pay_for_rules_at(matched);
      budget_.spend(kTransitionCost + view.denials.size());
      view = view.after(trie_, matched);
    }
    return view;
  }

  // Each grant is tried on each denial.
  void pay_for_rules_at(const Ids& nodes) {
    for (const Id node : nodes)
      budget_.spend(trie_[node].ends.size() * (1 + trie_[node].ends.size() / kStateCost));
  }

  void reach_anchor(Position& position, Id anchor) {
    if (trie_[anchor].has_children_from(0)) position.anchors.push_back(anchor);
    for (const Id mount : trie_[anchor].mounts)
      position.views.push_back(view_of(mounts_.mounts()[mount].point));
  }

  Id matcher_for(const Ids& children, size_t folds, bool is_literal) {
    Ids key = {is_literal ? 1U : 0U};
    std::vector<NameMatcher::Glob> globs;
    std::map<std::pair<Id, Id>, Id> kins;
    for (Id position = 0; position < children.size(); position++) {
      const TrieNode& node = trie_[children[position]];
      if (node.is_in_two_tiers && is_literal != (folds == 0)) continue;
      Id kin = 0;
      if (node.shape != 0 && !is_literal)
        kin = kins.try_emplace({node.parent, node.shape}, kins.size() + 1).first->second;
      globs.push_back({trie_.glob(node.glob.at(folds)), position, kin});
      key.insert(key.end(), {node.glob.at(folds), position, kin});
    }
    const auto [entry, is_new] = matchers_.emplace(std::move(key), automaton_.matchers.size());
    if (!is_new) return entry->second;
    auto& matcher = automaton_.matchers.emplace_back(Automaton::Matcher{NameMatcher(globs, budget_), {}});
    if (!is_literal) return entry->second;
    for (const Ids& outcome : matcher.bytes.outcomes()) {
      matcher.names.push_back(
          outcome.empty() ? "" : unescape_glob(trie_.glob(trie_[children[outcome[0]]].glob.at(folds))));
    }
    return entry->second;
  }

  Choices choices_at(const Ids& nodes, size_t first_tier) {
    Choices choices{};
    for (size_t tier = 0; tier < kTierCount; tier++) {
      Ids parents;
      for (const Id node : nodes) {
        if (tier >= first_tier && !trie_[node].children.at(tier).empty()) parents.push_back(node);
      }
      const auto [entry, is_new] = choices_.at(tier).try_emplace(parents);
      Choice& choice = entry->second;
      choices.at(tier) = &choice;
      if (!is_new) continue;
      for (const Id parent : parents) {
        const Ids& children = trie_[parent].children.at(tier);
        choice.children.insert(choice.children.end(), children.begin(), children.end());
      }
      budget_.spend(choice.children.size());
      for (const size_t folds : {0, 1})
        choice.matcher.at(folds) = matcher_for(choice.children, folds, tier != kGlob);
    }
    return choices;
  }

  void add_matched(Ids& matched, const Choice& choice, size_t folds, Id outcome) const {
    for (const Id position : automaton_.matchers[choice.matcher.at(folds)].bytes.outcomes()[outcome]) {
      matched.push_back(choice.children[position]);
    }
  }

  [[nodiscard]] Ids matched_by_name(const Choices& choices, std::string_view name, size_t folds) const {
    Ids matched;
    for (const Choice* choice : choices) {
      add_matched(matched, *choice, folds, automaton_.matchers[choice->matcher.at(folds)].bytes.match(name));
    }
    return matched;
  }

  Id state_after(const Position& position, const Ids& matched) {
    pay_for_rules_at(matched);
    Position next;
    for (const View& view : position.views) {
      budget_.spend(kTransitionCost + view.nodes.size() + view.denials.size() + matched.size());
      next.views.push_back(view.after(trie_, matched));
    }
    for (const Id node : matched) {
      if (trie_[node].group == Group::kMounts) reach_anchor(next, node);
    }
    return state_for(std::move(next));
  }

  Position fallback_of(Position position, size_t tier) const {
    const auto is_spent = [&](Id node) {
      return !trie_[node].is_any_depth && !trie_[node].has_children_from(tier);
    };
    std::erase_if(position.anchors, is_spent);
    for (View& view : position.views) {
      std::erase_if(view.nodes, is_spent);
      view.is_guard_lifted = false;
      view.simplify(trie_);
    }
    const auto has_earlier_names = [&](Id node) {
      const auto& children = trie_[node].children;
      return std::any_of(children.begin(), children.begin() + tier,
                         [](const Ids& ids) { return !ids.empty(); });
    };
    position.first_tier = std::ranges::any_of(position.nodes(), has_earlier_names) ? tier : 0;
    return position;
  }

  void simplify(Position& position) const {
    make_set(position.anchors);
    auto& views = position.views;
    if (position.anchors.empty() &&
        std::ranges::none_of(views, [this](const View& view) { return view.can_lead_to_writing(trie_); })) {
      for (View& view : views) view.forget_protection(trie_);
    }
    if (views.size() < 2) return;
    std::map<Ids, View> distinct;
    for (View& view : views) {
      Ids key;
      view.append_key(key, true);
      distinct.emplace(std::move(key), std::move(view));
    }
    views.clear();
    for (auto& entry : distinct) views.push_back(std::move(entry.second));
  }

  [[nodiscard]] Position without_recording(Position position) const {
    for (View& view : position.views) view.forget_recording(trie_);
    return position;
  }

  Id state_for(Position position) {
    simplify(position);
    const auto [entry, is_new] = states_.try_emplace(position.key(true), automaton_.states.size());
    if (!is_new) return entry->second;
    budget_.spend(kStateCost + 3 * entry->first.size());
    Automaton::State& state = automaton_.states.emplace_back();
    state.verdict = combine(trie_, position.views);
    // What is recorded must not change which renames succeed.
    Ids key = records_ ? without_recording(position).key(false) : position.key(false);
    state.verdict.move_class = classes_.try_emplace(std::move(key), classes_.size()).first->second;
    positions_.push_back(std::move(position));
    return entry->second;
  }

  Id targets_for(const Position& position, const Choices& choices, Tier tier, size_t folds) {
    const Automaton::Matcher& matcher = automaton_.matchers[choices.at(tier)->matcher.at(folds)];
    Ids targets(matcher.bytes.outcomes().size());
    for (Id outcome = tier == kGlob ? 0 : 1; outcome < targets.size(); outcome++) {
      Ids matched;
      if (tier == kGlob) {
        add_matched(matched, *choices[kGlob], folds, outcome);
      } else {
        matched = matched_by_name(choices, matcher.names[outcome], folds);
      }
      targets[outcome] = state_after(position, matched);
    }
    const auto [entry, is_new] = target_lists_.emplace(targets, automaton_.targets.size());
    if (is_new) automaton_.targets.push_back(std::move(targets));
    return entry->second;
  }

  void expand(Id id) {
    const Position position = std::move(positions_.front());
    positions_.pop_front();
    const Ids nodes = position.nodes();
    current_nodes_ = nodes;
    const Choices choices = choices_at(nodes, position.first_tier);
    Automaton::State state = automaton_.states[id];
    state.is_generic = std::ranges::none_of(nodes, [this](Id node) { return trie_[node].is_spelled_out; });
    for (const Tier tier : {kLiteralAnywhere, kLiteralHere}) {
      if (!choices.at(tier)->children.empty()) state.tier = tier;
    }
    state.matcher = choices.at(state.tier)->matcher;
    state.targets[0] = targets_for(position, choices, state.tier, 0);
    const bool has_capitals =
        std::any_of(choices.begin() + state.tier, choices.end(),
                    [](const Choice* choice) { return choice->matcher[0] != choice->matcher[1]; });
    state.targets[1] = has_capitals ? targets_for(position, choices, state.tier, 1) : state.targets[0];
    if (state.tier != kGlob) state.fallback = state_for(fallback_of(position, state.tier + 1));
    automaton_.states[id] = state;
  }

  void find_ordinary_folders() {
    constexpr size_t kMaxFolders = 128;
    for (const Rule& rule : policy_.rules) {
      if (automaton_.ordinary_folders.size() >= kMaxFolders) return;
      if (rule.kind != RuleKind::kWrite && rule.kind != RuleKind::kScratch) continue;
      const auto place = mounts_.locate(split_pattern(rule.pattern).literal);
      if (!place) continue;
      Id state =
          std::ranges::find(automaton_.device_states, place->device, &std::pair<uint32_t, Id>::first)->second;
      for (const std::string& name : split(place->path, '/')) state = automaton_.next(state, name, 0);
      // No rule can spell out a slash.
      const Id plain = automaton_.next(state, "/", 0);
      const Id package = automaton_.next(automaton_.next(plain, "node_modules", 0), "/", 0);
      const Id git = automaton_.next(plain, ".git", 0);
      automaton_.ordinary_folders.insert(automaton_.ordinary_folders.end(),
                                         {plain, package, git, automaton_.next(git, "/", 0)});
    }
  }

  // Blames one of the rules that were in play when the budget ran out.
  [[nodiscard]] Error explosion() const {
    std::vector<const Rule*> suspects;
    const auto consider = [&](Id node) { suspects.push_back(policy_.numbered(trie_[node].first_rule)); };
    for (const Id node : current_nodes_) {
      if (!trie_[node].is_spelled_out) consider(node);
      for (const Ids& children : trie_[node].children) std::ranges::for_each(children, consider);
    }
    std::erase_if(suspects, [](const Rule* rule) { return rule == nullptr || !rule->is_written_by_user(); });
    make_set(suspects);
    return too_complex(policy_, std::move(suspects));
  }

  const Policy& policy_;
  const bool records_ = recorded_operations(policy_) != 0;
  const MountTable& mounts_;
  const RuleTrie trie_;
  Budget budget_{kStepLimit};
  Automaton automaton_;
  View top_;
  Ids current_nodes_;
  std::deque<Position> positions_;  // of the states not yet expanded
  IdsMap<Id> states_;
  IdsMap<Id> classes_;
  IdsMap<Id> matchers_;
  IdsMap<Id> target_lists_;
  std::array<IdsMap<Choice>, kTierCount> choices_;
};

}  // namespace

Id Automaton::next(Id state, std::string_view name, size_t folds) const {
  for (;; state = states[state].fallback) {
    const State& here = states[state];
    const Id outcome = matchers[here.matcher.at(folds)].bytes.match(name);
    if (outcome != 0 || here.tier == kGlob) return targets[here.targets.at(folds)][outcome];
  }
}

Error too_complex(const Policy& policy, std::vector<const Rule*> suspects) {
  if (suspects.empty()) {
    for (const Rule& rule : policy.rules) {
      if (rule.is_written_by_user() && is_path_rule(rule.kind)) suspects.push_back(&rule);
    }
  }
  if (suspects.empty()) return Error("the mount table is too large to place files in");
  const Rule* wildest = *std::ranges::max_element(suspects, {}, [](const Rule* rule) {
    return std::pair(std::ranges::count_if(
                         rule->text, [](char byte) { return byte == '*' || byte == '?' || byte == '['; }),
                     rule);
  });
  if (!has_wildcard(wildest->text)) {
    return wildest->error("the policy's paths hold too many different names",
                          "Cover many files with one folder or glob.");
  }
  return wildest->error("the policy's globs combine into too many cases",
                        "Use fewer wildcards after a * or **, or fewer globs in one folder.");
}

Automaton build_automaton(const Policy& policy, const MountTable& mounts) {
  return Builder(policy, mounts).build();
}

}  // namespace cordon
